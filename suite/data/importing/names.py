"""What a file's path says: split, polarisation, angles, and the text that may name its class."""

import functools
import re
from collections import ChainMap
from dataclasses import dataclass
from typing import Any

from suite.data.importing.formats import READERS, suffix_of
from suite.data.importing.notes import stop
from suite.data.importing.vocabulary import ANGLE_WORDS, SIDE_WORDS, role
from suite.data.recipe import Recipe

_NUMBER, _DEGREES = r"\d+(?:[.p]\d+)?", r"(?:degrees?|deg|°|度)(?![a-z])"
_MARK = re.compile(
    rf"""(?<![a-z])(?:
        (?P<split>{"|".join(sorted(SIDE_WORDS, key=len, reverse=True))})(?![a-wz]|x[a-z]|y[a-z])
        | (?P<word>{"|".join(ANGLE_WORDS)})[_= ]?(?P<angle>[-+]?{_NUMBER})(?:_?{_DEGREES})?
        | (?<![\d.])(?P<bare>(?:(?<!\d)-)?{_NUMBER})[_ ]?{_DEGREES}
        | (?<!\d)(?:pol_?|co)?(?P<channel>[hv]{{2}})(?![a-z\d])(?<!^hh(?=-\d))(?:_?pol)?
    )""",
    re.IGNORECASE | re.VERBOSE,
)
# A class takes as much as it can, so that '{class}_*' keeps the name ZSU_23_4 whole.
_FIELDS = {"class": "[^/]+", "angle": r"[-+]?\d+(?:\.\d+)?", "split": "[^/]+?", "channel": "[^/]+?"}
_DIGITS = re.compile(r"(\d+)")
_ZEROS = str.maketrans("123456789", "0" * 9)
_has_marks = functools.lru_cache(4096)(_MARK.search)  # most names differ only in their digits


@dataclass(slots=True)
class Name:
    file: str  # relative to the import's folder
    stem: str
    suffix: str
    folders: tuple[str, ...]  # what is left of them without split, polarisation and angles
    head: str  # the stem up to the first of those
    split: str | None
    channel: str | None
    angles: dict[str, float]
    among_clouds: bool
    given: dict[str, str] | None  # the fields of --pattern, or None if that does not match
    view: str = ""  # the same in the files of one view's polarisations


def natural(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts 2 before 10."""
    pieces: list[Any] = _DIGITS.split(name.lower())
    pieces[1::2] = map(int, pieces[1::2])
    return pieces, name


def class_in_path(name: Name, recipe: Recipe, stated: Any = None) -> Any:
    """The class by --pattern, else what the file itself has `stated`, else by its folder or prefix."""
    if (found := (name.given or {}).get("class", stated)) is not None:
        return found
    if recipe.class_folder:
        return next(iter(name.folders[recipe.class_folder - 1 :]), None)
    match = _prefix_pattern(tuple(recipe.class_prefixes), recipe.skip_words).match(name.head)
    return match[1] if match and recipe.class_prefixes else None


@functools.lru_cache(8)
def _prefix_pattern(prefixes: tuple[str, ...], skip_words: int) -> re.Pattern[str]:
    """It finds the longest of `prefixes` that a name starts with, after `skip_words` words."""
    whole = (re.escape(text) + r"(?!\d)" * text[-1:].isdigit() for text in sorted(prefixes, key=len)[::-1])
    return re.compile(rf"(?:[^-_. ,]+[-_. ,]+){{{skip_words}}}({'|'.join(whole)})")


def parse_name(file: str, pattern: str | None) -> Name:
    suffix = suffix_of(file)
    rest = path = file[: len(file) - len(suffix)]
    match = _compile(pattern).search(path) if pattern else None
    given = match.groupdict() if match else None if pattern else {}
    for start, end in sorted(map(match.span, match.groupdict()), reverse=True) if match else ():
        rest = rest[:start] + rest[end:]
    folder, _, stem = rest.rpartition("/")
    folders, above, angles, among_clouds = _parse_folder(folder)
    head, own, own_angles = _parse(stem)
    split, channel, stem = (own | above).get("split"), (own | above).get("channel"), path.rpartition("/")[2]
    name = Name(file, stem, suffix, folders, head, split, channel, angles | own_angles, among_clouds, given)
    if given:
        name.split = SIDE_WORDS.get(given.get("split", "").lower(), given.get("split", split))
        name.channel = given.get("channel", "").lower() or channel
        name.angles |= {"aspect": float(given["angle"])} if "angle" in given else {}
    if name.channel:
        name.view = _MARK.sub(lambda mark: "" if mark["channel"] else mark[0], rest)
        name.view += repr((given or {}) | {"channel": ""})
    return name


def _parse(text: str) -> tuple[str, dict[str, str], dict[str, float]]:
    """The first piece of text that is no mark, the split and channel, and the angles."""
    if not _has_marks(text.translate(_ZEROS)):
        return text, {}, {}
    marks, angles = {}, {}
    for mark in _MARK.finditer(text):
        if word := (mark["split"] or mark["channel"] or "").lower():
            marks[str(mark.lastgroup)] = SIDE_WORDS.get(word, word)
            continue
        word, value = (mark["word"] or "degrees").lower(), (mark["angle"] or mark["bare"]).lower()
        # In F22-az-30 the hyphen separates; in F22_az-30 it is a sign.
        separates = text[: mark.start()].endswith("-") and mark[0].lower().startswith(f"{word}-")
        angles[word] = float(value[separates:].replace("p", "."))
    pieces = (piece.strip("_-. ,()") for piece in _MARK.sub("/", text).split("/"))
    return next(filter(None, pieces), ""), marks, angles


@functools.lru_cache(256)
def _parse_folder(folder: str) -> tuple[tuple[str, ...], dict[str, str], dict[str, float], bool]:
    heads, marks, angles = zip(*map(_parse, levels := folder.split("/")), strict=True)
    among_clouds = any(role(level) == "cloud" and not _DIGITS.search(level) for level in levels)
    return tuple(filter(None, heads)), dict(ChainMap(*marks)), dict(ChainMap(*angles[::-1])), among_clouds


@functools.lru_cache(8)
def _compile(pattern: str) -> re.Pattern[str]:
    bare = pattern[: -len(suffix)] if (suffix := suffix_of(pattern)) in (*READERS, ".*") else pattern
    pieces = re.split(r"(\{[^{}]*\}|\*+)", bare.replace("\\", "/"))
    fields = [piece[1:-1] for piece in pieces[1::2] if piece[0] == "{"]
    if not 0 < len(fields) == len(_FIELDS.keys() & fields) or len(pieces) > 17:
        raise stop(
            f"--pattern {pattern}: use each of {{class}}, {{angle}}, {{split}} and {{channel}} at most once, "
            "and * for any other text, as in '{class}_az{angle}_*', with at most 8 fields and stars."
        )
    wild = {f"{{{key}}}": f"(?P<{key}>{form})" for key, form in _FIELDS.items()}
    body = "".join(wild.get(p, "[^/]*") if place % 2 else re.escape(p) for place, p in enumerate(pieces))
    return re.compile(f"(?:^|/){body}$", re.IGNORECASE)
