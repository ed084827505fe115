"""The memory of importing one large file; the time of many small ones, of a large CSV and of the leak guard.

    python -m benchmarks.importing [--profiles 1000000] [--files 20000] [--gigabytes 1] [--guarded 1000000]

Inputs are written to a temporary folder, one at a time. Each import runs in a fresh process, and
its peak is that process's whole resident memory, interpreter included.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
import scipy.io

from suite.data.dataset import Dataset
from suite.data.importing import import_dataset
from suite.data.splits import make_split

CELLS, CLASSES = 512, 10


def profiles(count: int, dtype: str, columns: int = CELLS) -> np.ndarray:
    values = np.random.default_rng(0).random((count, columns), np.dtype(dtype))
    values[:, 200:300] *= 10
    return values


def write_large(path: Path, count: int, dtype: str) -> None:
    label = np.arange(count) % CLASSES
    if path.suffix == ".npy":
        matrix = profiles(count, dtype, CELLS + 1)
        matrix[:, -1] = label
        np.save(path, matrix)
    elif path.suffix == ".npz":
        np.savez(path, x=profiles(count, dtype), y=label)
    elif path.suffix == ".mat":
        scipy.io.savemat(path, {"x": profiles(count, dtype), "y": label})
    else:
        with h5py.File(path, "w") as file:
            file["x"], file["y"] = profiles(count, dtype), label


def import_large(path: Path) -> tuple[int, int, float]:
    start = time.process_time()
    dataset = import_dataset(path).dataset
    seconds = time.process_time() - start
    assert dataset.hrrp is not None and dataset.hrrp.shape[2] == CELLS
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return dataset.hrrp.nbytes, peak, seconds


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def measure_memory(folder: Path, count: int) -> None:
    print(f"{count:,} profiles of {CELLS} cells\nfile          peak MB  / float32 size  / file size  CPU s")
    for suffix in (".npy", ".npz", ".mat", ".h5"):
        for dtype in ("float32", "float64"):
            path = folder / f"large{suffix}"
            in_fresh_process(write_large, path, count, dtype)
            size, peak, seconds = in_fresh_process(import_large, path)
            ratios = f"{peak / size:15.2f} {peak / path.stat().st_size:12.2f}"
            print(f"{suffix:5}{dtype} {peak / 1e6:8.0f} {ratios} {seconds:6.1f}", flush=True)
            path.unlink()


def measure_small_files(folder: Path, count: int) -> None:
    print(f"{count:,} MAT files of one profile, CPU seconds, best of 3\nfiles         import  loadmat  ratio")
    for kind in ("plain", "compressed", "struct"):
        (folder / kind).mkdir()
        paths = [str(folder / kind / f"ship{row % CLASSES}_{row}.mat") for row in range(count)]
        for row, (path, profile) in enumerate(zip(paths, profiles(count, "float64"), strict=True)):
            value = {"echo": profile, "label": f"ship{row % CLASSES}"} if kind == "struct" else profile
            scipy.io.savemat(path, {"CoHH": value}, do_compression=kind == "compressed")
        rounds = []
        for _ in range(3):
            start = time.process_time()
            import_dataset(folder / kind)
            middle = time.process_time()
            for path in paths:
                scipy.io.loadmat(path)
            rounds.append((middle - start, time.process_time() - middle))
        ours, bare = np.min(rounds, 0)
        print(f"{kind:12} {ours:7.2f} {bare:8.2f} {ours / bare:6.2f}", flush=True)


def measure_table(folder: Path, gigabytes: float) -> None:
    path, rows = folder / "large.csv", 2000
    table = pd.DataFrame(profiles(rows, "float32", CELLS - 1)).add_prefix("cell_")
    heading, *lines = table.to_csv(float_format="%.6f", index=False).splitlines()
    with path.open("w") as file:
        file.write(f"label,azimuth,{heading},cell_{CELLS - 1}\n")
        for block in range(int(gigabytes * 1e9 / len(lines[0]) / rows)):  # the last cell tells blocks apart
            for n, line in enumerate(lines):
                file.write(f"ship{n % CLASSES},{n % 180 + block / 1e3},{line},{np.sin(block) ** 2:.6f}\n")
    rounds = [
        [in_fresh_process(seconds_of, read, path) for read in (import_dataset, pd.read_csv)] for _ in range(2)
    ]
    ours, bare = np.min(rounds, 0)
    size = path.stat().st_size / 1e9
    print(f"A CSV of {size:.2f} GB: import {ours:.1f} s, pandas {bare:.1f} s, ratio {ours / bare:.2f}")


def seconds_of(function: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def measure_guard(count: int) -> None:
    print("The leak guard and a split, where a tenth of the rows are noisy copies")
    print("     rows  seconds  copies found")
    for rows in (count // 100, count // 10, count):
        values, copied = profiles(rows, "float32"), rows // 10
        noise = np.random.default_rng(1).standard_normal((copied, CELLS), np.float32)
        values[-copied:] = 2 * values[:copied] + 0.1 * noise
        dataset, start = Dataset(values, label=np.arange(rows) % CLASSES), time.perf_counter()
        found = make_split(dataset).guard.copies / copied
        print(f"{rows:9,} {time.perf_counter() - start:8.1f} {found:13.2%}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profiles", type=int, default=1_000_000, help="0 skips the large files")
    parser.add_argument("--files", type=int, default=20_000, help="0 skips the small files")
    parser.add_argument("--gigabytes", type=float, default=1, help="of the CSV; 0 skips it")
    parser.add_argument("--guarded", type=int, default=1_000_000, help="rows; 0 skips the leak guard")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.profiles:
            measure_memory(Path(scratch), options.profiles)
        if options.files:
            measure_small_files(Path(scratch), options.files)
        if options.gigabytes:
            measure_table(Path(scratch), options.gigabytes)
    if options.guarded:
        measure_guard(options.guarded)
