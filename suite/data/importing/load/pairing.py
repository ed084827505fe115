"""Joining the files of one sample: its polarisations, and its cloud."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from suite.data.importing.files import Files
from suite.data.importing.load.extract import Part
from suite.data.importing.notes import listing, stop
from suite.data.importing.vocabulary import role


def merge_polarisations(files: Files, parts: list[Part]) -> list[Part]:
    """One part with several channels for each set of files that differ only in polarisation."""
    if len(present := {part.name.channel for part in parts}) < 2:
        return parts
    order = [channel.lower() for channel in files.recipe.channels] or sorted(filter(None, present))
    views, merged = defaultdict(list), []
    for part in parts:
        views[part.name.view or part.name.file, str(part.reading.fixed)].append(part)
    for first, *others in views.values():
        path, view = files.full(first.name.file), _by_key(files, [first, *others], lambda p: p.name.channel)
        if missing := listing(channel.upper() for channel in order if channel not in view):
            raise stop(f"{path} has no partner in {missing}. Add it.", f"--channels {order[0].upper()}")
        kept = first.columns.keys() & {"label", "split"}
        for other in others:
            same = (np.array_equal(first.columns[k], other.columns.get(k, 0)) for k in kept)
            if other.hrrp.shape != first.hrrp.shape or not all(same):
                raise stop(f"{path} and its partner {other.name.file} differ in their shapes or labels.")
        merged.append(replace(first, hrrp=np.concatenate([view[channel].hrrp for channel in order], 1)))
        for part in view.values():
            part.hrrp = None
    return merged


def pair_clouds(files: Files, profiles: list[Part], clouds: list[Part]) -> list[Part]:
    """Give each part of `profiles` the cloud of the same stem."""
    if not clouds and not any(part.clouds for part in profiles):
        return profiles

    def marks(part: Part) -> dict[str, Any]:
        folders = {f"{folder}/": True for folder in part.name.folders}
        return folders | part.name.angles | ({"split": part.name.split} if part.name.split else {})

    # What both kinds state, such as class folders, must match. The rest only tells the kinds apart.
    shared = set().union(*map(marks, profiles)) & set().union(*map(marks, clouds))

    def key(part: Part) -> Any:
        pieces = [p for p in re.split(r"[-_ .]+", part.name.stem.lower()) if p != part.name.channel]
        stem = tuple(p for p in pieces if not (p.isalpha() and role(p) in ("cloud", "profile")))
        return stem, frozenset(item for item in marks(part).items() if item[0] in shared)

    unused, lonely = _by_key(files, clouds, key), []
    for part in profiles:
        part.clouds = part.clouds or unused.pop(key(part), part).clouds
        path = files.full(part.name.file)
        if not part.clouds:
            lonely.append(f"{path} has no cloud of the same stem")
        elif len(part.clouds) != part.rows:
            raise stop(f"{path} has {part.rows:,} profiles but {len(part.clouds):,} clouds.")
    left = [f"{files.full(p.name.file)} is a cloud with no profile of the same stem" for p in unused.values()]
    if left or lonely:
        problem = f"{', and '.join(left[:1] + lonely[:1])} ({len(left + lonely):,} unpaired in all)."
        raise stop(f"{problem} Add the partners, or leave the files out.", "--exclude GLOB")
    if clouds:
        files.note("Clouds are paired with profiles by file stem.")
    return profiles


def _by_key(files: Files, parts: list[Part], key: Callable[[Part], Any]) -> dict[Any, Part]:
    found: dict[Any, Part] = {}
    for part in parts:
        if (twin := found.setdefault(key(part), part)) is not part:
            raise stop(f"{files.full(part.name.file)} and {twin.name.file} are the same view. Remove one.")
    return found
