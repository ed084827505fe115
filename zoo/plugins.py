"""Finds plugins, loads them, and knows who registered what."""

import hashlib
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from importlib.metadata import entry_points
from importlib.util import spec_from_file_location
from os import PathLike
from pathlib import Path
from types import ModuleType

from zoo import jit_script
from zoo.errors import ZooError, require

ENTRY_POINT_GROUP = "zoo.plugins"
_FILE_MODULE = "zoo.plugin_"


@dataclass(frozen=True)
class Owner:
    """Who registered a name: `name` is for people, `module` is where its code starts."""

    name: str
    module: str


BUILT_IN = Owner("hrrp-zoo", "zoo")
broken: dict[str, str] = {}  # installed plugins that failed to load, with the reason
_loading: list[Owner] = []


def top_level(module: str) -> str:
    """The package that `module` belongs to. A plugin file belongs to none."""
    return module if module.startswith(_FILE_MODULE) else module.partition(".")[0]


def owner_of(module: str) -> Owner:
    """The owner of whatever `module` registers now."""
    if top_level(module) in ("zoo", "suite"):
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
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # so that it can import its neighbours, as a script can
    try:
        importlib.import_module(_module_name(path))
    except (Exception, SystemExit) as error:
        raise ZooError(f"The plugin {file} failed to load: {type(error).__name__}: {error}") from error


def _module_name(path: Path) -> str:
    return _FILE_MODULE + hashlib.sha256(bytes(path)).hexdigest()[:12]


class _PluginFiles(Loader):
    """Imports a plugin file as a module of `zoo`. A process that the plugin starts gets only `sys.path` and
    that name, and importing `zoo` on the way gives it this finder."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        folders = reversed(sys.path) if name.startswith(_FILE_MODULE) else ()
        files = (file for folder in folders for file in Path(folder).glob("*.py"))
        file = next((file for file in files if _module_name(file) == name), None)
        return spec_from_file_location(name, file, loader=self) if file else None

    def exec_module(self, module: ModuleType) -> None:
        discover()  # so that a clash is blamed on the file
        path = Path(str(module.__file__))
        with _registering_as(Owner(path.name, module.__name__)):
            # Compiled afresh: cached bytecode misses a same-size edit made within a second.
            exec(compile(path.read_bytes(), path, "exec"), vars(module))


sys.meta_path.append(_PluginFiles())


@contextmanager
def _registering_as(owner: Owner) -> Iterator[None]:
    _loading.append(owner)
    try:
        with jit_script.supplied():
            yield
    finally:
        _loading.pop()
