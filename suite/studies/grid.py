"""A suite file: the options of `zoo bench` as keys, and `[[grid]]` tables that multiply out."""

import itertools
import math
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from suite.data.loading import is_registered
from suite.runs.records import SHIPPED
from suite.runs.request import OPTIONS, Request, seed_range
from suite.runtime.files import Location
from suite.studies.presets import PRESETS, presets
from zoo.errors import ZooError, require, unknown

MAX_RUNS = 100_000
_AXES = {name: option.kind for name, option in OPTIONS.items()} | {"seeds": int}
_SETTINGS = {"title": str, "device": str, "results": str, "force": bool, "optimize": bool}
_KIND_WORDS = {str: "text in quotes", int: "a whole number", float: "a number", bool: "true or false"}


@dataclass(frozen=True)
class Grid:
    """`requests` maps each run, in order, to the place in the file that asks for it."""

    title: str
    requests: dict[Request, str]
    device: str | None
    results: Path | None
    force: bool
    optimize: bool


def read_grid(suite: Location, **overrides: Any) -> Grid:
    """Read a preset or a TOML file. `overrides` that are not None replace its keys everywhere."""
    path = PRESETS / f"{suite}.toml" if suite in presets() else Path(suite).expanduser()
    if not path.is_file():
        raise (
            ZooError(f"There is no file {suite}.")
            if path.suffix
            else unknown("preset", str(suite), presets())
        )
    try:
        top = _lowered(tomllib.loads(path.read_text("utf-8-sig")), str(suite))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ZooError(f"{suite} is not valid TOML in UTF-8: {error}") from None
    tables = top.pop("grid", [{}])
    tables = [tables] if isinstance(tables, dict) else tables
    require(
        isinstance(tables, list) and tables and all(isinstance(t, dict) for t in tables),
        f"{suite}: write each grid as a [[grid]] table.",
    )
    settings = {
        key: _checked(key, top.pop(key), kind, str(suite)) for key, kind in _SETTINGS.items() if key in top
    }
    shared = _axes(top, str(suite), path.parent, others=[*_SETTINGS, "grid"])
    fixed = {key: [value] for key, value in overrides.items() if value is not None and value is not False}
    requests: dict[Request, str] = {}
    for number, table in enumerate(tables, 1):
        where = f"{suite}, grid {number}"
        axes = shared | _axes(_lowered(table, where), where, path.parent) | fixed
        seeds = seed_range(max(axes.pop("seeds", [1])))
        count = len(requests) + len(seeds) * math.prod(map(len, axes.values()))
        require(count <= MAX_RUNS, f"{where}: {count:,} runs are past the limit of {MAX_RUNS:,}.")
        for values, seed in itertools.product(itertools.product(*axes.values()), seeds):
            chosen = {key: value for key, value in zip(axes, values, strict=True) if value is not None}
            requests.setdefault(Request(**chosen, seed=seed), where)
    results = path.parent / Path(settings["results"]).expanduser() if "results" in settings else None
    return Grid(
        settings.get("title", path.stem),
        requests,
        settings.get("device"),
        results,
        settings.get("force", False),
        settings.get("optimize", False),
    )


def _lowered(table: dict[str, Any], where: str) -> dict[str, Any]:
    lowered = {key.lower(): value for key, value in table.items()}
    require(len(lowered) == len(table), f"{where}: a key is set twice, in different letter case.")
    return lowered


def _axes(
    table: dict[str, Any], where: str, folder: Path, others: list[str] | None = None
) -> dict[str, list[Any]]:
    axes = {}
    for key, given in table.items():
        require(
            key not in ("plugin", "plugins"),
            f"{where}: a suite file runs no code. Pass --plugin FILE.py instead.",
        )
        if key not in _AXES:
            raise ZooError(f"{where}: {unknown('key', key, [*_AXES, *(others or ())])}")
        require(key != "seeds" or not isinstance(given, list), f"{where}: seeds is a count, as in seeds = 3.")
        values = [
            _checked(key, value, _AXES[key], where)
            for value in (given if isinstance(given, list) else [given])
        ]
        require(values, f"{where}: the list for {key} is empty, so the grid would be.")
        unset = ("",) if key == "augment" else ("", "none")
        values = [None if str(value).lower() in unset else value for value in values]
        axes[key] = [_located(value, folder) for value in values] if key in ("data", "init") else values
    return axes


def _checked(key: str, value: Any, kind: type, where: str) -> Any:
    require(
        type(value) is kind or (type(value), kind) == (int, float) or (value == "none" and key in OPTIONS),
        f"{where}: {key} must be {_KIND_WORDS[kind]}, not {value!r}.",
    )
    return value


def _located(data: str | None, folder: Path) -> str | None:
    """A path in a suite file starts at the file's folder or, if nothing is there, at the current one."""
    if data in (None, SHIPPED) or is_registered(data) or not (path := folder / str(data)).exists():
        return data
    return str(path.absolute())
