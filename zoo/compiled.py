"""Numba's compiler, with a cache that cannot go stale and need not be writable.

Numba's own notices a change in a function's file, but not in the helpers that it calls from other files.
"""

import hashlib
import inspect
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from platformdirs import user_cache_path

_config: Any = numba.config


def njit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit`, cached for as long as no source file beside the function changes."""

    def compile_lazily(function: Callable[..., Any]) -> Any:
        folder, usual = _cache_for(Path(inspect.getfile(function)).parent), _config.CACHE_DIR
        _config.CACHE_DIR = str(folder or usual)  # Numba reads it once, as it wraps the function
        try:
            return numba.njit(cache=folder is not None, **options)(function)
        finally:
            _config.CACHE_DIR = usual

    return compile_lazily


@cache
def _cache_for(sources: Path) -> Path | None:
    digest = hashlib.sha256(b"\0".join(file.read_bytes() for file in sorted(sources.glob("*.py"))))
    for root in filter(None, (_config.CACHE_DIR, sources / "__pycache__", user_cache_path("hrrp-zoo"))):
        folder = Path(root) / f"numba-{digest.hexdigest()[:16]}"
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return None
