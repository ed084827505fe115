"""The whole training step as one CUDA graph. Launching its kernels one by one takes longer than they run.

A graph repeats the kernels and none of the Python. So a step is captured only if it never waits for the GPU
and leaves Python's state alone, and is kept only if it then repeats an eager step.
"""

import random
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from suite.data.augment import Batch
from suite.train.optimizers import AdamOnDevice
from suite.train.protocols import Protocol
from suite.train.step import Step
from zoo.errors import first_line
from zoo.model import Classifier
from zoo.ops.cuda import graphs

# Sums on a GPU vary in their order, and Adam magnifies the rounding in gradients that should be zero.
_TOLERANCES = {"loss": 1e-2, "weights": 0.2, "buffers": 1e-2, "moments": 5e-2, "counts": 0.0}


class _Graph(NamedTuple):
    inputs: Batch
    label: Tensor
    launch: Callable[[], None]
    loss: Tensor
    adam: AdamOnDevice

    def __call__(self, inputs: Batch, label: Tensor) -> Tensor:
        for key, x in inputs.items():
            self.inputs[key].copy_(x)
        self.label.copy_(label)
        self.adam.send_settings()
        self.launch()
        return self.loss.clone()


class GraphedStep(Step):
    """For each batch size, two eager steps come before the capture, and one after it is run both ways."""

    def __init__(self, model: Classifier, optimizer: torch.optim.Optimizer, protocol: Protocol) -> None:
        super().__init__(model, optimizer, protocol)
        self.device = next(model.parameters()).device
        # Eager steps use it too: autograd ties a parameter's gradient to the stream of its first use.
        self.stream = torch.cuda.Stream(self.device)
        self.warm: set[int] = set()
        self.unchecked: dict[int, _Graph] = {}
        self.graphs: dict[int, _Graph] = {}
        self.refused = False

    def __call__(self, inputs: Batch, label: Tensor, usual: bool = True) -> Tensor:
        size = len(label)
        with graphs.on_stream(self.stream):
            if self.refused or not usual or size not in self.warm:
                self.warm.add(size)
                return super().__call__(inputs, label)
            if size in self.graphs:
                return self.graphs[size](inputs, label)
            return (self._check if size in self.unchecked else self._capture)(inputs, label)

    def _capture(self, inputs: Batch, label: Tensor) -> Tensor:
        """Take an eager step, and if it behaves, capture the next."""
        start, before = _Snapshot(self), _python_state(self.model)
        try:
            with graphs.never_waiting():
                loss = super().__call__(inputs, label)
        except RuntimeError as error:  # a fault of the model's own comes again below
            self._refuse(first_line(error))
            start.restore()
            return super().__call__(inputs, label)
        if _python_state(self.model) != before:
            self._refuse("it counts steps or draws random numbers on the CPU")
            return loss
        fixed, fixed_label = {key: x.clone() for key, x in inputs.items()}, label.clone()
        adam = AdamOnDevice(self.optimizer)

        def step() -> Tensor:
            loss, total = self.losses(fixed, fixed_label)
            adam.update(torch.autograd.grad(total, adam.parameters))
            return loss.detach()

        try:
            self.unchecked[len(label)] = _Graph(fixed, fixed_label, *graphs.capture(step, self.stream), adam)
        except Exception as error:  # libraries and drivers each fail in their own way
            self._refuse(first_line(error))
        return loss

    def _check(self, inputs: Batch, label: Tensor) -> Tensor:
        """Run the graph on a batch that it has not seen, go back, and take the same step eagerly."""
        graph, start = self.unchecked.pop(len(label)), _Snapshot(self)
        found = {"loss": graph(inputs, label)} | start.moves()
        start.restore()
        expected = {"loss": super().__call__(inputs, label)} | start.moves()
        for name, tolerance in _TOLERANCES.items():
            if not (found[name] - expected[name]).norm() <= tolerance * expected[name].norm() + 1e-6:
                self._refuse(f"the graph and an eager step differ in the {name}")
                break
        else:
            self.graphs[len(label)], self.how = graph, "CUDA graph"
        return expected["loss"]

    def _refuse(self, reason: str) -> None:
        self.refused, self.graphs, self.unchecked = True, {}, {}
        self.how = f"eager, since its step cannot be captured: {reason}"


class _Snapshot:
    """All that a step changes on the device."""

    def __init__(self, step: GraphedStep) -> None:
        states = list(step.optimizer.state.values())
        parts = {
            "weights": step.model.parameters(),
            "buffers": (buffer for buffer in step.model.buffers() if buffer.is_floating_point()),
            "moments": (state[key] for state in states for key in ("exp_avg", "exp_avg_sq")),
            "counts": [state["step"] for state in states]
            + [buffer for buffer in step.model.buffers() if not buffer.is_floating_point()],
        }
        self.parts = {name: [(x.detach(), x.detach().clone()) for x in part] for name, part in parts.items()}
        self.step, self.started = step, set(step.optimizer.state)
        self.random = torch.cuda.get_rng_state(step.device)

    def moves(self) -> dict[str, Tensor]:
        nothing = torch.zeros(1, device=self.step.device)
        return {
            name: torch.cat([nothing, *((now.float() - then.float()).flatten() for now, then in pairs)])
            for name, pairs in self.parts.items()
        }

    def restore(self) -> None:
        for pairs in self.parts.values():
            for now, then in pairs:
                now.copy_(then)  # in place, since graphs hold the addresses
        for parameter in set(self.step.optimizer.state) - self.started:
            del self.step.optimizer.state[parameter]
        torch.cuda.set_rng_state(self.random, self.step.device)


def _python_state(model: Classifier) -> list[Any]:
    numbers = [
        value
        for module in model.modules()
        for value in vars(module).values()
        if isinstance(value, int | float)
    ]
    _, keys, *place = np.random.get_state()
    return [numbers, random.getstate(), np.asarray(keys).tobytes(), place, torch.get_rng_state().tolist()]
