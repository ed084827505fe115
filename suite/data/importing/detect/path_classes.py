"""Classes from paths: a folder a class, or the prefix of the files' names."""

import itertools
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from suite.data.importing.detect.drafts import Job
from suite.data.importing.names import Name, class_prefix
from suite.data.importing.notes import listing, settle
from suite.data.importing.vocabulary import FILLERS, words
from zoo.errors import ZooError

_LAST = re.compile(r"(.*?[^-_. ,(])[-_. ,(]+(\d+\.\d+|[^-_. ,()]+)\)?")
_FIRST = re.compile(r"([^-_. ,]+)[-_. ,]+(.+)")
_FILLER = rf"(?:{'|'.join(FILLERS)})"
_FROM_FILLER = re.compile(rf"[-_. ,]+{_FILLER}(?![a-z]).*", re.IGNORECASE)
_MANY = 12  # more numbers than this after one prefix count samples; fewer may tell models apart


class AmbiguousNamesError(ZooError):
    """The paths can be read as classes in two ways."""


class Entry(NamedTuple):
    name: Name
    rows: int


class PathClasses(NamedTuple):
    classes: list[str]  # of each file. All are the same if the paths tell no classes apart
    where: str
    rule: dict[str, Any]  # the fields of a recipe that give them


def path_classes(everything: list[Entry], parts: list[Entry], job: Job) -> PathClasses:
    """`parts` are those of `everything` that have one polarisation."""
    if (depth := _class_folders(everything, job)) is not None:
        _check_prefixes_do_not_compete(parts, [part.name.folders[depth] for part in parts], job)
        return PathClasses(
            [part.name.folders[depth] for part in everything], "folders", {"class_folder": depth + 1}
        )
    found, skipped = _prefixes(parts, job)
    prefixes = tuple(sorted(set(found)))
    if len(prefixes) == 1:
        folder = (parts[0].name.folders or [Path(job.files.folder).resolve().name])[-1]
        return PathClasses(
            [folder if _is_filler(found[0]) and not job.files.one_file else found[0]] * len(everything),
            "folder",
            {},
        )
    nested = any(b.startswith(a) for a, b in itertools.pairwise(prefixes))
    if nested and found != [class_prefix(part.name, prefixes, skipped) for part in parts]:
        raise AmbiguousNamesError(
            f"{job.files.path}: the classes {listing(prefixes)} overlap. {settle('--pattern PATTERN')}"
        )
    found = (
        found
        if len(parts) == len(everything)
        else [class_prefix(e.name, prefixes, skipped) or "" for e in everything]
    )
    return PathClasses(found, "file names", {"class_prefixes": list(prefixes), "skip_words": skipped})


def _is_filler(text: str) -> bool:
    return FILLERS.issuperset(words(text))


def _class_folders(parts: list[Entry], job: Job) -> int | None:
    trees = {part.name.folders for part in parts}
    chosen: int | None = None
    for depth in range(max(map(len, trees))):
        level = {tree[depth] if depth < len(tree) else "" for tree in trees}
        numbered = not any(map(words, level))
        if len(level) == 1 or (all(map(_is_filler, level)) and (chosen is not None or not numbered)):
            continue
        if chosen is None:
            chosen = depth
            stray = next((part for part in parts if len(part.name.folders) <= depth), None)
            if stray:
                raise AmbiguousNamesError(
                    f"{job.files.full(stray.name.file)} lies outside the class folders "
                    f"({listing(sorted(level - {''}))}). Move it into one, or use --exclude."
                )
        elif len({tree[chosen : depth + 1] for tree in trees}) > len({tree[chosen] for tree in trees}):
            raise AmbiguousNamesError(
                f"{job.files.path}: two levels of folders could be the classes, "
                f"{listing(sorted({tree[chosen] for tree in trees}))} or {listing(sorted(level - {''}))}. "
                + settle("--pattern '{class}/*/*'", "--pattern '{class}/*'")
            )
    return chosen


