"""One training step, run operation by operation."""

import torch
import torch.nn.functional as F
from torch import Tensor

from suite.data.augment import Batch
from suite.train.protocols import Protocol
from zoo.model import Classifier
from zoo.specs import signature_of


class Step:
    """Called with a batch, it updates the model and gives the loss without waiting for the device."""

    def __init__(self, model: Classifier, optimizer: torch.optim.Optimizer, protocol: Protocol) -> None:
        self.model, self.optimizer = model, optimizer
        self.mixed, self.smoothing = protocol.precision == "bf16", protocol.label_smoothing
        self.how = "eager"  # for the record
        self.takes_features = (
            model.criterion is not None and "features" in signature_of(model.criterion.forward).parameters
        )

    def __call__(self, inputs: Batch, label: Tensor, usual: bool = True) -> Tensor:
        """A step is not `usual` while the model has settings that later steps will not."""
        loss, total = self.losses(inputs, label)
        self.optimizer.zero_grad()
        total.backward()
        self.optimizer.step()
        return loss.detach()

    def losses(self, inputs: Batch, label: Tensor) -> tuple[Tensor, Tensor]:
        """The loss, and its sum with the components' own."""
        with torch.autocast(label.device.type, torch.bfloat16, self.mixed, cache_enabled=False):
            if (criterion := self.model.criterion) is None:
                loss = F.cross_entropy(self.model(**inputs), label, label_smoothing=self.smoothing)
            elif self.takes_features:
                features, logits = self.model.features_and_logits(**inputs)
                loss = criterion(logits.float(), label, features=features.float())
            else:
                loss = criterion(self.model(**inputs).float(), label)
            return loss, loss + self.model.aux_loss(label)
