"""MSDP-Net: spatial and spectral encoders at several scales.

The layer sizes are those that give the paper's parameter counts. Equations 6 and 7 lift a coarse scale to the
finer one's cells. The authors' code (github.com/WLscdoor/MSDP-Net) draws each finer scale onto the coarsest
cells instead, and only that gives the paper's FLOPs, so it is the default.

Chosen here: a profile is padded with zeros to a multiple of 8 cells, a spectral bin of zero has no phase and
stays zero, and the SE and CBAM of Table 8 reduce by 4 with no biases.

Li, Li, Xu, Jin and Su, "MSDP-Net: A Multi-Scale Domain Perception Network for HRRP Target Recognition",
    Remote Sensing 17(15), 2601, 2025.
"""

from collections.abc import Callable
from typing import Any, Literal

import torch
import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor, nn

from zoo import ops
from zoo.errors import require
from zoo.layers import Chain, Conv1d, Dropout, Linear, MeanPool

SCALES = 4
HEADS = 4
COARSEST_STRIDE = 2 ** (SCALES - 1)


class MsdpNet(nn.Module):
    """Tokens hold all four fused scales at the coarsest rate, so their mean is the input of section 3.4.

    `block` is the DP block or what replaces it; `sp`, `fp` and `hsf` switch off the parts of Tables 4 and 5.
    `fusion` follows the authors' code or the paper's equations.
    """

    def __init__(
        self,
        channels: int,
        length: int,
        width: PositiveInt = 8,
        hidden: PositiveInt = 16,
        block: Literal["dp", "se", "cbam", "none"] = "dp",
        sp: bool = True,
        fp: bool = True,
        hsf: bool = True,
        fusion: Literal["code", "equations"] = "code",
    ) -> None:
        super().__init__()
        require(width % HEADS == 0, f"width must be a multiple of its {HEADS} heads, not {width}.")
        require(block == "dp" or (sp and fp), f"sp and fp are parts of block=dp, not of block={block}.")
        require(sp or fp, "a DP block needs sp or fp. To leave out both, set block=none.")
        blocks: dict[str, Callable[[int], nn.Module]] = {
            "dp": lambda dim: DomainPerception(dim, sp, fp),
            "se": SqueezeExcitation,
            "cbam": Cbam,
            "none": nn.Identity,
        }
        self.out_dim = SCALES * hidden
        self.padding = max(-length % COARSEST_STRIDE, 2 * COARSEST_STRIDE - length)
        self.stages, self.projections = nn.ModuleList(), nn.ModuleList()
        for scale in range(SCALES):
            dim = width * 2**scale
            entry = [PatchMerging(), _conv_pair(dim, dim, 3)] if scale else [_conv_pair(channels, dim, 7)]
            self.stages.append(nn.Sequential(*entry, blocks[block](dim), blocks[block](dim)))
            modulation = [CellGate(dim)] if hsf else []
            self.projections.append(Chain(*modulation, Conv1d(dim, hidden, 1), nn.BatchNorm1d(hidden)))
        self.fusions = nn.ModuleList(
            ScaleFusion(hidden, fusion == "equations") for _ in range(SCALES - 1) if hsf
        )

    def head(self, num_classes: int) -> nn.Module:
        return nn.Sequential(MeanPool(), nn.Linear(self.out_dim, num_classes))

    def forward(self, x: Tensor) -> Tensor:
        x = F.pad(x, (0, self.padding))
        scales = []  # fine to coarse, each (B, L / 2^scale, hidden)
        for stage, projection in zip(self.stages, self.projections, strict=True):
            x = stage(x)
            scales.append(projection(x).transpose(1, 2).contiguous())
        for fine in reversed(range(len(self.fusions))):
            scales[fine] = self.fusions[fine](scales[fine], scales[fine + 1])
        return torch.cat([scale.unflatten(1, (x.shape[2], -1)).mean(2) for scale in scales], dim=2)


