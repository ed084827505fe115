"""Each method makes, from a model and an example, a function for inputs just like the example."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from zoo.inference.folding import fold_norms
from zoo.inference.fused.layout import channels_last
from zoo.inference.onnx import open_session, to_proto
from zoo.inference.tape import Tape, record
from zoo.ops.cuda import graphs
from zoo.ops.dispatch import declining, use_numba

Inputs = dict[str, Tensor]
Runner = Callable[..., Tensor]
_VALUES_A_PIECE = {"points": 3 * 2**11}


def replay(model: nn.Module, example: Inputs) -> Runner:
    return _replayed(fold_norms(record(model, example)))


def fused(model: nn.Module, example: Inputs) -> Runner:
    if not all(use_numba("fused", x.new_ones(1, dtype=torch.float32)) for x in example.values()):
        raise ValueError("it needs the CPU's tuned kernels")
    from zoo.inference.fused.program import REPLACED_KERNELS, fuse  # imports Numba

    with declining(REPLACED_KERNELS):
        return _replayed(fuse(fold_norms(record(model, example, channels_last))))


def _replayed(tape: Tape) -> Runner:
    calls = [step.bind() for step in tape.steps]

    def run() -> None:
        for call in calls:
            call()

    return _on_fixed_tensors(tape.inputs, run, tape.output)


def in_pieces(model: nn.Module, example: Inputs) -> Runner:
    """A large batch a few samples at a time, so that their tensors stay in a CPU's cache."""
    size = max(1, min(_VALUES_A_PIECE.get(key, 2**15) // x[0].numel() for key, x in example.items()))
    if all(len(x) <= size for x in example.values()):
        raise ValueError("the batch is small already")

    def runner(**inputs: Tensor) -> Tensor:
        pieces = zip(*(x.split(size) for x in inputs.values()), strict=True)
        return torch.cat([model(**dict(zip(inputs, piece, strict=True))) for piece in pieces])

    return runner


def onnxruntime(model: nn.Module, example: Inputs) -> Runner:
    session = open_session(to_proto(model, example).SerializeToString())
    return lambda **inputs: torch.from_numpy(
        session.run(None, {key: x.detach().numpy() for key, x in inputs.items()})[0]
    )


def inductor(model: nn.Module, example: Inputs) -> Runner:
    def forward(inputs: Inputs) -> Tensor:
        return model(**inputs)

    # A code object of its own: torch stops compiling one after a few models.
    forward.__code__ = forward.__code__.replace(co_name=f"forward_{id(forward)}")
    compiled = torch.compile(forward, dynamic=False, fullgraph=True, options={"freezing": True})
    compiled(example)
    if _device(example).type == "cuda":
        return cuda_graph(lambda **inputs: compiled(inputs), example)
    return lambda **inputs: compiled({key: x.contiguous() for key, x in inputs.items()})


def cuda_graph(model: Runner, example: Inputs) -> Runner:
    inputs = {key: x.clone() for key, x in example.items()}
    call, stream = partial(model, **inputs), torch.cuda.Stream(_device(inputs))
    with graphs.on_stream(stream):
        call()
        with graphs.never_waiting():
            call()
    launch, output = graphs.capture(call, stream)
    return _on_fixed_tensors(inputs, launch, output, keep=call)


def _on_fixed_tensors(fixed: Inputs, run: Callable[[], None], output: Tensor, keep: Any = None) -> Runner:
    """`keep` holds memory that `run` uses by its address alone."""
    lock, last = threading.Lock(), torch.cuda.current_stream(output.device) if output.is_cuda else None

    def runner(_keep: Any = keep, /, **inputs: Tensor) -> Tensor:
        nonlocal last
        with lock:
            if last is not None and (stream := torch.cuda.current_stream(last.device_index)) != last:
                stream.wait_stream(last)  # where the call before may still be using the fixed tensors
                last = stream
            for key, x in inputs.items():
                fixed[key].copy_(x)
            run()
            return output.clone()

    return runner


def _device(inputs: Inputs) -> torch.device:
    return next(iter(inputs.values())).device


METHODS: dict[str, Callable[[Any, Inputs], Runner]] = {
    "fused": fused,
    "replay": replay,
    "in-pieces": in_pieces,
    "onnxruntime": onnxruntime,
    "inductor": inductor,
    "cuda-graph": cuda_graph,
}
DEFAULTS = {
    "cpu": ("fused", "replay", "in-pieces", "onnxruntime"),
    "cuda": ("cuda-graph", "inductor"),
}
