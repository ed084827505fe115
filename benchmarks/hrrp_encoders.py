"""Time each HRRP network's forward and backward pass against its plain-torch form, in a second process.

python -m benchmarks.hrrp_encoders [--against CHECKOUT] [--names cnn] [--batch 32] [--cells 512]

`--against` takes the plain forms from another checkout, such as one of the first release.
"""

import subprocess
import sys
import time
from pathlib import Path
from statistics import geometric_mean, median

from benchmarks.side_by_side import HRRP_NETWORKS, arguments
from suite.runtime.idle import idle

# It reads "name batch channels cells", and answers with the seconds of one step.
_TIMER = """
import contextlib, functools, sys, time, torch
torch.jit.script = getattr(torch.jit, "script", lambda function: function)
import zoo

@functools.lru_cache(1)
def made(name, batch, channels, cells):
    torch.manual_seed(0)
    model = zoo.create_model(name, num_classes=8, channels=channels, hrrp_length=cells)
    return model, torch.rand(batch, channels, cells), torch.arange(batch) % 8

with zoo.ops.plain() if sys.argv[1] == "plain" else contextlib.nullcontext():
    for line in sys.stdin:
        name, *sizes = line.split()
        (model, x, label), times = made(name, *map(int, sizes)), []
        while sum(times) < 0.15:
            started = time.perf_counter()
            model.zero_grad()
            torch.nn.functional.cross_entropy(model(x), label).backward()
            times.append(time.perf_counter() - started)
        print(sorted(times)[len(times) // 2], flush=True)
"""


def main() -> None:
    here = Path(__file__).parents[1]
    args = arguments(__doc__, against=here, names=HRRP_NETWORKS, batch=32, cells=512, channels=1, rounds=5)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with (
        idle(),
        subprocess.Popen([sys.executable, "-c", _TIMER, "tuned"], cwd=here, **pipes) as tuned,
        subprocess.Popen([sys.executable, "-c", _TIMER, "plain"], cwd=args.against, **pipes) as plain,
    ):

        def turn(timer: subprocess.Popen, name: str) -> float:
            time.sleep(0.03)  # until the other's threads have stopped spinning
            print(name, args.batch, args.channels, args.cells, file=timer.stdin)
            return 1e3 * float(timer.stdout.readline())

        ratios = []
        for name in args.names:
            rounds = [(turn(tuned, name), turn(plain, name)) for _ in range(1 + args.rounds)][1:]
            ours, theirs = map(median, zip(*rounds, strict=True))
            ratios.append(theirs / ours)
            print(f"{name:16} {ours:8.1f} ms, plain {theirs:8.1f} ms {ratios[-1]:5.2f}x", flush=True)
    print(f"geometric mean {geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main()
