"""Holds the leak guard on a split's sides, picks the default split, and refuses one that cannot be scored."""

import hashlib
import math
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from suite.data.dataset import Dataset
from suite.data.guard import find_ties, plain_ties, stated_ties
from suite.data.guard.recordings import is_scattered, recorded
from suite.data.padding import check_padding
from suite.data.recipe import Guard
from suite.data.splits.kinds import is_built_in, rule_for
from suite.data.splits.sides import TEST, TRAIN, UNUSED, VAL, Sides, keep_together
from suite.data.views import Index, linked, members
from zoo.errors import ZooError, require

_OVERRIDE = "--independent overrides the leak guard."


@dataclass(frozen=True)
class Split:
    """Row numbers for each side. `view` numbers every row, alike for rows that are not independent."""

    name: str
    train: Index
    val: Index
    test: Index
    view: Index
    moved: int  # rows taken from their own side to join a copy on an earlier one
    guard: Guard  # what the leak guard found
    guarded: str | None  # a hash of the sides, unless the data's hash and the name decide them
    instead_of: str | None = None  # the usual split, if the guard ruled it out
    fold: tuple[int, int] | None = None  # its number, from 1, and how many there are
    spare: Index | None = None  # training and validation rows of classes that a task holds out

    @property
    def findings(self) -> str:
        """In words, or empty if the guard found nothing."""
        unused = f" The split {self.instead_of} would part them, so it is not used." * bool(self.instead_of)
        return str(self.guard) and f"{self.guard}{unused} {_OVERRIDE}"


class Splitter:
    """Makes a dataset's splits, with one run of the leak guard. `independent` overrides that."""

    def __init__(self, dataset: Dataset, independent: bool = False) -> None:
        self.dataset, self.independent = dataset, independent
        self.plain = stated_ties(dataset) if independent else plain_ties(dataset)
        self.ties = self.plain if independent else find_ties(dataset, self.plain)

    def split(self, spec: str | None = None) -> Split:
        """The split, or its first fold."""
        return self.folds(spec)[0]

    def folds(self, spec: str | None = None) -> list[Split]:
        """By a registered kind, with all copies of a view on one side. Most kinds give one fold."""
        dataset = self.dataset
        name = self._usual() if spec is None else rule_for(dataset, spec).name
        if dataset.hrrp is not None and not self.independent:
            check_padding(dataset.name, dataset.hrrp, dataset.label, f" {_OVERRIDE}")
        if spec is None and self._is_unsafe(name):
            folds = [replace(self._made("random")[0], instead_of=name)]
        else:
            require(
                not self._scatters(name),
                f"The split {name} of {dataset.name} scatters the rows of one sequence, which are near "
                f"copies, over several sides. Use --split random, which cuts sequences in time. {_OVERRIDE}",
            )
            folds = self._made(name)
        for split in folds:
            _check(dataset, split, len(dataset) - int(self.ties.view.max()) - 1, by_default=spec is None)
        return folds

    def views(self) -> Index:
        """`Split.view` for a dataset that is scored whole."""
        return _with_time_blocks(self.ties.view, self.ties.recordings, np.zeros(len(self.dataset), np.int8))

    def leaked(self, name: str) -> bool:
        """Whether the guard refuses or changes this split, so that a run from before it cannot be trusted."""
        return self._scatters(name) or self._made(name)[0].guarded is not None

    def _made(self, name: str) -> list[Split]:
        dataset, ties, rule = self.dataset, self.ties, rule_for(self.dataset, name)
        sides = np.atleast_2d(rule.sides(ties))
        kept = np.array([keep_together(each, ties.view) for each in sides])
        plain = [keep_together(each, self.plain.view) for each in np.atleast_2d(rule.sides(self.plain))]
        by_name = is_built_in(name) and (kept == plain).all() and not name.startswith("by:")
        guard = Guard(
            copies=int(linked(len(dataset), dataset.group).max() - ties.view.max()),
            recordings=len(ties.recordings),
            recorded=sum(map(len, ties.recordings)),
        )
        return [
            Split(
                name,
                train=np.flatnonzero(each == TRAIN),
                val=np.flatnonzero(each == VAL),
                test=np.flatnonzero(each == TEST),
                view=_with_time_blocks(ties.view, ties.recordings, each),
                moved=int((each != sides[fold]).sum()),
                guard=guard,
                guarded=None if by_name else hashlib.sha256(kept.data).hexdigest()[:16],
                fold=(fold + 1, len(kept)) if len(kept) > 1 else None,
            )
            for fold, each in enumerate(kept)
        ]

    def _usual(self) -> str:
        """The data's own split, else blocks of aspect, unless the aspect turns within a sequence."""
        aspect = self.dataset.aspect_deg
        if self.dataset.split is not None:
            return "given"
        turns = aspect is None or any(np.ptp(aspect[rows]) > 0 for rows in self.plain.sequences)
        return "random" if turns else "angle:9"

    def _is_unsafe(self, name: str) -> bool:
        """Whether copies or recordings rule out the usual split, so that the default is `random`."""
        if name == "random" or (name == "given" and self._contradicts_itself()):
            return False
        if self._scatters(name):
            return True
        label, sides = self.dataset.label, rule_for(self.dataset, name).sides(self.ties)
        still = name != "given" and bool(self.ties.found)  # each recording lies in one block of aspect
        return (still or _is_whole(label, sides)) and not _is_whole(
            label, keep_together(sides, self.ties.view)
        )

    def _contradicts_itself(self) -> bool:
        """Whether the data's own split scatters a sequence that the data itself states."""
        sides, stated = self.dataset.split, self.plain.sequences * self.dataset.states_sequence
        return sides is not None and any(np.count_nonzero(np.diff(sides[rows])) > 2 for rows in stated)

    def _scatters(self, name: str) -> bool:
        dataset, sequences = self.dataset, self.ties.sequences
        stated = rule_for(dataset, name).stated
        if stated is None or (name == "given" and self._contradicts_itself()):
            return stated is not None
        # Only a sequence that is cut can be scattered. An ordered sweep, or one whose rows are not alike, may
        # be.
        folds = np.atleast_2d(stated)
        if not any(np.diff(folds[:, rows]).any() for rows in self.ties.recordings):
            return False
        close = compress(sequences, recorded(dataset, sequences)) if not self.independent else ()
        return any(
            is_scattered(dataset, used, sides)
            for rows in (*close, *self.ties.found)
            for sides in folds
            if len(used := rows[sides[rows] != UNUSED]) > 3
        )


