"""Torch lets cuDNN round float32 to TF32's 10 bits by default, in convolutions and recurrent layers only."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch


@contextmanager
def true_float32() -> Iterator[None]:
    """Have every layer compute in float32 inside the block, whatever the caller has allowed.

    Torch has a tree of new settings and two old ones. Libraries read both, which raises unless they agree.
    """
    backends: Any = torch.backends
    cudnn = backends.cudnn
    leaves = (backends.cuda.matmul, backends.mkldnn.matmul, cudnn.conv, cudnn.rnn)
    with ExitStack() as undo:
        # Parents first, since a setting that is "none" reads as its parent does.
        for setting in (backends, cudnn, *leaves):
            undo.callback(setattr, setting, "fp32_precision", setting.fp32_precision)
            setting.fp32_precision = "none"
        undo.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        undo.callback(setattr, cudnn, "allow_tf32", _old_cudnn_setting())
        torch.set_float32_matmul_precision("highest")
        cudnn.allow_tf32 = False
        yield


def _old_cudnn_setting() -> bool:
    try:
        return bool(torch.backends.cudnn.allow_tf32)
    except RuntimeError:  # it disagrees with the new ones, which have just been cleared
        return True
