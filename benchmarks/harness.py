"""The share of a training that goes on anything but the model: data, augmentation, checkpoints, progress.

python -m benchmarks.harness [--hrrp rnn] [--data pec3] [--device cuda]
"""

import tempfile
import time
from collections import Counter
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import torch

import suite
from benchmarks.side_by_side import arguments
from suite.runs import fit
from suite.train import loop
from zoo.model import Classifier


def main() -> None:
    args = arguments(__doc__, hrrp=["hrrp-graphnet", "rnn", "cnn"], data="pec3", epochs=40)
    seconds: Counter[str] = Counter()

    def timed(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*given: Any, **named: Any) -> Any:
            wait()
            start, result = time.perf_counter(), function(*given, **named)
            wait()
            seconds[name] += time.perf_counter() - start
            return result

        return call

    def wait() -> None:
        if args.device.type == "cuda":
            torch.cuda.synchronize()

    def make_step(*given: Any, make: Any = loop.make_step) -> Any:
        step: Any = timed("model", inner := make(*given))
        step.how = inner.how
        return step

    def logits_of(model: Classifier, rows: Any, score: Any = loop.logits_of) -> Any:
        with patch.object(model, "forward", timed("model", model.forward)):
            return score(model, rows)

    with (
        patch.multiple(loop, make_step=make_step, logits_of=logits_of),
        patch.object(fit, "train", timed("all", loop.train)),
    ):
        for name in args.hrrp:
            for epochs in (1, args.epochs):  # the first loads the kernels
                seconds.clear()
                with tempfile.TemporaryDirectory() as results:
                    suite.bench(name, data=args.data, epochs=epochs, device=str(args.device), results=results)
            share = 1 - seconds["model"] / seconds["all"]
            print(f"{name:16} {seconds['all']:6.1f} s, {share:.1%} outside the model")


if __name__ == "__main__":
    main()
