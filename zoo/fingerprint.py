"""A digest of a plugin's source, so that edited code never gets a stale result."""

import ast
import hashlib
import sys
import uuid
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from zoo.plugins import top_level


def source_files(modules: Iterable[str]) -> tuple[Path, ...]:
    """The code behind `modules`: a package whole; a lone file with the rest of its distribution or, if it
    is not installed, with the neighbours that it imports.

    It is empty if some of the code has no file, as in a notebook.
    """
    files: dict[Path, None] = {}
    for package in dict.fromkeys(map(top_level, modules)):
        if package in ("zoo", "suite", "torch", "functools"):
            continue
        folders, file = _locate(package)
        if folders:
            files |= dict.fromkeys(file for folder in folders for file in sorted(Path(folder).rglob("*.py")))
        elif file.is_file() and file.suffix == ".py":
            files |= dict.fromkeys(_installed_with(file) or _with_neighbours(file))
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


def _installed_with(file: Path) -> list[Path]:
    """The code of the distribution that installed `file`, whose other neighbours are other libraries."""
    for record in file.parent.glob("*.dist-info/RECORD"):
        listing = record.read_text("utf-8")
        if f"\n{file.name}," in f"\n{listing}":
            names = sorted(line.partition(",")[0] for line in listing.splitlines())
            return [file, *(file.parent / name for name in names if name.endswith(".py"))]
    return []


def _with_neighbours(first: Path) -> list[Path]:
    folder, found = first.parent, [first]
    for file in found:  # which grows on the way
        for package in sorted(_imported_by(file) - {"zoo", "suite", "torch"}):
            neighbours = [*folder.glob(f"{package}.py"), *sorted((folder / package).rglob("*.py"))]
            found += [neighbour for neighbour in neighbours if neighbour not in found]
    return found


def _imported_by(file: Path) -> set[str]:
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except SyntaxError:  # it cannot have been imported, so neither can what it names
        return set()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [
        node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module and not node.level
    ]
    return {name.partition(".")[0] for name in names}