def _check_prefixes_do_not_compete(parts: list[Entry], folders: list[str], job: Job) -> None:
    """Refuse X_band/F22_001 beside Ku_band/F22_001, where the folders need not be the classes."""
    firsts = [re.split(r"[-_. ,(]", part.name.head, maxsplit=1)[0] for part in parts]
    files = Counter(zip(folders, firsts, strict=True))
    spread = Counter(first for (_, first), count in files.items() if count > 1)
    shared = sorted(first for first, count in spread.items() if count > 1 and not _is_filler(first))
    if len(shared) > 1 and 2 * sum(files[key] for key in files if key[1] in shared) > len(parts) > 4 * len(
        shared
    ):
        raise AmbiguousNamesError(
            f"{job.files.path}: the classes could be the folders ({listing(dict.fromkeys(folders))}) or the "
            f"prefixes of the files' names ({listing(shared)}). "
            + settle("--pattern '{class}/*'", "--pattern '{class}_*'")
        )


def _prefixes(parts: list[Entry], job: Job) -> tuple[list[str], int]:
    """Cut counters and filler words from the names, but never so that F_16 and F_22 become one class.
    It also returns how many words it cut from their starts."""
    cut, skipped = {part.name.head: part.name.head for part in parts}, 0

    def apply(shorter: dict[str, str]) -> None:
        cut.update({head: shorter[name] for head, name in cut.items()})

    def lonely() -> bool:
        counts: Counter[tuple[object, ...]] = Counter()
        for part in parts:
            name = part.name
            counts[cut[name.head], name.split, () if name.angles else name.folders] += part.rows
        return 2 * sum(count == 1 for count in counts.values()) > len(counts)

    # hrrp_F22 and 001_F22
    while all(_FIRST.fullmatch(name) for name in cut.values()):
        halves = {name: re.split(r"[-_. ,]+", name, maxsplit=1) for name in set(cut.values())}
        filler = all(words(first) and _is_filler(first) for first, _ in halves.values())
        counter = all(first.isdigit() and not _is_filler(rest) for first, rest in halves.values())
        if not ((filler and all(words(rest) for _, rest in halves.values())) or (counter and lonely())):
            break
        apply({name: rest for name, (_, rest) in halves.items()})
        skipped += 1
    if all(_FROM_FILLER.search(name) for name in cut.values()):
        apply({name: _FROM_FILLER.sub("", name) for name in cut.values()})
    cutting = False
    if lonely() and (job.training or len(parts) > _MANY or not any(part.name.angles for part in parts)):
        apply({name: _without_counter(name) for name in cut.values()})
        # Many files with names of many fields: cut on while the names stay unique or all end alike.
        while len(parts) > 4 * _MANY and all(
            matches := [_LAST.fullmatch(name) for name in set(cut.values())]
        ):
            last = {match[2] for match in matches if match}
            if not (cutting := lonely() or (cutting and len(last) == 1)):
                break
            apply({name: _without_counter(name) for name in cut.values()})
    while shorter := _without_last(set(cut.values()), job):
        apply(shorter)
    if all(words(name) and _is_filler(name) for name in cut.values()):
        return [parts[0].name.head] * len(parts), 0
    return [cut[part.name.head] for part in parts], skipped


def _without_counter(name: str) -> str:
    match = _LAST.fullmatch(name)
    return match[1] if match else name.rstrip("0123456789")


def _without_last(names: set[str], job: Job) -> dict[str, str] | None:
    """The names without their last piece, if that piece counts recordings and does not name classes."""
    matches = [match for name in names if (match := _LAST.fullmatch(name))]
    tails = defaultdict(set)
    for match in matches:
        tails[match[1]].add(match[2])
    if len(matches) < len(names) or len(tails) in (1, len(names)):
        return None
    uses = Counter(match[2] for match in matches)
    crossed = 2 * sum(count for count in uses.values() if count > 1) > len(names)
    if all(last[-1].isdigit() for last in uses):
        numbers = [float(re.findall(r"\d+(?:\.\d+)?", last)[-1]) for last in uses]
        # 1, 2, 3 after each prefix may number its models, but 0, 30, 60 are settings.
        if len(names) > _MANY * len(tails) or (crossed and max(numbers) > len(numbers)):
            return {match[0]: match[1] for match in matches}
    if crossed:
        raise AmbiguousNamesError(
            f"{job.files.path}: the classes could be {listing(sorted(tails))}, or {listing(sorted(names))}. "
            f"Say which part of a name is the class. {settle('--pattern PATTERN')} "
            "For example, '{class}_*' leaves out the last piece, and '{class}' keeps the whole name."
        )
    return None
