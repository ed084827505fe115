"""A model's input: its chosen steps in turn, and min-max scaling unless one of them scales."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from zoo.contracts import Adapts, Scales, TakesAmplitudes, TakesClouds, TakesPhase, has_hook
from zoo.errors import require
from zoo.inputs import scale_clouds, scale_profiles


class InputSteps(nn.Module):
    """`scale` is that of the profiles that it will be given: "linear", "db" or "unknown"."""

    def __init__(self, steps: Sequence[Any], scale: str) -> None:
        super().__init__()
        on_profiles = (step for step in steps if not has_hook(step, TakesClouds))
        self.hrrp = nn.ModuleList(sorted(on_profiles, key=lambda step: not has_hook(step, TakesPhase)))
        self.points = nn.ModuleList(step for step in steps if step not in self.hrrp)
        self.takes_phase = any(has_hook(step, TakesPhase) for step in steps)
        self.from_db = scale == "db" and any(has_hook(step, TakesAmplitudes) for step in steps)
        self.scaled = {key: any(has_hook(step, Scales) for step in self[key]) for key in ("hrrp", "points")}

    def __getitem__(self, modality: str) -> nn.ModuleList:
        return getattr(self, modality)

    def forward(self, modality: str, x: Tensor, adapting: bool = False) -> Tensor:
        """`adapting` says that `x` is training data, from which steps may take their statistics."""
        if modality == "hrrp" and len(self.hrrp):
            x = self._as_the_steps_take_it(x)
        for step in self[modality]:
            if adapting and has_hook(step, Adapts):
                step.adapt(x)
            x = step(x)
        return x if self.scaled[modality] else (scale_profiles if modality == "hrrp" else scale_clouds)(x)

    def _as_the_steps_take_it(self, x: Tensor) -> Tensor:
        x = x.unsqueeze(1) if x.dim() == 2 else x
        if self.takes_phase:
            require(x.is_complex() or x.dim() == 4, "This model takes complex profiles, and these are real.")
            return torch.view_as_real(x.resolve_conj()) if x.is_complex() else x
        x = x.abs() if x.is_complex() else x if x.is_floating_point() else x.float()
        return 10 ** ((x - x.amax((1, 2), keepdim=True)) / 20) if self.from_db else x
