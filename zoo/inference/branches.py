"""Which steps of a tape may run side by side. At batch 1 a kernel fills little of a GPU."""

from collections import defaultdict
from typing import NamedTuple

from zoo.inference.tape import Step

MOST_STREAMS = 8


class Place(NamedTuple):
    stream: int
    waits_for: list[int]  # the numbers of steps on other streams


def place_on_streams(steps: list[Step]) -> list[Place]:
    """A step goes on after one that it needs, where that is still the last of its stream."""
    writer: dict[int, int] = {}
    readers: dict[int, set[int]] = defaultdict(set)
    places: list[Place] = []
    last = [-1] * MOST_STREAMS
    for number, step in enumerate(steps):
        needs = {writer[address] for address in step.reads | step.writes if address in writer}
        needs = needs.union(*(readers[address] for address in step.writes))
        stream = last.index(max(needs.intersection(last), default=min(last)))
        places.append(Place(stream, sorted(need for need in needs if places[need].stream != stream)))
        last[stream] = number
        for address in step.reads:
            readers[address].add(number)
        for address in step.writes:
            writer[address], readers[address] = number, set()
    return places
