"""The columns of a pickled pandas table, read without running what the pickle names.

NumPy's own functions rebuild the arrays, and they trust their arguments: check the file's hash first.
"""

import io
import pickle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.errors import require

# NumPy's two rebuilders are private, so they are taken from what it would pickle itself.
_ALLOWED = {
    "builtins.slice": slice,
    "numpy.dtype": np.dtype,
    "numpy.ndarray": np.ndarray,
    "numpy.core.multiarray._reconstruct": np.empty(1).__reduce__()[0],
    "numpy.core.numeric._frombuffer": np.empty(1).__reduce_ex__(5)[0],
}


class _StandIn:
    """Takes the place of every class and function of pandas, and only keeps what it is given."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "pandas":
            return _StandIn
        wanted = f"{module}.{name}".replace("numpy._core.", "numpy.core.")
        require(wanted in _ALLOWED, f"The pickle asks for {module}.{name}, which is no part of a table.")
        return _ALLOWED[wanted]


def read_columns(content: bytes) -> dict[str, NDArray[Any]]:
    blocks, (heading, _) = _ArraysOnly(io.BytesIO(content)).load().state["_mgr"].arguments
    names = heading.arguments[1]["data"]
    return {
        name: column
        for values, places, _ in (block.arguments for block in blocks)
        for name, column in zip(names[places], values, strict=True)
    }
