"""A model as an ONNX graph, in its ops' plain forms, and ONNX Runtime to run it on a CPU."""

import logging
import os
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor, nn

from zoo import ops
from zoo.errors import require

# ONNX Runtime reports each model's names and hashes to its maker, unless this is set before it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def to_proto(
    model: nn.Module,
    example: dict[str, Tensor],
    outputs: Sequence[str] = ("logits",),
    any_batch: bool = False,
) -> Any:
    missing = [name for name in ("onnx", "onnxscript", "onnxruntime") if not find_spec(name)]
    require(not missing, f"Export needs {', '.join(missing)}. In the checkout, run: pip install '.[onnx]'")
    batch, level = torch.export.Dim("batch"), logging.root.manager.disable
    logging.disable(logging.ERROR)  # the exporter reports on its own internals
    try:
        with warnings.catch_warnings(), ops.plain(), torch.no_grad():
            # Remarks that two inputs share their batch, and that recurrent layers cache their weights.
            warnings.filterwarnings("ignore", r"# The axis name: batch|The tensor attributes .*_flat_weights")
            program = torch.onnx.export(
                model,
                kwargs=example,
                input_names=list(example),
                output_names=outputs,
                dynamic_shapes={key: {0: batch} for key in example} if any_batch else None,
                dynamo=True,
                verbose=False,
            )
    finally:
        logging.disable(level)
    assert program is not None
    return program.model_proto


def open_session(exported: bytes) -> Any:
    """On as many threads as torch has. They sleep between calls, or they would fight torch's."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 3
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(exported, options, providers=["CPUExecutionProvider"])
