"""Write api.md from the signatures and docstrings of the public names: python docs/api.py"""

import inspect
import re
from pathlib import Path
from typing import Any

import suite
import zoo

PAGE = Path(__file__).with_name("api.md")
METHODS = {
    "zoo.Classifier": ("forward", "forward_features", "reset_classifier", "aux_loss"),
    "suite.Dataset": ("subset",),
    "suite.Task": ("held_out", "check", "equip", "calibrate", "test"),
}


def public() -> dict[str, Any]:
    found = {
        f"{package.__name__}.{name}": getattr(package, name)
        for package in (zoo, suite)
        for name in package.__all__
    }
    return {name: each for name, each in found.items() if not inspect.ismodule(each)}


def described(name: str, thing: Any, level: str = "##") -> str:
    """Without annotations, which name inner types and differ between Python's versions."""
    words = [f"{level} `{name}`"]
    if callable(thing) and not (inspect.isclass(thing) and issubclass(thing, Exception)):
        named = [each.replace(annotation=each.empty) for each in inspect.signature(thing).parameters.values()]
        call = inspect.Signature([each for each in named if each.name not in ("self", "cls")])
        words.append(f"`{name.rpartition('.')[2]}{re.sub(r'<function (\w+) at \w+>', r'\1', str(call))}`")
    words.append(inspect.getdoc(thing) or "")
    for key in METHODS.get(name, ()):
        words.append(described(f"{name}.{key}", getattr(thing, key), "###"))
    return "\n\n".join(filter(None, words))


def page() -> str:
    start = (
        "# The Python interface\n\n`zoo` holds the models, and `suite` the benchmark. This page is made from "
        "their docstrings.\n[plugins.md](plugins.md#the-contract) describes `zoo.contracts`, `zoo.layers` "
        "and `zoo.ops`."
    )
    return "\n\n".join([start, *(described(name, thing) for name, thing in public().items())]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
