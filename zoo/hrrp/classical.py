"""What the classical models share: fitted arrays as buffers, and scores turned into confidences."""

from typing import Any

import torch
from torch import Tensor, nn

from zoo.errors import require

ABSENT = -1e4  # the score of a class that had no training sample


class Classical(nn.Module):
    """Gives one token, (B, 1, classes), which holds the logits. A subclass adds `scores` and `fit`."""

    sharpness: Tensor

    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.out_dim = num_classes
        self.register_buffer("sharpness", torch.tensor(3.0))

    def scores(self, rows: Tensor) -> Tensor:
        """Flattened profiles (B, C·L) -> (B, classes), highest for the predicted class."""
        raise NotImplementedError

    def forward(self, x: Tensor) -> Tensor:
        return self.sharpness * self.scores(x.flatten(1))[:, None]

    def head(self, num_classes: int) -> nn.Module:
        return nn.Flatten()

    def _check_labels(self, labels: Tensor) -> None:
        require(len(labels), "There are no training samples to fit.")
        require(
            labels.min() >= 0 and labels.max() < self.out_dim,
            f"Labels must run from 0 to {self.out_dim - 1}. Build the model with the data's num_classes.",
        )

    def _store(self, **arrays: Any) -> None:
        for name, values in arrays.items():
            old = self.get_buffer(name)
            setattr(self, name, torch.as_tensor(values).to(old.device, old.dtype).contiguous())

    def _calibrate(self, scores: Tensor, labels: Tensor) -> None:
        """Set the softmax's sharpness from the scores of held-out training samples. No prediction changes."""
        if not len(labels):
            self._store(sharpness=3.0)
            return
        # Platt's soft targets: n samples without an error are no ground for certainty.
        doubt = 1 / (len(labels) + 2)
        rivals = scores > ABSENT / 2
        targets = doubt * rivals / rivals.sum(1, keepdim=True)
        targets[torch.arange(len(labels)), labels] += 1 - doubt
        candidates = torch.logspace(-1, 2, 61)
        losses = torch.stack([nn.functional.cross_entropy(scores * scale, targets) for scale in candidates])
        self._store(sharpness=candidates[losses.argmin()])

    def _load_from_state_dict(
        self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any
    ) -> None:
        # The training set decides the buffers' sizes, so they follow the checkpoint.
        for name, buffer in list(self.named_buffers(recurse=False)):
            if prefix + name in state_dict:
                setattr(self, name, buffer.new_empty(state_dict[prefix + name].shape))
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)
