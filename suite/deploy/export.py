"""A trained run as one ONNX file, input step included, which is kept only if it agrees with torch."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from suite.measure.cost import example_inputs
from suite.runs.store import RunReference, Store
from suite.runs.trained import restore
from suite.runtime.errors import RunFailed, describe_crash
from suite.runtime.files import DEFAULT_RESULTS, Location, atomic_file, check_writable
from zoo.errors import ZooError
from zoo.inference.agreement import check_agreement
from zoo.inference.onnx import open_session, to_proto
from zoo.model import Classifier

OUTPUTS = ("logits", "probabilities")
_SAMPLES = 16


def export(
    run: RunReference,
    out: Location | None = None,
    *,
    force: bool = False,
    results: Location = DEFAULT_RESULTS,
) -> Path:
    """Write a run's model to `out`, by default `<id>.onnx`, and return that path."""
    stored = Store(results).locate(run)
    path = Path(out or f"{stored.record.id}.onnx")
    check_writable(path, force)
    exported = to_onnx(restore(stored), {"run": stored.record.id})
    with atomic_file(path, force) as scratch:
        scratch.write_bytes(exported)
    return path


def to_onnx(model: Classifier, metadata: dict[str, str] | None = None) -> bytes:
    """`model` with a dynamic batch, checked in ONNX Runtime. Its metadata names the classes."""
    inputs = example_inputs(model.eval(), 3)
    try:
        outputs = OUTPUTS + ("novelty", "unknown") * (model.novelty is not None)
        proto = to_proto(_Served(model).eval(), inputs, outputs, any_batch=True)
        for key, value in {
            "classes": json.dumps(model.classes, ensure_ascii=False),
            **(metadata or {}),
        }.items():
            proto.metadata_props.add(key=key, value=value)
        for part in (proto.graph, *proto.functions):
            _drop_notes(part)
        exported = proto.SerializeToString()
        _verify(exported, model)
    except (RunFailed, ZooError):
        raise
    except Exception as error:
        raise RunFailed(f"The model cannot be exported to ONNX: {_cause(error, model)}") from error
    return exported


def _drop_notes(message: Any) -> None:
    """The exporter notes stack traces, which hold the user's paths, at every depth: in a loop's body too."""
    for field, value in message.ListFields():
        if field.name in ("metadata_props", "doc_string"):
            message.ClearField(field.name)
        elif field.message_type:
            for part in value if isinstance(value, Sequence) else [value]:
                _drop_notes(part)


def _cause(error: BaseException, model: Classifier) -> str:
    """Names the layer that the exporter stopped at, where it says so."""
    causes = [error]
    while causes[-1].__cause__:
        causes.append(causes[-1].__cause__)
    node = re.search(r"target=torch\.ops\.(\w+\.(\w+))", " ".join(map(str, causes)))
    if not node:
        return describe_crash(error.__cause__ or error).splitlines()[0]
    stem = re.sub(r"_|\dd$", "", node[2])
    layers = [
        f"{name} ({type(layer).__name__})"
        for name, layer in model.named_modules()
        if type(layer).__name__.lower().startswith(stem)
    ]
    fix = "a pool of a fixed kernel and stride" if "adaptive" in stem else "other operations"
    where = f", which {', '.join(layers[:3])} uses" if layers else ""
    return f"torch's exporter cannot translate {node[1]}{where}. Write that step with {fix}, and train again."


class _Served(nn.Module):
    def __init__(self, model: Classifier) -> None:
        super().__init__()
        self.model = model

    def forward(
        self, hrrp: Tensor | None = None, points: Tensor | None = None, aspect: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        if self.model.novelty is None:
            logits = self.model(hrrp, points, aspect)
            return logits, logits.softmax(1)
        features, logits = self.model.features_and_logits(hrrp=hrrp, points=points, aspect=aspect)
        novelty = self.model.novelty(features, logits)
        return logits, logits.softmax(1), novelty, novelty > self.model.novelty.threshold


def _verify(exported: bytes, model: Classifier) -> None:
    session = open_session(exported)
    # Neither in the unit range nor of the traced batch size, so that both are put to the test.
    floor = 0 if model.input.hrrp else 25  # chosen steps may take amplitudes only
    inputs = {key: 40 * values**3 - floor for key, values in example_inputs(model, _SAMPLES).items()}
    with torch.no_grad():
        expected = model(**inputs)
    parts = (slice(1), slice(1, None))
    found = [session.run(None, {k: x[part].numpy() for k, x in inputs.items()})[0] for part in parts]
    try:
        check_agreement(torch.from_numpy(np.concatenate(found)), expected, clouds=model.pc is not None)
    except ArithmeticError as error:
        raise RunFailed(f"The ONNX model was not kept: {error}.") from None
