"""A copy of a model that later changes to it do not reach."""

import copy
from typing import Any

from torch import Tensor, nn
from torch.utils._pytree import tree_leaves


def copy_of[Model: nn.Module](model: Model) -> Model:
    """`deepcopy` refuses results of a forward pass, as weight norm keeps, and locks and open files."""
    ready: dict[int, Any] = {}
    for value in tree_leaves([vars(module) for module in model.modules()]):
        if isinstance(value, Tensor):
            if not value.is_leaf:
                ready[id(value)] = value.detach().clone()
        else:
            try:
                copy.copy(value)
            except TypeError:
                ready[id(value)] = value
    return copy.deepcopy(model, ready)
