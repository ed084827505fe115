"""Time a training step of cnn-transformer + dgcnn + bica against its textbook form, on the same weights.

python -m benchmarks.training_step [--device cuda] [--batch 32] [--cells 512] [--points 256]
"""

import argparse
import statistics
import time

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import zoo
from suite.device import describe_device
from suite.measure.memory import peak_bytes
from tests.reference.flagship import Flagship


class Trainee:
    def __init__(self, model: nn.Module, inputs: list[Tensor], label: Tensor) -> None:
        self.model, self.inputs, self.label = model.to(label.device), inputs, label
        self.optimizer = torch.optim.AdamW(model.parameters(), fused=True)

    def step(self) -> float:
        """One step, and its milliseconds."""
        start = time.perf_counter()
        self.optimizer.zero_grad()
        loss = F.cross_entropy(self.model(*self.inputs), self.label)
        loss.backward()
        self.optimizer.step()
        if self.label.is_cuda:
            torch.cuda.synchronize()
        return 1e3 * (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cpu")
    for name, default in {"batch": 32, "cells": 512, "points": 256, "rounds": 9}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = False
    sizes = {"num_classes": 3, "hrrp_length": args.cells, "num_points": args.points}
    tuned = zoo.create_model("cnn-transformer", "dgcnn", "bica", **sizes)
    inputs = [
        torch.rand(args.batch, *shape, device=args.device) for shape in ((1, args.cells), (args.points, 3))
    ]
    label = torch.randint(3, (args.batch,), device=args.device)
    forms = {"textbook": Trainee(Flagship(tuned), inputs, label), "zoo": Trainee(tuned, inputs, label)}

    with torch.no_grad():
        expected, found = (form.model.eval()(*inputs) for form in forms.values())
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-3)
    for form in forms.values():
        form.model.train()
    # In turns, so that both meet the same machine. The first two rounds warm up.
    rounds = [[form.step() for form in forms.values()] for _ in range(args.rounds + 2)][2:]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    print(f"{describe_device(args.device)}, torch {torch.__version__}, batch {args.batch}, float32")
    print(f"logits agree to {(found - expected).abs().max():.1e}")
    for (name, form), median in zip(forms.items(), medians, strict=True):
        print(f"{name:9} {median:8.1f} ms a step, {peak_bytes(form.step, args.device) / 1e6:6.0f} MB at peak")
    print(f"ratio     {medians[0] / medians[1]:8.1f}")


if __name__ == "__main__":
    main()
