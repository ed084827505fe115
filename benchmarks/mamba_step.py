"""Time one Mamba block's forward and backward pass against its peers, on the same weights.

python benchmarks/mamba_step.py [--device cuda] [--shape BATCH LENGTH WIDTH]
"""

import argparse
import importlib.util

import torch
from mambapy.mamba import MambaBlock, MambaConfig
from torch import Tensor, nn
from torch.utils.benchmark import Timer

from zoo import ops
from zoo.layers import Mamba


def step(block: nn.Module, tokens: Tensor, upstream: Tensor) -> tuple[Tensor, Tensor]:
    out = block(tokens)
    return out, torch.autograd.grad(out, [tokens, *block.parameters()], upstream)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--shape", type=int, nargs=3, default=[32, 128, 128])
    args = parser.parse_args()
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = False
    width = args.shape[2]
    blocks = {"zoo": Mamba(width), "mambapy": MambaBlock(MambaConfig(d_model=width, n_layers=1))}
    if args.device.type == "cuda" and importlib.util.find_spec("mamba_ssm"):
        blocks["mamba-ssm"] = importlib.import_module("mamba_ssm").Mamba(width)
    tokens = torch.randn(args.shape, device=args.device, requires_grad=True)
    upstream = torch.randn_like(tokens)
    expected = step(blocks["zoo"].to(args.device), tokens, upstream)

    threads = torch.get_num_threads()
    print(
        f"{tuple(args.shape)} on {args.device}, {threads} threads, scan: {ops.scan_backend(args.device)[0]}"
    )
    seconds = {}
    for name, block in blocks.items():
        block.to(args.device).load_state_dict(blocks["zoo"].state_dict())
        torch.testing.assert_close(step(block, tokens, upstream), expected, rtol=1e-3, atol=1e-5)
        names = {"step": step, "arguments": (block, tokens, upstream)}
        timer = Timer("step(*arguments)", globals=names, num_threads=threads)
        seconds[name] = timer.blocked_autorange(min_run_time=3).median
        print(f"{name:10} {seconds[name] * 1e3:8.1f} ms {seconds[name] / seconds['zoo']:6.1f}x")


if __name__ == "__main__":
    main()
