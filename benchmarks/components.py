"""Time the forward and backward pass of each point encoder and attention fuser against its textbook form.

python -m benchmarks.components [--names pointnet bica] [--batch 32] [--points 256] [--device cuda]
"""

import copy
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

import zoo
from benchmarks.side_by_side import arguments, in_turns
from tests.reference import fusers, point_networks

TEXTBOOK = point_networks.TEXTBOOK | fusers.TEXTBOOK


def step(forward: Callable[..., Tensor], part: nn.Module, inputs: list[Tensor], upstream: Tensor) -> None:
    part.train().zero_grad()
    forward(part, *inputs).backward(upstream)


def main() -> None:
    args = arguments(__doc__, names=list(TEXTBOOK), batch=32, points=256, rounds=5)
    for name in args.names:
        with args.device:
            if name in fusers.TEXTBOOK:
                ours = zoo.create("fuse", name)
                inputs = [
                    torch.randn(args.batch, count, 64, requires_grad=True) for count in (128, args.points)
                ]
            else:
                ours, inputs = zoo.create("pc", name), [torch.rand(args.batch, args.points, 3) - 0.5]
            pairs = {"textbook": (TEXTBOOK[name], copy.deepcopy(ours)), "zoo": (nn.Module.__call__, ours)}
            with torch.no_grad():
                expected, found = (forward(part.eval(), *inputs) for forward, part in pairs.values())
            # The median, since rounding can swap two neighbours that are all but tied.
            error = ((found - expected).flatten(1).norm(dim=1) / expected.flatten(1).norm(dim=1)).median()
            assert error < 1e-4, f"{name} differs from its textbook form by {error:.1e}"
            upstream = torch.randn_like(found)
        forms = {form: partial(step, *pair, inputs, upstream) for form, pair in pairs.items()}
        textbook, tuned = in_turns(forms, args.device, args.rounds).values()
        print(f"{name:20} {tuned:8.1f} ms, textbook {textbook:8.1f} ms {textbook / tuned:5.1f}x", flush=True)


if __name__ == "__main__":
    main()
