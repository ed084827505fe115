"""Names to lazy factories. Built-ins and plugins register through the same call."""

import importlib
import re
import sys
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from zoo import jit_script, plugins
from zoo.errors import ZooError, require, unknown
from zoo.fingerprint import digest, source_files

KINDS = {
    "hrrp": "HRRP encoder",
    "pc": "point encoder",
    "fuse": "fuser",
    "data": "dataset",
    "protocol": "protocol",
    "split": "split",
    "task": "task",
    "input": "input step",
    "temporal": "temporal head",
    "aspect": "aspect module",
    "loss": "loss function",
}


@dataclass(frozen=True)
class Entry:
    """One registered name. `target` is a factory, or "module:attribute" to import on first use."""

    kind: str
    name: str
    target: Callable[..., Any] | str
    owner: plugins.Owner
    summary: str = ""
    paper: str = ""
    approximate: bool = False
    revision: int = 1
    space: str = ""
    files: tuple[Path, ...] = ()  # a plugin's code
    source: str = ""  # its digest
    rivals: list[plugins.Owner] = field(default_factory=list, compare=False)

    def __str__(self) -> str:
        return f"{KINDS[self.kind]} '{self.name}'"

    @property
    def clash(self) -> str:
        """Why this name is ambiguous, or "" when it has one owner."""
        if not self.rivals:
            return ""
        owners = " and ".join(owner.name for owner in [self.owner, *self.rivals])
        return f"The {self} is registered by both {owners}. Rename one, or remove its plugin."

    def load(self) -> Callable[..., Any]:
        """The factory, imported if need be."""
        if not isinstance(self.target, str):
            return self.target
        module, _, attribute = self.target.partition(":")
        try:
            with nullcontext() if self.owner == plugins.BUILT_IN else jit_script.supplied():
                return getattr(importlib.import_module(module), attribute)
        except Exception as error:
            raise ZooError(f"The {self} of {self.owner.name} cannot be loaded: {error!r}") from error


_entries: dict[str, dict[str, Entry]] = {kind: {} for kind in KINDS}


def register[Factory: Callable[..., Any]](
    kind: str,
    name: str,
    target: Callable[..., Any] | str | None = None,
    *,
    summary: str = "",
    paper: str = "",
    approximate: bool = False,
    revision: int = 1,
    space: str = "",
) -> Callable[[Factory], Factory]:
    """Register a factory: as a decorator, or lazily with `target="module:attribute"`.

    `approximate` marks a model built from a description alone. `revision` is part of a run's id: a
    built-in raises it when its results change, while a plugin's source is hashed instead. `space` holds the
    options that tuning tries, as in "width=16+32+64,dropout=0..0.5".
    """
    table = _table(kind)
    require(
        re.fullmatch(r"\w[\w.+-]*", name),
        f"Cannot register '{name}': a name holds letters, digits and _ . + - only.",
    )
    caller = sys._getframe(1).f_globals.get("__name__", "__main__")
    owner = plugins.owner_of(caller)

    def add(factory: Any) -> Any:
        first = table.get(name)
        # A notebook cell that runs again defines its class again, which is no clash.
        if first and (first.owner.name, _label(first.target)) != (owner.name, _label(factory)):
            first.rivals.append(owner)
            raise ZooError(first.clash)
        described = "" if isinstance(factory, str) else (factory.__doc__ or "").strip().partition("\n")[0]
        entry = Entry(kind, name, factory, owner, summary or described, paper, approximate, revision, space)
        if owner != plugins.BUILT_IN:  # hashed now, since the files may be edited once they are loaded
            files = source_files([owner.module, caller, *_home(factory)])
            entry = replace(entry, files=files, source=digest(files))
        table[name] = entry
        return factory

    if target is not None:
        add(target)
    return add


def entries(kind: str) -> list[Entry]:
    """Every entry of a kind, installed plugins included, by name."""
    plugins.discover()
    return [entry for _, entry in sorted(_table(kind).items())]


def names(kind: str) -> list[str]:
    """The registered names of one of `KINDS`. Those that concern data and training come with `suite`."""
    return [entry.name for entry in entries(kind)]


def lookup(kind: str, name: str) -> Entry:
    """The entry of a name, or an error that offers what was probably meant."""
    plugins.discover()
    table = _table(kind)
    if name not in table:
        message = str(unknown(KINDS[kind], name, table))
        message += "".join(f" '{name}' is of kind {other}." for other in KINDS if name in _entries[other])
        message += "".join(f" Plugin {who} failed to load: {why}" for who, why in plugins.broken.items())
        raise ZooError(message)
    require(not table[name].rivals, table[name].clash)
    return table[name]


def _table(kind: str) -> dict[str, Entry]:
    if kind not in _entries:
        raise unknown("kind", kind, KINDS)
    return _entries[kind]


def _label(target: Callable[..., Any] | str) -> str:
    return target if isinstance(target, str) else getattr(target, "__qualname__", repr(target))


def _home(target: Callable[..., Any] | str) -> list[str]:
    module = target.partition(":")[0] if isinstance(target, str) else getattr(target, "__module__", None)
    return [module] if module else []
