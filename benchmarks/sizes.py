"""Inference time and memory of every built-in network on small and large inputs, to find what scales badly.

Fusers get the tokens that the flagship's encoders would give them. A batch of clouds is cut to `--points`.

python -m benchmarks.sizes [--names dgcnn bica] [--device cuda]
"""

from functools import partial

import torch
from torch import Tensor, nn

import zoo
from benchmarks.side_by_side import arguments, in_turns
from suite.measure.memory import peak_bytes

SIZES = {"small": (128, 256), "large": (4096, 4096)}  # cells, points
KINDS = {name: kind for kind in ("hrrp", "pc", "fuse") for name in zoo.names(kind)}


def subject(name: str, batch: int, cells: int, points: int) -> tuple[nn.Module, list[Tensor | None]]:
    if KINDS[name] == "fuse":
        return zoo.create("fuse", name), [torch.randn(batch, count, 64) for count in (cells // 4, points)]
    model = zoo.create_model(**{KINDS[name]: name}, num_classes=3, hrrp_length=cells, num_points=points)
    if model.is_classical:
        model.hrrp.fit(torch.rand(300, 1, cells), torch.arange(300) % 3)
    return model, [torch.rand(batch, 1, cells), torch.rand(batch, points, 3)]


@torch.no_grad()
def main() -> None:
    args = arguments(__doc__, names=list(KINDS), batches=[1, 256], points=2**16)
    cases = [(size, batch) for size in SIZES for batch in args.batches]
    print(f"{'ms and MB a sample':20}", *(f"{f'{size}, batch {batch}':>22}" for size, batch in cases))
    for name in args.names:
        cells = []
        for size, asked in cases:
            batch = asked if KINDS[name] == "hrrp" else max(1, min(asked, args.points // SIZES[size][1]))
            with torch.enable_grad():
                model, inputs = subject(name, batch, *SIZES[size])
            call = partial(model.to(args.device).eval(), *(x.to(args.device) for x in inputs))
            ms = in_turns({name: call}, args.device, rounds=1, calls=9 if batch == 1 else 1)[name]
            cells.append(f"{ms / batch:12.3f} {peak_bytes(call, args.device) / 1e6 / batch:9.2f}")
        print(f"{name:20}", *cells, flush=True)


if __name__ == "__main__":
    main()
