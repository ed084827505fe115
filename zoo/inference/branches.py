"""Which steps of a tape may run side by side. At batch 1 a kernel fills little of a GPU."""

from collections import defaultdict
from typing import NamedTuple

from zoo.inference.tape import Step

MOST_STREAMS = 16


class Place(NamedTuple):
    stream: int
    waits_for: list[int]  # the numbers of steps on other streams
    end: int  # when it is over, if each step takes a unit of time


def place_on_streams(steps: list[Step]) -> list[Place]:
    """Each step goes on the stream where it can start soonest."""
    writer: dict[int, int] = {}
    readers: dict[int, set[int]] = defaultdict(set)
    places: list[Place] = []
    last, free = [-1] * MOST_STREAMS, [0] * MOST_STREAMS
    for number, step in enumerate(steps):
        needs = {writer[address] for address in step.reads | step.writes if address in writer}
        needs = needs.union(*(readers[address] for address in step.writes))
        ready = max((places[need].end for need in needs), default=0)
        # Of equals, the one that was free last, which leaves the others to branches that start earlier.
        start, _, _, stream = min(
            (max(free[s], ready), last[s] not in needs, -free[s], s) for s in range(MOST_STREAMS)
        )
        places.append(Place(stream, sorted(n for n in needs if places[n].stream != stream), start + 1))
        last[stream], free[stream] = number, start + 1
        for address in step.reads:
            readers[address].add(number)
        for address in step.writes:
            writer[address], readers[address] = number, set()
    return places
