"""Time every row of some datasets in three passes, and keep the quickest: a shared machine slows in spells.

python -m results.costs DATA... [--device cuda] [--optimize] [--missing]
"""

import argparse
from collections import defaultdict
from functools import partial

from results.tables import RUNS
from suite.measure.figures import Cost
from suite.runs.records import Record
from suite.runs.store import Store
from suite.runs.timings import measure_runs
from suite.runtime.device import pick_device

PASSES = 3


def quickest(costs: list[Cost]) -> Cost:
    """The pass with the lowest latency, with the lowest optimised latency of any."""
    plain = min(costs, key=lambda cost: cost.latency_ms or 0)
    optimized = min(costs, key=lambda cost: cost.optimized_latency_ms or 0)
    return plain.with_optimized_of(optimized)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+")
    parser.add_argument("--device", type=pick_device, default="cpu")
    parser.add_argument("--optimize", action="store_true")
    parser.add_argument("--missing", action="store_true", help="one pass, over rows that lack the figure")
    parser.add_argument("--runs", default=RUNS)
    args = parser.parse_args()
    runs = {run.folder: run for run in Store(args.runs).runs()[0] if run.record.data in args.data}
    costs = defaultdict(list)
    for _ in range(1 if args.missing else PASSES):
        for run in measure_runs([*runs.values()], args.device, not args.missing, args.optimize):
            costs[run.folder].append(run.record.cost)
    for folder, found in costs.items():
        runs[folder].amend(partial(Record.with_cost, cost=quickest(found)))
    print(f"{len(costs)} of {len(runs)} runs have their latency.")


if __name__ == "__main__":
    main()
