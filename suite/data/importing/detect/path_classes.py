"""Classes from paths: a folder a class, or the prefix of the files' names."""

import itertools
import re
from collections import Counter
from pathlib import Path
from typing import Any

from suite.data.importing.detect.drafts import Job
from suite.data.importing.names import Name, class_in_path
from suite.data.importing.notes import listing, stop
from suite.data.importing.vocabulary import FILLERS, role, words
from suite.data.recipe import Recipe
from zoo.errors import ZooError

_LAST = re.compile(r"(.*?[^-_. ,(])[-_. ,(]+(\d+\.\d+|[^-_. ,()]+)\)?")
_FIRST = re.compile(r"([^-_. ,]+)[-_. ,]+(.+)")
_FROM_FILLER = re.compile(rf"[-_. ,]+(?:{'|'.join(FILLERS)})(?![a-z]).*", re.IGNORECASE)
_MANY = 12  # more numbers than this after one prefix count samples; fewer may tell models apart


def path_rule(job: Job, files: list[tuple[Name, int]]) -> tuple[dict[str, Any], str]:
    """The fields of a recipe that give the classes of files with so many rows, or else their one class."""
    level = _class_folder(job, [name for name, _ in files])
    files = [(name, rows) for name, rows in files if name.channel == files[0][0].channel]
    if level:
        _check_prefixes_do_not_compete(job, [name for name, _ in files], level)
        return {"class_folder": level}, ""
    found, skipped = _prefixes(job, files)
    rule: dict[str, Any] = {"class_prefixes": sorted(set(found)), "skip_words": skipped}
    if len(prefixes := rule["class_prefixes"]) == 1:
        folder = (files[0][0].folders or [Path(job.files.folder).resolve().name])[-1]
        return {}, folder if _is_filler(found[0]) and not job.files.one_file else found[0]
    recipe, nested = Recipe(**rule), any(b.startswith(a) for a, b in itertools.pairwise(prefixes))
    if nested and found != [class_in_path(name, recipe) for name, _ in files]:
        raise stop(f"{job.files.path}: the classes {listing(prefixes)} overlap.", "--pattern PATTERN")
    return rule, ""


def _either(job: Job, both: str, *patterns: str) -> ZooError:
    return stop(f"{job.files.path}: the classes could be {both}.", *(f"--pattern '{p}'" for p in patterns))


def _is_filler(text: str) -> bool:
    return FILLERS.issuperset(words(text))


def _class_folder(job: Job, names: list[Name]) -> int:
    """The level of folders, from 1, that names the classes, or 0."""
    trees, chosen, classes = {name.folders for name in names}, 0, ""
    for depth in range(max(map(len, trees))):
        level = {tree[depth] if depth < len(tree) else "" for tree in trees}
        if len(level) == 1 or (all(map(_is_filler, level)) and (chosen or any(map(words, level)))):
            continue
        shown = listing(sorted(level - {""}))
        if not chosen and "" in level:
            stray = job.files.full(next(name.file for name in names if len(name.folders) <= depth))
            raise stop(f"{stray} lies outside the class folders: {shown}.", "--exclude GLOB")
        chosen, classes = chosen or depth + 1, classes or shown
        if len({tree[chosen - 1 : depth + 1] for tree in trees}) > len({tree[chosen - 1] for tree in trees}):
            raise _either(job, f"the folders {classes}, or {shown}", "{class}/*/*", "{class}/*")
    return chosen


def _check_prefixes_do_not_compete(job: Job, names: list[Name], level: int) -> None:
    """Refuse X_band/F22_001 beside Ku_band/F22_001, where the folders need not be the classes."""
    files = Counter((name.folders[level - 1], re.split(r"[-_. ,(]", name.head)[0]) for name in names)
    spread = Counter(first for (_, first), count in files.items() if count > 1)
    shared = sorted(first for first, count in spread.items() if count > 1 and not _is_filler(first))
    if 2 * sum(files[key] for key in files if key[1] in shared) > len(names) > 4 * len(shared) > 4:
        both = f"the folders ({listing(dict(files.keys()))}) or the prefixes of the names ({listing(shared)})"
        raise _either(job, both, "{class}/*", "{class}_*")


def _prefixes(job: Job, files: list[tuple[Name, int]]) -> tuple[list[str], int]:
    """Cut counters and filler words from the names, but never so that F_16 and F_22 become one class.
    It also returns how many words it cut from their starts."""
    cut, skipped, cutting = [name.head for name, _ in files], 0, False
    viewed = any(role(word) != "elevation" for name, _ in files for word in name.angles)

    def lonely() -> bool:
        """Whether most classes would have a single sample."""
        counts = Counter[Any]()
        for text, (name, rows) in zip(cut, files, strict=True):
            counts[text, name.split, () if viewed else name.folders] += rows
        return 2 * list(counts.values()).count(1) > len(counts)

    while halves := _matches(_FIRST, cut):  # hrrp_F22 and 001_F22
        filler = all(words(half[1]) and _is_filler(half[1]) and words(half[2]) for half in halves)
        counter = all(half[1].isdigit() and not _is_filler(half[2]) for half in halves)
        if not (filler or (counter and lonely())):
            break
        cut, skipped = [half[2] for half in halves], skipped + 1
    if all(map(_FROM_FILLER.search, cut)):
        cut = [_FROM_FILLER.sub("", text) for text in cut]
    if lonely() and (job.training or len(files) > _MANY or not viewed):
        cut = [match[1] if (match := _LAST.fullmatch(text)) else text.rstrip("0123456789") for text in cut]
        # Many files with names of many fields: cut on while the names stay unique or all end alike.
        while len(files) > 4 * _MANY and (halves := _matches(_LAST, cut)):
            if not (cutting := lonely() or (cutting and len({half[2] for half in halves}) == 1)):
                break
            cut = [half[1] for half in halves]
    while (halves := _matches(_LAST, cut)) and _counts_recordings(job, {half.groups() for half in halves}):
        cut = [half[1] for half in halves]
    nameless = all(words(text) and _is_filler(text) for text in cut)
    return ([files[0][0].head], 0) if nameless else (cut, skipped)


def _matches(pattern: re.Pattern[str], texts: list[str]) -> list[Any]:
    """A match for each text, or none unless all match."""
    found = list(itertools.takewhile(bool, map(pattern.fullmatch, texts)))
    return found if len(found) == len(texts) else []


def _counts_recordings(job: Job, names: set[tuple[str, str]]) -> bool:
    """Whether the last piece of the names does, and so names no classes."""
    starts, uses = {start for start, _ in names}, Counter(last for _, last in names)
    if len(starts) in (1, len(names)):
        return False
    crossed = 2 * sum(count for count in uses.values() if count > 1) > len(names)
    if all(last[-1].isdigit() for last in uses):
        numbers = [float(re.findall(r"\d+(?:\.\d+)?", last)[-1]) for last in uses]
        # 1, 2, 3 after each prefix may number its models, but 0, 30, 60 are settings.
        if len(names) > _MANY * len(starts) or (crossed and max(numbers) > len(numbers)):
            return True
    if crossed:
        both = f"{listing(sorted(starts))}, or {listing(sorted(map('_'.join, names)))}"
        raise _either(job, both, "{class}_*", "{class}")
    return False
