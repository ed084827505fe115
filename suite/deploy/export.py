"""A trained run as one ONNX file, input step included, which is kept only if it agrees with torch."""

import json
import logging
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from suite.errors import RunFailed, describe_crash
from suite.files import DEFAULT_RESULTS, atomic_file, check_writable
from suite.measure.cost import example_inputs
from suite.store import Location, RunReference, Store
from suite.trained import restore
from zoo import ops
from zoo.errors import require
from zoo.model import Classifier

OUTPUTS = ("logits", "probabilities")
_TOLERANCE = 1e-3  # on logits, as a share of the largest or of 1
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
    missing = [name for name in ("onnx", "onnxscript", "onnxruntime") if not find_spec(name)]
    require(not missing, f"Export needs {', '.join(missing)}. In the checkout, run: pip install '.[onnx]'")
    import onnx

    inputs = example_inputs(model.eval(), 3)
    try:
        proto = _convert(_Served(model, list(inputs)).eval(), inputs)
        onnx.helper.set_model_props(
            proto, {"classes": json.dumps(model.classes, ensure_ascii=False), **(metadata or {})}
        )
        for node in proto.graph.node:
            del node.metadata_props[:]  # stack traces, which hold the user's paths
        exported = proto.SerializeToString()
        _verify(exported, model)
    except RunFailed:
        raise
    except Exception as error:
        cause = describe_crash(error.__cause__ or error).splitlines()[0]
        raise RunFailed(f"The model cannot be exported to ONNX: {cause}") from error
    return exported


class _Served(nn.Module):
    def __init__(self, model: Classifier, names: list[str]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.model(**dict(zip(self.names, inputs, strict=True)))
        return logits, logits.softmax(1)


def _convert(served: _Served, inputs: dict[str, Tensor]) -> Any:
    batch = torch.export.Dim("batch")
    level = logging.root.manager.disable
    logging.disable(logging.ERROR)  # the exporter reports on its own internals
    try:
        with warnings.catch_warnings(), ops.plain(), torch.no_grad():
            warnings.simplefilter("ignore")
            program = torch.onnx.export(
                served,
                tuple(inputs.values()),
                input_names=list(inputs),
                output_names=OUTPUTS,
                dynamic_shapes=(tuple({0: batch} for _ in inputs),),
                dynamo=True,
                verbose=False,
            )
    finally:
        logging.disable(level)
    assert program is not None
    return program.model_proto


def _verify(exported: bytes, model: Classifier) -> None:
    import onnxruntime

    session = onnxruntime.InferenceSession(exported, providers=["CPUExecutionProvider"])
    # Neither in the unit range nor of the traced batch size, so that both are put to the test.
    inputs = {key: 40 * values**3 - 25 for key, values in example_inputs(model, _SAMPLES).items()}
    with torch.no_grad():
        expected = model(**inputs).numpy()
    parts = (slice(1), slice(1, None))
    found = np.concatenate(
        [session.run(None, {k: x[part].numpy() for k, x in inputs.items()})[0] for part in parts]
    )
    errors = np.abs(found - expected).max(1) / max(1, np.abs(expected).max())
    # Rounding can swap two neighbours that are nearly tied, which moves an odd cloud a little further.
    strays = 0 if model.pc is None else _SAMPLES // 4
    if not (np.sort(errors)[-1 - strays] <= _TOLERANCE and errors.max() <= 20 * _TOLERANCE):
        raise RunFailed(
            f"The ONNX model's logits differ from torch's by up to {errors.max():.2g}, so it was not kept."
        )
