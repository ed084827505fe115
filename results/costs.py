"""Time every row of a dataset in three passes, and keep its quickest: a shared machine slows down in spells.

python -m results.costs DATA [--device cuda] [--optimize]
"""

import argparse
from collections import defaultdict
from functools import partial

from results.tables import RUNS
from suite.device import pick_device
from suite.records import Cost, Record
from suite.store import Store
from suite.trained import measure_runs

PASSES = 3


def quickest(costs: list[Cost]) -> Cost:
    """The pass with the lowest latency, with the lowest optimised latency of any."""
    plain = min(costs, key=lambda cost: cost.latency_ms or 0)
    optimized = min(costs, key=lambda cost: cost.optimized_latency_ms or 0)
    return plain.with_optimized_of(optimized)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--optimize", action="store_true")
    args = parser.parse_args()
    runs = {run.folder: run for run in Store(RUNS).runs()[0] if run.record.data == args.data}
    costs = defaultdict(list)
    for _ in range(PASSES):
        timed = measure_runs([*runs.values()], pick_device(args.device), again=True, optimize=args.optimize)
        for run in timed:
            costs[run.folder].append(run.record.cost)
    for folder, found in costs.items():
        runs[folder].amend(partial(Record.with_cost, cost=quickest(found)))


if __name__ == "__main__":
    main()
