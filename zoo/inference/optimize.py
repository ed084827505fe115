"""Tries each method, and keeps the fastest that gives the model's own logits."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial

import torch
from torch import Tensor

from zoo.errors import first_line, require, unknown
from zoo.inference.agreement import check_agreement
from zoo.inference.copying import copy_of
from zoo.inference.methods import DEFAULTS, METHODS, Inputs, Runner
from zoo.model import Classifier
from zoo.timing import medians_in_turns

EAGER = "eager"
_PROBES = 12  # samples, at least
_CLEAR_GAIN = 0.95  # a smaller one may be noise
_ROUNDS, _SECONDS_A_TURN = 5, 0.04


class Optimized:
    """Called as its model is. `method` names what runs, and `report` says how each method fared."""

    def __init__(
        self, model: Classifier, example: Inputs, method: str, runner: Runner, report: dict[str, str]
    ) -> None:
        self.method, self.report, self.classes = method, report, model.classes
        self._model, self._runner, self._signature = model, runner, _signature(example)
        # Asked once, since a whole pass may take only a few times as long as the asking.
        self._takes = list(model.inputs_from(dict.fromkeys(("hrrp", "points", "aspect"), True)))

    def __call__(
        self, hrrp: Tensor | None = None, points: Tensor | None = None, aspect: Tensor | None = None
    ) -> Tensor:
        offered = {"hrrp": hrrp, "points": points, "aspect": aspect}
        inputs = {key: x for key in self._takes if (x := offered[key]) is not None}
        with torch.set_grad_enabled(False):
            return (self._runner if _signature(inputs) == self._signature else self._model)(**inputs)

    def __repr__(self) -> str:
        return f"Optimized(method={self.method!r}, report={self.report})"


@torch.inference_mode(False)  # it would hide what torch's composite operations do
def optimize(
    model: Classifier,
    hrrp: Tensor | None = None,
    points: Tensor | None = None,
    aspect: Tensor | None = None,
    *,
    methods: Sequence[str] | None = None,
) -> Optimized:
    """The fastest verified inference for inputs with the shapes, types and device of `hrrp` and `points`.

    It holds a copy of `model` as it is now, in evaluation mode, and runs other inputs through that.
    """
    require(
        isinstance(model, Classifier), "optimize takes a model from zoo.create_model or suite.load_model."
    )
    methods = [methods] if isinstance(methods, str) else methods
    for name in methods or ():
        if name not in METHODS:
            raise unknown("method", name, METHODS)
    model = copy_of(model).eval().requires_grad_(False)
    given = model.inputs_from({"hrrp": hrrp, "points": points, "aspect": aspect})
    example = {key: x.detach() for key, x in given.items()}
    with torch.no_grad():
        device = model(**example).device  # a wrong example gets the model's own message
        with torch.cuda.device(device) if device.type == "cuda" else nullcontext():
            runners, report = _verified(
                model, example, DEFAULTS.get(device.type, ()) if methods is None else methods
            )
            calls = {name: partial(runner, **example) for name, runner in runners.items()}
            times = medians_in_turns(calls, device, _ROUNDS, seconds=_SECONDS_A_TURN)
    method = min(times, key=lambda name: times[name] * (_CLEAR_GAIN if name == EAGER else 1))
    report = {name: f"{ms:.3g} ms" for name, ms in times.items()} | report
    return Optimized(model, example, method, runners[method], report)


def _verified(
    model: Classifier, example: Inputs, methods: Sequence[str]
) -> tuple[dict[str, Runner], dict[str, str]]:
    """The methods that work, and what went wrong with the others."""
    probes = _probes(example)
    expected = torch.cat([model(**probe) for probe in probes])
    runners: dict[str, Runner] = {EAGER: model}
    failures = {}
    for name in methods:
        try:
            runner = METHODS[name](model, example)
            check_agreement(torch.cat([runner(**probe) for probe in probes]), expected, "points" in example)
            runners[name] = runner
        except Exception as error:  # tracers, compilers and drivers each fail in their own way
            failures[name] = f"not used: {first_line(error)}"
    return runners, failures


def _probes(example: Inputs) -> list[Inputs]:
    """Inputs that no method has seen: the example under ever more noise."""
    random, batch = torch.Generator().manual_seed(0), len(next(iter(example.values())))
    count = max(2, -(-_PROBES // batch))

    def disturbed(x: Tensor, strength: float) -> Tensor:
        size = float((x - x[:, :1] if x.shape[1:2] > (1,) else x).abs().max()) or 1.0
        noise = torch.randn(x.shape, generator=random, device="cpu") * (strength * size)
        return (x + noise.to(x.device)).to(x.dtype)

    return [
        {key: disturbed(x, 100 ** ((n + 1) / count - 1)) for key, x in example.items()} for n in range(count)
    ]


def _signature(inputs: Inputs) -> list[tuple]:
    return [(key, x.shape, x.dtype, x.device) for key, x in inputs.items()]
