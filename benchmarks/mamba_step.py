"""Time one Mamba block's forward and backward pass against its peers, on the same weights.

With mamba-ssm on a GPU it also times the scans alone, each on tensors in its own layout.

python -m benchmarks.mamba_step [--device cuda] [--shape BATCH LENGTH WIDTH]
"""

import importlib.util
from collections.abc import Callable
from functools import partial

import torch
from mambapy.mamba import MambaBlock, MambaConfig
from torch import Tensor, nn

from benchmarks.side_by_side import arguments, in_turns, report
from zoo import ops
from zoo.inference.methods import cuda_graph
from zoo.layers import Mamba
from zoo.ops.cuda.scan import triton_scan


def step(block: nn.Module, tokens: Tensor, upstream: Tensor) -> tuple[Tensor, Tensor]:
    out = block(tokens)
    return out, torch.autograd.grad(out, [tokens, *block.parameters()], upstream)[0]


def scans(batch: int, length: int, width: int, device: torch.device) -> dict[str, Callable[[], Tensor]]:
    """Each scan's forward and backward pass as a CUDA graph, as training runs it."""
    from mamba_ssm.ops.selective_scan_interface import selective_scan_fn

    wide, narrow = (batch, length, width), (batch, length, 16)
    shapes = {
        "x": wide,
        "step": wide,
        "A": (width, 16),
        "B": narrow,
        "C": narrow,
        "D": (width,),
        "gate": wide,
    }
    ours = {key: torch.randn(shape, device=device) for key, shape in shapes.items()}
    ours["A"] = -ours["A"].exp()
    theirs = {key: x.mT.contiguous() if x.dim() == 3 else x for key, x in ours.items()}

    def both_ways(scan: Callable[..., Tensor], given: dict[str, Tensor]) -> Callable[[], Tensor]:
        def gradient(**_: Tensor) -> Tensor:
            leaves = [x.detach().requires_grad_() for x in given.values()]
            return torch.autograd.grad(scan(*leaves), leaves, given["x"])[5]  # of D, which has no layout

        return cuda_graph(gradient, {"only for its device": given["D"]})

    forms = {
        "zoo": both_ways(triton_scan, ours),
        "mamba-ssm": both_ways(partial(selective_scan_fn, delta_softplus=True), theirs),
    }
    found, expected = (form() for form in forms.values())
    assert (found - expected).norm() < 1e-4 * expected.norm()
    return forms


def main() -> None:
    args = arguments(__doc__, shape=[32, 128, 128], rounds=7)
    batch, length, width = args.shape
    blocks = {"zoo": Mamba(width), "mambapy": MambaBlock(MambaConfig(d_model=width, n_layers=1))}
    if rival := args.device.type == "cuda" and importlib.util.find_spec("mamba_ssm"):
        blocks["mamba-ssm"] = importlib.import_module("mamba_ssm").Mamba(width)
    tokens = torch.randn(args.shape, device=args.device, requires_grad=True)
    upstream = torch.randn_like(tokens)
    expected = step(blocks["zoo"].to(args.device), tokens, upstream)
    for block in blocks.values():
        block.to(args.device).load_state_dict(blocks["zoo"].state_dict())
        torch.testing.assert_close(step(block, tokens, upstream), expected, rtol=1e-3, atol=1e-5)
    print(f"A block at {tuple(args.shape)}, with the {ops.scan_backend(args.device)[0]} scan")
    steps = {name: partial(step, block, tokens, upstream) for name, block in blocks.items()}
    report(in_turns(steps, args.device, args.rounds, calls=15 if args.device.type == "cuda" else 1))
    if rival:
        print("Its scan alone")
        report(in_turns(scans(batch, length, 2 * width, args.device), args.device, args.rounds, calls=15))


if __name__ == "__main__":
    main()