def _conv_pair(width: int, out: int, kernel: int) -> nn.Sequential:
    return Chain(
        Conv1d(width, out, kernel, padding=kernel // 2),
        nn.BatchNorm1d(out),
        nn.LeakyReLU(0.1),
        Conv1d(out, out, kernel, padding=kernel // 2),
        nn.BatchNorm1d(out),
    )


def _gelu(x: Tensor) -> Tensor:
    return ops.activate(x, "gelu")


def _depthwise(dim: int, kernel: int, dilation: int = 1) -> Conv1d:
    return Conv1d(dim, dim, kernel, padding=kernel // 2 * dilation, dilation=dilation, groups=dim)


class PatchMerging(nn.Module):
    """Even and odd cells stacked: (B, C, L) -> (B, 2C, L / 2)."""

    def forward(self, x: Tensor) -> Tensor:
        return x.unflatten(2, (-1, 2)).permute(0, 3, 1, 2).flatten(1, 2)


class DomainPerception(nn.Module):
    """The DP block (Figure 2a): a 1×1 convolution joins BN(SP(x) + x), BN(FP(x) + x) and x."""

    def __init__(self, dim: int, sp: bool, fp: bool) -> None:
        super().__init__()
        self.paths = nn.ModuleList(
            path(dim) for path, wanted in ((ScalePerception, sp), (FrequencyPerception, fp)) if wanted
        )
        self.norms: Any = nn.ModuleList(nn.BatchNorm1d(dim) for _ in self.paths)
        self.join = Conv1d((len(self.paths) + 1) * dim, dim, 1)

    def forward(self, x: Tensor) -> Tensor:
        views = [ops.cell_norm(path(x) + x, norm) for path, norm in zip(self.paths, self.norms, strict=True)]
        return self.join(torch.cat([*views, x], dim=1))


class ScalePerception(nn.Module):
    """The SP module (equations 4 and 5): each head has its own dilation."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.heads = nn.ModuleList(_depthwise(dim // HEADS, 5, dilation) for dilation in range(1, HEADS + 1))
        self.mix = Chain(
            _depthwise(dim, 1), nn.BatchNorm1d(dim), nn.GELU(), Conv1d(dim, dim, 1), nn.BatchNorm1d(dim)
        )

    def forward(self, x: Tensor) -> Tensor:
        heads = [head(part) for head, part in zip(self.heads, x.chunk(HEADS, dim=1), strict=True)]
        return self.mix(torch.stack(heads, dim=2).flatten(1, 2))  # a group takes one channel from each head


class FrequencyPerception(nn.Module):
    """The FP module (Figure 3b): filters the spectrum's magnitude and keeps its phase."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.wide, self.narrow = _depthwise(dim // 2, 7), _depthwise(dim // 2, 5)
        self.mix, self.out = Conv1d(dim, dim, 1), Conv1d(dim, dim, 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.out(_gelu(ops.filter_magnitudes(x, self._filter)) * _gelu(x))

    def _filter(self, magnitude: Tensor) -> Tensor:
        first, second = magnitude.chunk(2, dim=1)
        return self.mix(_gelu(torch.cat([self.wide(first), self.narrow(second)], dim=1)))


class CellGate(nn.Module):
    """Semantic-aware modulation (Figure 4a): one weight for each range cell."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.score = Conv1d(dim, 1, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.score(x).sigmoid()


class ScaleFusion(nn.Module):
    """Blends two scales (B, T, dim) on the cells of the fine one if `lift`, else of the coarse one."""

    def __init__(self, dim: int, lift: bool) -> None:
        super().__init__()
        self.lift = lift
        self.gate = nn.Sequential(
            nn.LayerNorm(2 * dim),
            Linear(2 * dim, dim),
            nn.LayerNorm(dim),
            nn.Tanh(),
            Dropout(0.1),
            nn.Linear(dim, 1),
            nn.Sigmoid(),
        )

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        kept, moved = (fine, coarse) if self.lift else (coarse, fine)
        # Equation 6, a softmax of cosines, is one head of attention with its 1/√d undone.
        query = F.normalize(kept, dim=2, eps=1e-6) * kept.shape[2] ** 0.5
        key = F.normalize(moved, dim=2, eps=1e-6)
        value = moved if self.lift else key  # the authors' code moves unit vectors
        moved = ops.attention(query[:, :, None], key[:, :, None], value[:, :, None])[:, :, 0]
        gate = self.gate(torch.cat([kept, moved], dim=2))
        return gate * kept + (1 - gate) * moved  # equation 7


def _bottleneck(dim: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(dim, dim // 4, bias=False), nn.ReLU(), nn.Linear(dim // 4, dim, bias=False)
    )


class SqueezeExcitation(nn.Module):
    """Channel attention (Hu et al. 2018)."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.score = _bottleneck(dim)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.score(x.mean(2)).sigmoid()[:, :, None]


class Cbam(nn.Module):
    """Channel attention, then cell attention, each from a mean and a maximum (Woo et al. 2018)."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.channel_score = _bottleneck(dim)
        self.cell_score = Conv1d(2, 1, 7, padding=3, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        x = x * (self.channel_score(x.mean(2)) + self.channel_score(x.amax(2))).sigmoid()[:, :, None]
        return x * self.cell_score(torch.stack([x.mean(1), x.amax(1)], dim=1)).sigmoid()
