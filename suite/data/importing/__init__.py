"""Users' own files in, a dataset out, in three steps.

`formats` turns a file into named arrays, `detect` makes every guess and proposes a recipe, `load` applies it.
"""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from suite.data.dataset import Dataset
from suite.data.importing.detect import Job, detect
from suite.data.importing.files import Files
from suite.data.importing.load import load_dataset, load_samples
from suite.data.importing.options import ImportOptions
from suite.data.npz import dataset_keys, read_dataset
from suite.data.recipe import Recipe
from suite.data.samples import Samples

type Place = str | PathLike[str]
_DEFAULTS = ImportOptions()


@dataclass(frozen=True)
class Imported:
    """A dataset, which holds its `recipe`, and short sentences on how the files were read."""

    dataset: Dataset
    notes: list[str]


def import_dataset(path: Place, options: ImportOptions = _DEFAULTS, like: Recipe | None = None) -> Imported:
    """Read a file or a folder of labelled samples.

    `like` is the recipe of a run that the data is to score. Its sizes help to find the layout, and a single
    class, or a class of one sample, is then accepted.
    """
    if not dataset_keys(path):
        files = _with_recipe(path, options, like, labelled=True)
        return Imported(load_dataset(files, training=like is None), files.note.sentences())
    return Imported(_read_native(path, options), [])


def import_samples(
    path: Place, options: ImportOptions = _DEFAULTS, like: Recipe | None = None, placed: bool = False
) -> Samples:
    """Read a file or a folder for a run with the recipe `like`.

    Labels are set aside, and so are aspects and sequences unless the samples are to be `placed`.
    """
    if not dataset_keys(path):
        return load_samples(_with_recipe(path, options, like, labelled=False, placed=placed), placed)
    samples = _read_native(path, options)
    return samples.changed(source=[f"{Path(path).name} row {row + 1}" for row in range(len(samples))])


def _read_native(path: Place, options: ImportOptions) -> Dataset:
    """A dataset file needs no recipe, but may lack what options can state."""
    dataset = read_dataset(Path(path))
    # Among named channels the option chooses, which a run's recipe does too.
    lacking = ("scale", "cell_size") if dataset.channels else ("scale", "cell_size", "channels")
    return dataset.changed(**{key: value for key, value in options.stated().items() if key in lacking})


def _with_recipe(
    path: Place, options: ImportOptions, like: Recipe | None, labelled: bool, placed: bool = False
) -> Files:
    files = Files(path, recipe := options.as_recipe())
    recipe.points = recipe.points or (like.points if like else None)
    if not recipe.files:
        detect(
            Job(files, options, like or Recipe(), labelled, training=labelled and like is None, placed=placed)
        )
    return files
