"""CUDA graphs: the kernels of a call are recorded once, and then launched all together."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import torch


@contextmanager
def on_stream(stream: "torch.cuda.Stream") -> Iterator[None]:
    """Run the block on `stream`, after all work before it and ahead of all work after it."""
    current = torch.cuda.current_stream(stream.device)
    stream.wait_stream(current)
    try:
        with torch.cuda.stream(stream):
            yield
    finally:
        current.wait_stream(stream)


@contextmanager
def never_waiting() -> Iterator[None]:
    """Raise where the block waits for the GPU. Inside a capture, that would spoil the stream instead."""
    before = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Synchronization debug mode")
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode(before)


def capture[Result](
    call: Callable[[], Result], stream: "torch.cuda.Stream"
) -> tuple[Callable[[], None], Result]:
    """A function that repeats the kernels of `call`, and the tensors that it will fill. Nothing runs yet.

    `call` must have run before, so that libraries have their handles and kernels.
    """
    graph, pool = torch.cuda.CUDAGraph(), torch.cuda.graph_pool_handle()
    # Torch frees cuBLAS's workspaces at will, so a graph gets its own, as those of `torch.compile` do.
    torch._C._cuda_clearCublasWorkspaces()
    try:
        # Other threads, such as a progress bar's or a sweep's, must stay free to use the GPU.
        with on_stream(stream), torch.cuda.graph(graph, pool, stream, capture_error_mode="thread_local"):
            result = call()
    except BaseException:
        graph.reset()
        _leave_capture(pool, stream)
        raise
    finally:
        torch._C._cuda_clearCublasWorkspaces()
    return graph.replay, result


def _leave_capture(pool: Any, stream: "torch.cuda.Stream") -> None:
    """When CUDA refuses a capture, torch's allocator and random generator go on as if inside it."""
    with suppress(RuntimeError):  # the allocator has left it already
        torch._C._cuda_endAllocateToPool(stream.device.index, pool)
        torch._C._cuda_releasePool(stream.device.index, pool)
    with torch.cuda.graph(torch.cuda.CUDAGraph(), stream=stream, capture_error_mode="thread_local"):
        torch.zeros(1, device=stream.device)  # only the end of a sound capture frees the generator
