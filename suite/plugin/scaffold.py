"""Writes a plugin package that installs, passes its check, and has a test."""

import re
import tempfile
from pathlib import Path
from string import Template

from zoo.errors import require, unknown
from zoo.registry import KINDS, names

_TEMPLATES = Path(__file__).parent / "templates"


def new_plugin(name: str, kind: str, parent: Path = Path()) -> Path:
    """Write the package into `parent`/`name`, which must not exist, and return that folder."""
    if kind not in KINDS:
        raise unknown("kind", kind, KINDS)
    require(
        re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name),
        f"'{name}' cannot name a package: use letters, digits and hyphens, as in my-net.",
    )
    require(name not in names(kind), f"The {KINDS[kind]} '{name}' exists already. Choose another name.")
    folder, words = parent / name, re.split("[-_]", name)
    require(not folder.exists(), f"{folder} exists. Choose another name, or move it.")
    module = "_".join(["zoo", *words]).lower()  # the prefix keeps it from shadowing another package
    camel = "".join(word.capitalize() for word in words) + {
        "hrrp": "Encoder",
        "pc": "Encoder",
        "fuse": "Fuser",
    }.get(kind, "" if kind in ("data", "protocol") else kind.capitalize())
    fields = {"name": name, "kind": kind, "module": module, "Class": camel}
    files = {
        "pyproject.toml": "pyproject",
        f"{module}.py": kind,
        f"test_{module}.py": "test",
        "README.md": "readme",
    }
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=parent) as scratch:
        draft = Path(scratch) / name
        draft.mkdir()
        for file, template in files.items():
            text = Template((_TEMPLATES / f"{template}.txt").read_text("utf-8")).substitute(fields)
            (draft / file).write_text(text, "utf-8")
        draft.rename(folder)
    return folder
