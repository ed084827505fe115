"""Users' own files in, a dataset out. `formats` reads files; the rest recognises their layout."""

from suite.data.importing.importer import Imported, import_dataset, import_samples
from suite.data.importing.options import ImportOptions

__all__ = ["ImportOptions", "Imported", "import_dataset", "import_samples"]
