"""Finds plugins, loads them, and knows who registered what."""

import hashlib
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import entry_points
from os import PathLike
from pathlib import Path

from zoo.errors import ZooError, require

ENTRY_POINT_GROUP = "zoo.plugins"


@dataclass(frozen=True)
class Owner:
    """Who registered a name: `name` is for people, `module` is where its code starts."""

    name: str
    module: str


BUILT_IN = Owner("hrrp-zoo", "zoo")
broken: dict[str, str] = {}  # installed plugins that failed to load, with the reason
_loading: list[Owner] = []


def owner_of(module: str) -> Owner:
    """The owner of whatever `module` registers now."""
    if module.partition(".")[0] in ("zoo", "suite"):
        return BUILT_IN
    return _loading[-1] if _loading else Owner(module, module)


_discovered = False


def discover() -> None:
    """Load every installed plugin, once. One that fails is noted in `broken` and stops nothing."""
    global _discovered
    if _discovered:
        return
    _discovered = True
    for point in entry_points(group=ENTRY_POINT_GROUP):
        owner = Owner(f"{point.dist.name} {point.dist.version}" if point.dist else point.name, point.module)
        try:
            with _registering_as(owner):
                point.load()
        except (Exception, SystemExit) as error:
            broken[owner.name] = f"{type(error).__name__}: {error}"


def load_plugin(file: str | PathLike[str]) -> None:
    """Run a Python file that registers things, once, with no packaging."""
    path = Path(file).resolve()
    require(path.is_file() and path.suffix == ".py", f"The plugin {file} is not a .py file that exists.")
    module_name = f"zoo_plugin_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    if module_name in sys.modules:
        return
    discover()  # so that a clash is blamed on the file
    spec = importlib.util.spec_from_file_location(module_name, path)
    assert spec is not None
    module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # so that it can import its neighbours, as a script can
    try:
        with _registering_as(Owner(path.name, module_name)):
            # Compiled afresh: cached bytecode misses a same-size edit made within a second.
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[module_name]
        raise ZooError(f"The plugin {file} failed to load: {type(error).__name__}: {error}") from error


@contextmanager
def _registering_as(owner: Owner) -> Iterator[None]:
    _loading.append(owner)
    try:
        yield
    finally:
        _loading.pop()