def make_split(dataset: Dataset, spec: str | None = None, independent: bool = False) -> Split:
    return Splitter(dataset, independent).split(spec)


def _is_whole(label: Index, sides: Sides) -> bool:
    """Whether there is a validation side, and every class is trained and tested."""
    counts = {len(np.unique(label[rows])) for rows in (sides == TRAIN, sides == TEST, slice(None))}
    return len(counts) == 1 and bool((sides == VAL).any())


def _with_time_blocks(view: Index, recordings: list[Index], sides: Sides) -> Index:
    """Neighbouring rows of a recording are not independent, so intervals resample runs of them: a side's
    n recorded rows count as runs of about √n."""
    block = np.arange(len(view))
    counts = np.bincount(np.concatenate([sides[rows] for rows in recordings] or [sides[:0]]), minlength=3)
    for rows in recordings:
        for places in members(sides[rows]):
            run = math.isqrt(counts[sides[rows[places[0]]]])
            block[rows[places]] = rows[places[np.arange(len(places)) // run * run]]
    return linked(len(view), view, block) if recordings else view


def _check(dataset: Dataset, split: Split, copies: int, by_default: bool) -> None:
    where = f"{f'Fold {split.fold[0]} of the' if split.fold else 'The'} split {split.name} of {dataset.name}"
    cause = (
        f" {copies} of its {len(dataset)} rows are copies or share a group, and stay together. {_OVERRIDE}"
        if copies
        else ""
    )
    fix = "Add samples, or use " + (
        "another split." if split.name == "random" else "another split, such as --split random."
    )
    for side, rows in (("training", split.train), ("validation", split.val), ("test", split.test)):
        require(len(rows), f"{where} leaves no {side} samples.{cause} {fix}")
    trained = np.unique(dataset.label[split.train])
    for missing in np.setdiff1d(dataset.label, trained):
        raise ZooError(f"{where} leaves class '{dataset.classes[missing]}' no training samples.{cause} {fix}")
    require(len(trained) > 1, f"{dataset.name} holds one class only: there is nothing to tell apart.")
    for missing in np.setdiff1d(trained, dataset.label[split.test]) if by_default else ():
        raise ZooError(
            f"{where} leaves class '{dataset.classes[missing]}' no test samples.{cause} {fix} "
            f"--split {split.name} scores the other classes alone."
        )
