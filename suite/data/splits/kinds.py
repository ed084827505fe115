"""The kinds of split. A kind takes the data and the text after its colon, and gives a rule.

The leak guard then holds on any rule's sides, so a new kind needs only a function and a line in `KINDS`.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from suite.data.dataset import Dataset
from suite.data.guard import Ties
from suite.data.splits.sides import HELD_OUT, TRAIN, VAL, Sides, keep_together, stratified
from zoo.errors import require, unknown


class Rule(NamedTuple):
    name: str  # the spec in its one spelling
    sides: Callable[[Ties], Sides]


def by_angle(dataset: Dataset, size: str) -> Rule:
    """Each block of aspect gives five ninths to training, two to validation and two to the test."""
    try:
        block = float(f"{float(size):g}")
    except ValueError:
        block = math.nan
    require(
        0 < block <= 360, f"The split 'angle:{size}' needs a block size of up to 360 degrees, as in angle:9."
    )
    require(dataset.aspect_deg is not None, f"{dataset.name} has no aspect angles: use --split random.")
    aspect = np.asarray(dataset.aspect_deg)
    aspect = np.where((aspect < 0) | (aspect > 360), aspect % 360, aspect)
    # Rounding keeps an angle that lies on a boundary there, even if it was stored in float32.
    ninths = np.ceil(np.round(aspect * 9 / block, 4)).astype(np.int64)
    ninth = np.where(ninths == 0, 0, (ninths - 1) % 9)
    return Rule(f"angle:{block:g}", lambda ties: np.digitize(ninth, [5, 7]).astype(np.int8))


def at_random(dataset: Dataset, _: str) -> Rule:
    rows = np.arange(len(dataset))
    return Rule("random", lambda ties: stratified(dataset, rows, ties.view, ties.recordings, HELD_OUT))


def as_given(dataset: Dataset, _: str) -> Rule:
    require(dataset.split is not None, f"{dataset.name} has no split of its own: leave out --split.")

    def sides(ties: Ties) -> Sides:
        given = np.array(dataset.split)
        if not (given == VAL).any():
            pool = np.flatnonzero(keep_together(given, ties.view) == TRAIN)
            given[pool] = stratified(dataset, pool, ties.view, ties.recordings, test_share=0)[pool]
        return given

    return Rule("given", sides)


# By an example of its spec. One with no colon takes no argument.
KINDS: dict[str, Callable[[Dataset, str], Rule]] = {
    "angle:9": by_angle,
    "random": at_random,
    "given": as_given,
}


def rule_for(dataset: Dataset, spec: str) -> Rule:
    name, _, argument = (part.strip() for part in spec.partition(":"))
    for example, kind in KINDS.items():
        if example.partition(":")[0] == name.lower() and (":" in example or not argument):
            return kind(dataset, argument)
    raise unknown("split", spec, KINDS)
