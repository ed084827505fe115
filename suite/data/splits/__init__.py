"""Training, validation and test rows. A split depends on the data alone, never on a model or its seed."""

from suite.data.splits.narrowing import few_shot
from suite.data.splits.splitter import Split, Splitter, make_split

__all__ = ["Split", "Splitter", "few_shot", "make_split"]
