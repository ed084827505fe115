"""Random streams that depend on a run's seed alone."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from suite.runtime.device import PROCESS


@contextmanager
def seeded(*seed: int) -> Iterator[None]:
    """Seed torch, NumPy and `random` inside the block, and give the caller's streams back after it."""
    number = int(np.random.SeedSequence(seed).generate_state(1)[0])
    # Not `torch.manual_seed`, which also seeds GPUs whose state cannot be saved: others, and any not started.
    gpus = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    with PROCESS, torch.random.fork_rng(gpus):
        numpy_state, python_state = np.random.get_state(), random.getstate()
        for generator in (torch.default_generator, *(torch.cuda.default_generators[gpu] for gpu in gpus)):
            generator.manual_seed(number)
        np.random.seed(number)
        random.seed(number)
        try:
            yield
        finally:
            np.random.set_state(numpy_state)
            random.setstate(python_state)
