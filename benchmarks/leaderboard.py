"""Time the leaderboard of many made-up runs in each format, or calibrate its statistics.

python -m benchmarks.leaderboard speed [--runs 10000] [--keep DIR]
python -m benchmarks.leaderboard statistics [--trials 2000]
python -m benchmarks.leaderboard real [--hrrp rnn] [--keep DIR]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import suite
from suite.measure.significance import SIGNIFICANCE, paired_test
from suite.report.answers import right_answers, scored_runs
from suite.report.formats import SUFFIXES
from suite.runs.store import Store
from tests.suite.report.simulation import World, coverage, rejections
from tests.suite.report.synthetic import write_seeds

SPLITS = ("angle:9", "angle:45", "angle:180")
SEED_COUNTS = ((1, 1), (1, 3), (2, 2), (3, 3), (2, 5), (5, 5))


def speed(runs: int, folder: Path) -> None:
    results, random = folder / "runs", np.random.default_rng(0)
    for row in range(0 if results.exists() else -(-runs // 3)):
        size = 10 ** random.uniform(4, 7)
        write_seeds(
            results, f"cnn:width={row // 3}", "dgcnn", "bica", split=SPLITS[row % 3],
            accuracy=random.uniform(0.5, 0.95), params=int(size), macs=int(100 * size), latency=size / 1e5,
        )  # fmt: skip
    print("| format | seconds | CPU seconds | MB |\n| --- | --: | --: | --: |")
    for suffix, name in SUFFIXES.items():
        out, started, before = folder / f"board{suffix}", time.perf_counter(), os.times()
        command = [sys.executable, "-c", "from suite.cli.main import main; main()", "leaderboard"]
        subprocess.run([*command, "--results", results, "--out", out], check=True, capture_output=True)
        seconds, cpu = time.perf_counter() - started, sum(os.times()[2:4]) - sum(before[2:4])
        print(f"| {name} | {seconds:.1f} | {cpu:.1f} | {out.stat().st_size / 1e6:.1f} |", flush=True)


def statistics(trials: int) -> None:
    print("Coverage % of accuracy / F1, with one seed and with five")
    for world in (
        World(0.35), World(0.7), World(0.97), World(0.99), World(0.8, copies=16),
        World(0.8, views=20, copies=50), World(0.8, views=200, classes=40),
    ):  # fmt: skip
        found = (coverage(world, seeds, trials) for seeds in (1, 5))
        print(world, *(f"{100 * f['accuracy']:.1f} / {100 * f['f1']:.1f}" for f in found), sep=" | ")
    print(f"Rejections %, with {SEED_COUNTS} seeds")
    for world, gap in (
        (World(0.7), 0), (World(0.97), 0), (World(0.8, views=20, copies=50), 0),
        (World(0.7, seed_share=0.01), 0), (World(0.7, seed_share=0.04), 0), (World(0.7), 0.15),
    ):  # fmt: skip
        found = (rejections(world, seeds, trials, gap) for seeds in SEED_COUNTS)
        print(f"{world}, gap {gap}", *(f"{100 * rate:.1f}" for rate in found), sep=" | ")


def real(hrrp: str, trials: int, folder: Path) -> None:
    """Every pair is of one model, so every verdict of a difference is false."""
    random = np.random.default_rng(0)
    for split in SPLITS:
        records = suite.bench(hrrp, split=split, seeds=24, results=folder)
        runs = scored_runs(Store(folder).locate(record) for record in records)
        right, view = right_answers(runs), runs[0].exam.view
        draws = [right[random.permutation(len(right))[:6]] for _ in range(trials)]
        three = np.mean([paired_test(each[:3], each[3:], view).significant for each in draws])
        one = np.mean([paired_test(each[:1], each[1:2], view).p_value < SIGNIFICANCE for each in draws])
        print(
            f"{split}: {three:.1%} differ with three seeds each; p < 0.05 in {one:.1%} with one", flush=True
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["speed", "statistics", "real"])
    parser.add_argument("--hrrp", default="rnn")
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--keep", type=Path, help="Keep the runs and outputs here, and reuse the runs.")
    parser.add_argument("--trials", type=int, default=2000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.what == "statistics":
            statistics(arguments.trials)
        elif arguments.what == "real":
            real(arguments.hrrp, arguments.trials, arguments.keep or Path(scratch))
        else:
            speed(arguments.runs, arguments.keep or Path(scratch))
