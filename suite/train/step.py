"""One training step, run operation by operation."""

import torch
import torch.nn.functional as F
from torch import Tensor

from suite.data.augment import Batch
from suite.train.protocols import Protocol
from zoo.model import Classifier


class Step:
    """Called with a batch, it updates the model and gives the loss without waiting for the device."""

    def __init__(self, model: Classifier, optimizer: torch.optim.Optimizer, protocol: Protocol) -> None:
        self.model, self.optimizer = model, optimizer
        self.mixed, self.smoothing = protocol.precision == "bf16", protocol.label_smoothing
        self.how = "eager"  # for the record

    def __call__(self, inputs: Batch, label: Tensor, usual: bool = True) -> Tensor:
        """A step is not `usual` while the model has settings that later steps will not."""
        loss, total = self.losses(inputs, label)
        self.optimizer.zero_grad()
        total.backward()
        self.optimizer.step()
        return loss.detach()

    def losses(self, inputs: Batch, label: Tensor) -> tuple[Tensor, Tensor]:
        """The cross-entropy, and its sum with the components' own losses."""
        with torch.autocast(label.device.type, torch.bfloat16, self.mixed, cache_enabled=False):
            loss = F.cross_entropy(self.model(**inputs), label, label_smoothing=self.smoothing)
            return loss, loss + self.model.aux_loss(label)
