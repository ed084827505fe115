"""Joining the files of one sample: its polarisations, and its cloud."""

import re
from collections import defaultdict

import numpy as np

from suite.data.importing.files import Files
from suite.data.importing.load.extract import Part
from suite.data.importing.names import Name
from suite.data.importing.notes import listing
from suite.data.importing.vocabulary import role
from zoo.errors import ZooError, require


def merge_polarisations(files: Files, parts: list[Part]) -> list[Part]:
    """One part with several channels for each set of files that differ only in polarisation."""
    present = {part.name.channel for part in parts}
    if len(present) < 2:
        return parts
    order = [channel.lower() for channel in files.recipe.channels] or sorted(filter(None, present))
    views: dict[tuple[str, str], dict[str | None, Part]] = defaultdict(dict)
    for part in parts:
        view = views[part.name.view, str(part.reading.fixed)]
        if (twin := view.setdefault(part.name.channel, part)) is not part:
            raise ZooError(
                f"{files.full(part.name.file)} and {twin.name.file} are the same view. Remove one."
            )
    merged = []
    for view in views.values():
        first = next(iter(view.values()))
        if view.keys() != set(order):
            missing = listing(channel.upper() for channel in order if channel not in view)
            raise ZooError(
                f"{files.full(first.name.file)} has no partner in {missing}. Add it, or choose "
                f"polarisations with `zoo data import --channels {order[0].upper()}`."
            )
        for other in view.values():
            alike = (
                np.array_equal(first.columns.get(k, 0), other.columns.get(k, 0)) for k in ("label", "split")
            )
            if other.hrrp.shape != first.hrrp.shape or not all(alike):
                raise ZooError(
                    f"{files.full(first.name.file)} and {other.name.file} are polarisations of the same "
                    "views, but differ in their shapes or labels."
                )
        blocks = [view[channel].hrrp for channel in order]
        for other in view.values():
            other.hrrp = None
        first.hrrp = np.concatenate(blocks, 1)
        merged.append(first)
    return merged


def pair_clouds(files: Files, profiles: list[Part], clouds: list[Part]) -> None:
    """Give each part of `profiles` the cloud of the same stem."""
    if not clouds and not any(part.clouds is not None for part in profiles):
        return
    # Folders that both kinds lie in, such as classes, must match. The others only tell the kinds apart.
    shared = {f for part in profiles for f in part.name.folders} & {
        f for part in clouds for f in part.name.folders
    }
    by_split = any(part.name.split for part in clouds) and any(part.name.split for part in profiles)

    def key(name: Name) -> tuple[object, ...]:
        pieces = re.split(r"[-_ .]+", name.stem.lower())
        stem = [
            p for p in pieces if not (p.isalpha() and (role(p) in ("cloud", "profile") or p == name.channel))
        ]
        folders = frozenset(shared.intersection(name.folders))
        return tuple(stem), folders, by_split and name.split, frozenset(name.angles.items())

    unused: dict[tuple[object, ...], Part] = {}
    for cloud in clouds:
        if (twin := unused.setdefault(key(cloud.name), cloud)) is not cloud:
            raise ZooError(
                f"{files.full(cloud.name.file)} and {twin.name.file} are clouds of one stem. Remove one."
            )
    problems = []
    for part in profiles:
        if part.clouds is None and (partner := unused.pop(key(part.name), None)):
            part.clouds = partner.clouds
        if part.clouds is None:
            problems.append(f"{files.full(part.name.file)} has no cloud of the same stem")
        elif len(part.clouds) != part.rows:
            raise ZooError(
                f"{files.full(part.name.file)} has {part.rows:,} profiles but {len(part.clouds):,} clouds."
            )
    left = [
        f"{files.full(cloud.name.file)} is a cloud with no profile of the same stem"
        for cloud in unused.values()
    ]
    require(
        not left and not problems,
        f"{', and '.join(left[:1] + problems[:1])} ({len(left + problems):,} unpaired in all). "
        "Add the partners, or remove the files.",
    )
    if clouds:
        files.note("Clouds are paired with profiles by file stem.")
