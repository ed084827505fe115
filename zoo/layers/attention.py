"""Multi-head attention, and the Transformer layer built on it."""

from collections.abc import Callable

from torch import Tensor, nn

from zoo import ops
from zoo.errors import require
from zoo.layers.pointwise import Dropout, Linear

AttentionKernel = Callable[[Tensor, Tensor, Tensor], Tensor]


class MultiHeadAttention(nn.Module):
    """Tokens attend to a context, by default themselves. `kernel` maps (B, T, heads, d) q, k, v to values."""

    def __init__(self, dim: int, heads: int, kernel: AttentionKernel = ops.attention) -> None:
        super().__init__()
        require(heads >= 1 and dim % heads == 0, f"heads must divide the width {dim}, and {heads} does not.")
        self.heads, self.kernel = heads, kernel
        self.query, self.key, self.value, self.out = (Linear(dim, dim) for _ in range(4))

    def forward(self, tokens: Tensor, context: Tensor | None = None) -> Tensor:
        return self.out(self.kernel(*self.project(tokens, context)).flatten(2))

    def project(self, tokens: Tensor, context: Tensor | None = None) -> tuple[Tensor, ...]:
        """The queries, keys and values of each head."""
        context = tokens if context is None else context
        projected = (self.query(tokens), self.key(context), self.value(context))
        return tuple(x.unflatten(2, (self.heads, -1)) for x in projected)


class TransformerLayer(nn.Module):
    """The post-norm encoder layer of Vaswani et al. 2017, with no dropout on the attention weights."""

    def __init__(self, dim: int, heads: int, dropout: float = 0.1) -> None:
        super().__init__()
        self.attention = MultiHeadAttention(dim, heads)
        self.feed_forward = nn.Sequential(Linear(dim, 4 * dim), nn.ReLU(), Linear(4 * dim, dim))
        self.norm1, self.norm2 = nn.LayerNorm(dim), nn.LayerNorm(dim)
        self.dropout = Dropout(dropout)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = ops.add_norm(self.dropout(self.attention(tokens)), tokens, self.norm1)
        return ops.add_norm(self.dropout(self.feed_forward(tokens)), tokens, self.norm2)
