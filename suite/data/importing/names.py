"""What a file's path says: split, polarisation, angles, and the text that may name its class."""

import functools
import re
from dataclasses import dataclass

from suite.data.importing.formats import READERS, suffix_of
from suite.data.importing.vocabulary import ANGLE_WORDS, SIDE_WORDS, role
from zoo.errors import ZooError, require

_NUMBER = r"\d+(?:[.p]\d+)?"
_DEGREES = r"(?:degrees?|deg|°|度)(?![a-z])"
_MARK = re.compile(
    rf"""(?<![a-z])(?:
        (?P<split>{"|".join(sorted(SIDE_WORDS, key=len, reverse=True))})(?![a-wz]|x[a-z]|y[a-z])
        | (?P<word>{"|".join(ANGLE_WORDS)})[_= ]?(?P<angle>[-+]?{_NUMBER})(?:_?{_DEGREES})?
        | (?<![\d.])(?P<bare>(?:(?<!\d)-)?{_NUMBER})[_ ]?{_DEGREES}
        | (?<!\d)(?:pol_?|co)?(?P<channel>[hv]{{2}})(?![a-z\d])(?<!^hh(?=-\d))(?:_?pol)?
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_FIELDS = {"class": "[^/]+?", "angle": r"[-+]?\d+(?:\.\d+)?", "split": "[^/]+?", "channel": "[^/]+?"}
_SEPARATORS = "_-. ,()"
_DIGITS = re.compile(r"(\d+)")
_ZEROS = str.maketrans("123456789", "0" * 9)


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
    view: str  # the same in the files of one view's polarisations
    among_clouds: bool
    label: str | None = None  # from --pattern
    matched: bool = True


def natural(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts 2 before 10."""
    pieces: list[str | int] = list(_DIGITS.split(name.lower()))
    pieces[1::2] = map(int, pieces[1::2])
    return pieces, name


def class_prefix(name: Name, prefixes: tuple[str, ...], skip_words: int) -> str | None:
    """The longest of `prefixes` that the name starts with, after `skip_words` words."""
    match = _prefix_pattern(prefixes, skip_words).match(name.head)
    return match[1] if match else None


@functools.lru_cache(8)
def _prefix_pattern(prefixes: tuple[str, ...], skip_words: int) -> re.Pattern[str]:
    whole = (re.escape(text) + r"(?!\d)" * text[-1:].isdigit() for text in sorted(prefixes, key=len)[::-1])
    return re.compile(rf"(?:[^-_. ,]+[-_. ,]+){{{skip_words}}}({'|'.join(whole)})")


def parse_name(file: str, pattern: str | None) -> Name:
    suffix = suffix_of(file)
    path = file[: len(file) - len(suffix)]
    rest, given = _apply(pattern, path) if pattern else (path, {})
    folder, _, stem = rest.rpartition("/")
    folders, split, channel, angles, view, among_clouds = _parse_folder(folder)
    head, own_split, own_channel, own_angles, own_view = _parse(stem)
    name = Name(
        file,
        path.rpartition("/")[2],
        suffix,
        folders,
        head,
        split or own_split,
        channel or own_channel,
        angles | own_angles,
        f"{view}/{own_view}",
        among_clouds,
        matched=given is not None,
    )
    if given:
        name.label = given.get("class")
        name.split = SIDE_WORDS.get(given.get("split", "").lower(), given.get("split")) or name.split
        name.channel = given.get("channel", "").lower() or name.channel
        name.angles = {"aspect": float(given["angle"])} if "angle" in given else name.angles
        name.view += repr([value for key, value in given.items() if key != "channel"])
    return name


# Most names differ only in their digits.
_has_marks = functools.lru_cache(4096)(_MARK.search)


def _parse(text: str) -> tuple[str, str | None, str | None, dict[str, float], str]:
    head, start, view = "", 0, text
    split = channel = None
    angles = {}
    for mark in _MARK.finditer(text) if _has_marks(text.translate(_ZEROS)) else ():
        head = head or text[start : mark.start()].strip(_SEPARATORS)
        start = mark.end()
        if mark["split"]:
            split = SIDE_WORDS[mark["split"].lower()]
        elif mark["channel"]:
            channel, view = mark["channel"].lower(), text[: mark.start()] + text[start:]
        else:
            value = float((mark["angle"] or mark["bare"]).lower().replace("p", "."))
            word = (mark["word"] or "degrees").lower()
            if word == "degrees" or role(word) == "aspect":
                # In F22-az-30 the hyphen separates; in F22_az-30 it is a sign.
                separates = word != "degrees" and text[: mark.start()].endswith("-") and "--" not in mark[0]
                angles[word] = abs(value) if separates and f"{word}-" in mark[0].lower() else value
    if not start:
        return text, None, None, angles, view
    return head or text[start:].strip(_SEPARATORS), split, channel, angles, view


@functools.lru_cache(256)
def _parse_folder(folder: str) -> tuple[tuple[str, ...], str | None, str | None, dict[str, float], str, bool]:
    levels = folder.split("/") if folder else []
    parsed = [_parse(level) for level in levels]
    return (
        tuple(head for head, *_ in parsed if head),
        next((level[1] for level in parsed if level[1]), None),
        next((level[2] for level in parsed if level[2]), None),
        {word: angle for level in parsed for word, angle in level[3].items()},
        "/".join(level[4] for level in parsed),
        any(role(level) == "cloud" and not re.search(r"\d", level) for level in levels),
    )


def _apply(pattern: str, path: str) -> tuple[str, dict[str, str] | None]:
    """The path without the pattern's fields, and their values, or None if it does not match."""
    match = _compile(pattern).search(path)
    if match is None:
        return path, None
    for field in reversed(match.groupdict()):
        path = path[: match.start(field)] + path[match.end(field) :]
    return path, match.groupdict()


@functools.lru_cache(8)
def _compile(pattern: str) -> re.Pattern[str]:
    bare = pattern[: -len(suffix)] if (suffix := suffix_of(pattern)) in (*READERS, ".*") else pattern
    pieces = re.split(r"(\{[^{}]*\}|\*+)", bare.replace("\\", "/"))
    fields = [piece[1:-1] for piece in pieces[1::2] if piece[0] == "{"]
    if not fields or len(set(fields)) < len(fields) or not set(fields) <= _FIELDS.keys():
        raise ZooError(
            f"--pattern {pattern}: use each of {{class}}, {{angle}}, {{split}} and {{channel}} at most once, "
            "and * for any other text, as in '{class}_az{angle}_*'."
        )
    require(len(pieces) <= 17, f"--pattern {pattern} has more than 8 fields and stars.")
    # A class takes as much as it can, so that '{class}_*' keeps the name ZSU_23_4 whole.
    wild = {
        f"{{{key}}}": f"(?P<{key}>{'[^/]+' if key == 'class' else form})" for key, form in _FIELDS.items()
    }
    body = "".join(wild.get(p, "[^/]*") if place % 2 else re.escape(p) for place, p in enumerate(pieces))
    return re.compile(f"(?:^|/){body}$", re.IGNORECASE)
