"""Users' own files in, a dataset out, in three steps.

`formats` turns a file into named arrays, `detect` makes every guess and proposes a recipe, `load` applies it.
"""

from suite.data.importing.importer import Imported, import_dataset, import_samples
from suite.data.importing.options import ImportOptions

__all__ = ["ImportOptions", "Imported", "import_dataset", "import_samples"]
