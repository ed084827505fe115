"""Supplies `torch.jit.script`, which torch 2.16 has removed, while code that still calls it is imported.

That is fvcore, torch-geometric and plugins. Scripting only made code quicker, so the stand-in returns its
argument. tests/zoo/test_jit_script.py fails once the two libraries no longer need this file.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

LIBRARIES = ("fvcore.nn", "torch_geometric")
_imports: list[None] = []  # one item for each that is under way


@contextmanager
def supplied() -> Iterator[None]:
    """The name exists inside the block, even if it is the block that first imports torch."""
    _imports.append(None)
    _update()
    try:
        yield
    finally:
        _imports.pop()
        _update()


def _unscripted(function: Any, *_: Any, **__: Any) -> Any:
    return function


def _update() -> None:
    names = vars(sys.modules["torch.jit"]) if "torch.jit" in sys.modules else {}
    if _imports:
        names.setdefault("script", _unscripted)
    elif names.get("script") is _unscripted:
        del names["script"]


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        if self.name in LIBRARIES:
            with supplied():
                super().exec_module(module)
        else:
            super().exec_module(module)
            _update()


class _Finder:
    """Sees the libraries being imported wherever that is: in a constructor, or in a sweep's worker."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        wanted = name in LIBRARIES or (name == "torch" and _imports)
        spec = PathFinder.find_spec(name, path) if wanted else None
        if spec is None or not isinstance(spec.loader, SourceFileLoader):
            return None
        spec.loader = _Loader(name, spec.loader.path)
        return spec


sys.meta_path.insert(0, _Finder())
