"""Time a training step of cnn-transformer + dgcnn + bica against its textbook form, on the same weights.

python -m benchmarks.training_step [--device cuda] [--batch 32] [--cells 512] [--points 256]
"""

from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import zoo
from benchmarks.side_by_side import arguments, in_turns, report
from suite.measure.memory import peak_bytes
from tests.reference.flagship import Flagship


def step(model: nn.Module, optimizer: torch.optim.Optimizer, inputs: list[Tensor], label: Tensor) -> None:
    optimizer.zero_grad()
    F.cross_entropy(model(*inputs), label).backward()
    optimizer.step()


def main() -> None:
    args = arguments(__doc__, batch=32, cells=512, points=256, rounds=7)
    sizes = {"num_classes": 3, "hrrp_length": args.cells, "num_points": args.points}
    tuned = zoo.create_model("cnn-transformer", "dgcnn", "bica", **sizes)
    models = {"textbook": Flagship(tuned), "textbook, torch.compile": Flagship(tuned), "zoo": tuned}
    inputs = [
        torch.rand(args.batch, *shape, device=args.device) for shape in ((1, args.cells), (args.points, 3))
    ]
    label = torch.randint(3, (args.batch,), device=args.device)
    with torch.no_grad():
        expected, found = (models[name].to(args.device).eval()(*inputs) for name in ("textbook", "zoo"))
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-3)
    models["textbook, torch.compile"].compile()
    steps = {
        name: partial(
            step,
            model.to(args.device).train(),
            torch.optim.AdamW(model.parameters(), fused=True),
            inputs,
            label,
        )
        for name, model in models.items()
    }
    report(in_turns(steps, args.device, args.rounds))
    theirs, ours = (peak_bytes(steps[name], args.device) / 1e6 for name in ("textbook", "zoo"))
    print(f"  tensors at their peak: {ours:.0f} MB against {theirs:.0f} MB, {ours / theirs:.2f} of it")


if __name__ == "__main__":
    main()
