"""A sequence of layers that runs neighbours as one."""

from collections.abc import Iterator

from torch import Tensor, nn

from zoo import ops
from zoo.ops.activation import Activation
from zoo.ops.dispatch import tunable


class Chain(nn.Sequential):
    """`nn.Sequential`, with the same weights and outputs.

    On a CPU, a batch norm of (B, C, L) and the max pooling and activation after it are one pass, so hooks on
    those layers are not called.
    """

    def forward(self, input: Tensor) -> Tensor:
        if not (input.is_cpu and tunable(input)):
            return super().forward(input)
        layers = list(_unnested(self))[::-1]
        while layers:
            norm = layers.pop() if type(layers[-1]) is nn.BatchNorm1d and input.dim() == 3 else None
            pool, activation = _take_pool(layers, input), _take_activation(layers)
            if pool == 1 and isinstance(activation, float):  # which never falls, so pooling may come first
                pool = _take_pool(layers, input)
            if norm is not None or pool > 1:
                input = ops.cell_norm(input, norm, 1.0 if activation is None else activation, pool=pool)  # type: ignore[arg-type]
            else:
                input = layers.pop()(input) if activation is None else ops.activate(input, activation)
        return input


def _unnested(layers: nn.Sequential) -> Iterator[nn.Module]:
    for layer in layers:
        yield from _unnested(layer) if type(layer).forward is Chain.forward else (layer,)  # type: ignore[arg-type]


def _take_pool(layers: list[nn.Module], x: Tensor) -> int:
    if not (layers and type(pool := layers[-1]) is nn.MaxPool1d and x.dim() == 3):
        return 1
    size = pool.kernel_size
    plain = (pool.stride, pool.padding, pool.dilation, pool.return_indices) == (size, 0, 1, False)
    if not (plain and isinstance(size, int) and size > 1 and (pool.ceil_mode or x.shape[2] % size == 0)):
        return 1
    layers.pop()
    return size


def _take_activation(layers: list[nn.Module]) -> Activation | None:
    found: Activation | None = None
    layer = layers[-1] if layers else None
    if type(layer) is nn.ReLU or (type(layer) is nn.LeakyReLU and layer.negative_slope >= 0):
        found = float(getattr(layer, "negative_slope", 0))
    elif type(layer) is nn.SiLU or (type(layer) is nn.GELU and layer.approximate == "none"):
        found = "silu" if type(layer) is nn.SiLU else "gelu"
    if found is not None:
        layers.pop()
    return found
