"""A trained run as one ONNX file, input step included, which is kept only if it agrees with torch."""

import json
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from suite.errors import RunFailed, describe_crash
from suite.files import DEFAULT_RESULTS, atomic_file, check_writable
from suite.measure.cost import example_inputs
from suite.store import Location, RunReference, Store
from suite.trained import restore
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
        proto = to_proto(_Served(model).eval(), inputs, OUTPUTS, any_batch=True)
        for key, value in {
            "classes": json.dumps(model.classes, ensure_ascii=False),
            **(metadata or {}),
        }.items():
            proto.metadata_props.add(key=key, value=value)
        for node in proto.graph.node:
            del node.metadata_props[:]  # stack traces, which hold the user's paths
        exported = proto.SerializeToString()
        _verify(exported, model)
    except (RunFailed, ZooError):
        raise
    except Exception as error:
        cause = describe_crash(error.__cause__ or error).splitlines()[0]
        raise RunFailed(f"The model cannot be exported to ONNX: {cause}") from error
    return exported


class _Served(nn.Module):
    def __init__(self, model: Classifier) -> None:
        super().__init__()
        self.model = model

    def forward(self, hrrp: Tensor | None = None, points: Tensor | None = None) -> tuple[Tensor, Tensor]:
        logits = self.model(hrrp, points)
        return logits, logits.softmax(1)


def _verify(exported: bytes, model: Classifier) -> None:
    session = open_session(exported)
    # Neither in the unit range nor of the traced batch size, so that both are put to the test.
    inputs = {key: 40 * values**3 - 25 for key, values in example_inputs(model, _SAMPLES).items()}
    with torch.no_grad():
        expected = model(**inputs)
    parts = (slice(1), slice(1, None))
    found = [session.run(None, {k: x[part].numpy() for k, x in inputs.items()})[0] for part in parts]
    try:
        check_agreement(torch.from_numpy(np.concatenate(found)), expected, clouds=model.pc is not None)
    except ArithmeticError as error:
        raise RunFailed(f"The ONNX model was not kept: {error}.") from None
