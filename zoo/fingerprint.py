"""A digest of a plugin's source, so that edited code never gets a stale result."""

import ast
import hashlib
import sys
import uuid
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path


def source_files(modules: Iterable[str]) -> tuple[Path, ...]:
    """The code behind `modules`: a package whole, a lone file with the neighbours that it imports.

    It is empty if some of the code has no file, as in a notebook.
    """
    files: dict[Path, None] = {}
    for package in dict.fromkeys(name.partition(".")[0] for name in modules):
        if package in ("zoo", "suite", "torch", "functools"):
            continue
        folders, file = _locate(package)
        if folders:
            files |= dict.fromkeys(file for folder in folders for file in sorted(Path(folder).rglob("*.py")))
        elif file.is_file() and file.suffix == ".py":
            _add_with_neighbours(file, file.parent, files)
        else:
            return ()
    return tuple(files)


def digest(files: tuple[Path, ...]) -> str:
    """A hash of the files' text. Code with no file gets one that matches no other."""
    text = (
        b"\0".join(file.read_bytes().replace(b"\r\n", b"\n") for file in files)
        if files
        else uuid.uuid4().bytes
    )
    return hashlib.sha256(text).hexdigest()[:16]


def _locate(package: str) -> tuple[Iterable[str], Path]:
    """A top-level module's folders, if it is a package, and its file, without importing it."""
    if module := sys.modules.get(package):
        return getattr(module, "__path__", ()), Path(getattr(module, "__file__", None) or "")
    spec = find_spec(package)
    return (spec.submodule_search_locations or (), Path(spec.origin or "")) if spec else ((), Path())


def _add_with_neighbours(file: Path, folder: Path, files: dict[Path, None]) -> None:
    if file in files:
        return
    files[file] = None
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError:  # it cannot have been imported, so neither can what it names
        return
    for node in ast.walk(tree):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        names += [node.module] if isinstance(node, ast.ImportFrom) and node.module else []
        for package in sorted({name.partition(".")[0] for name in names} - {"zoo", "suite", "torch"}):
            for neighbour in [*folder.glob(f"{package}.py"), *sorted((folder / package).rglob("*.py"))]:
                _add_with_neighbours(neighbour, folder, files)
