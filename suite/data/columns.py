"""The columns of a dataset by which scores can be broken down."""

from typing import Any

from numpy.typing import NDArray

from suite.data.dataset import Dataset
from zoo.errors import require


def column_of(dataset: Dataset, name: str) -> NDArray[Any]:
    """A `meta` column, or `aspect_deg`."""
    columns = ({} if dataset.aspect_deg is None else {"aspect_deg": dataset.aspect_deg}) | dataset.meta
    known = ", ".join(map(repr, columns)) or "none, as it has no `meta` and no aspects"
    require(name in columns, f"{dataset.name} has no column {name!r}. Its columns are: {known}.")
    return columns[name]
