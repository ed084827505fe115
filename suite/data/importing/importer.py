"""The import from end to end."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from suite.data.dataset import Dataset
from suite.data.importing.detect import detect
from suite.data.importing.detect.drafts import Job
from suite.data.importing.files import Files
from suite.data.importing.load import load_dataset, load_samples
from suite.data.importing.load.columns import check_classes
from suite.data.importing.options import ImportOptions
from suite.data.npz import dataset_keys, read_dataset
from suite.data.recipe import Recipe, read_recipe
from suite.data.samples import Samples
from zoo.errors import require

_DEFAULTS = ImportOptions()


@dataclass(frozen=True)
class Imported:
    """A dataset, which holds its `recipe`, and short sentences on how the files were read."""

    dataset: Dataset
    notes: list[str]


def import_dataset(
    path: str | PathLike[str], options: ImportOptions = _DEFAULTS, like: Recipe | None = None
) -> Imported:
    """Read a file or a folder of labelled samples.

    `like` is the recipe of a run that the data is to score. Its sizes help to find the layout, and a single
    class, or a class of one sample, is then accepted.
    """
    if dataset_keys(path):
        dataset = _read_native(Path(path), options)
        if like is None:
            check_classes(str(path), dataset.label, dataset.classes, lambda row: f"{path} row {row + 1}")
        return Imported(dataset, [])
    files = _with_recipe(path, options, like, labelled=True)
    return Imported(load_dataset(files, training=like is None), files.note.sentences())


def import_samples(
    path: str | PathLike[str], options: ImportOptions = _DEFAULTS, like: Recipe | None = None
) -> Samples:
    """Read a file or a folder for a run with the recipe `like`. Labels and angles are set aside."""
    if not dataset_keys(path):
        return load_samples(_with_recipe(path, options, like, labelled=False))
    samples = _read_native(Path(path), options)
    return samples.changed(source=[f"{Path(path).name} row {row + 1}" for row in range(len(samples))])


def _read_native(path: Path, options: ImportOptions) -> Dataset:
    """A dataset file needs no recipe, but may lack what options can state."""
    stated = {
        key: value for key, value in options.stated().items() if key in ("scale", "cell_size", "channels")
    }
    dataset = read_dataset(path)
    if dataset.channels:  # then the option chooses among them, which a run's recipe does too
        stated.pop("channels", None)
    return dataset.changed(**stated)


def _with_recipe(
    path: str | PathLike[str], options: ImportOptions, like: Recipe | None, labelled: bool
) -> Files:
    stated = options.stated()
    recipe = read_recipe(options.recipe) if isinstance(options.recipe, Path) else options.recipe or Recipe()
    for key in sorted(stated.keys() - Recipe.model_fields.keys()) if recipe.files else ():
        require(False, f"--{key.replace('_', '-')} cannot change a recipe. Edit its [[files]] instead.")
    stated["exclude"] = recipe.exclude + options.exclude
    files = Files(
        path, recipe.model_copy(update={k: stated[k] for k in stated.keys() & Recipe.model_fields}, deep=True)
    )
    files.recipe.points = files.recipe.points or (like and like.points)
    if not recipe.files:
        detect(Job(files, options, like or Recipe(), labelled, training=labelled and like is None))
    return files
