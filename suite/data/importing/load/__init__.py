"""Applies a recipe to files, and guesses nothing."""

from collections import defaultdict
from fnmatch import fnmatchcase

from suite.data.dataset import Dataset
from suite.data.importing.files import Files
from suite.data.importing.load.checks import check_classes, check_sides, without_conflicts
from suite.data.importing.load.columns import read_columns, read_labels, read_places, sequences
from suite.data.importing.load.extract import Part, extract, sources
from suite.data.importing.load.pairing import merge_polarisations, pair_clouds
from suite.data.importing.load.stacking import keep_returns, stack_modalities, transform_sweeps
from suite.data.limits import check_size
from suite.data.padding import check_lengths
from suite.data.samples import Samples
from zoo.errors import ZooError


def load_samples(files: Files, placed: bool) -> Samples:
    source = sources(parts := _read_parts(files, labelled=False, placed=placed))
    columns = read_places(files, parts, source) if placed else {}
    samples = Samples(**stack_modalities(files, parts, source)[0], **columns)
    samples.name, samples.recipe = files.title, samples.described()
    return samples


def load_dataset(files: Files, training: bool) -> Dataset:
    source = sources(parts := _read_parts(files, labelled=True))
    label, classes = read_labels(files, parts, source)
    if training:
        check_classes(files.path, label, classes, lambda row: files.full(source[row]))
    columns = read_columns(files, parts, source)
    described, lengths = stack_modalities(files, parts, source)
    if training and lengths is not None:
        check_lengths(files.path, lengths, label)
    dataset = Dataset(**described, **columns, label=label, classes=classes)
    dataset.sequence = sequences(files, parts, dataset)
    if training:
        check_sides(dataset)
        dataset = without_conflicts(files, dataset)
    dataset.name, dataset.recipe = files.title, dataset.described()
    return dataset


def _read_parts(files: Files, labelled: bool, placed: bool = False) -> list[Part]:
    """One part for each file of samples, with its partners joined to it."""
    recipe, parts, held, by_name = files.recipe, [], 0, defaultdict(list)
    for reading in recipe.files:
        for match in reading.match:
            by_name[match].append(reading)
    globs = [(glob, r) for glob, own in by_name.items() if "*" in glob or "?" in glob for r in own]
    for name in files.each():
        readings = by_name.get(name.file) or [r for glob, r in globs if fnmatchcase(name.file, glob)]
        if not readings:
            raise ZooError(f"{files.full(name.file)} matches no [[files]] of the recipe: see --exclude.")
        contents = files.kept.pop(name.file, None) or files.read(name)
        for reading in readings:
            parts.append(part := extract(name, contents.sheet(reading.sheet), reading, labelled, placed))
            if reading.points:
                part.clouds = [keep_returns(files, contents.path, cloud) for cloud in part.clouds]
            check_size(files.path, held := held + (4 * part.hrrp.size if reading.profiles else 0))
    profiles, clouds = ([part for part in parts if (part.hrrp is None) == kind] for kind in (False, True))
    if stray := next((part for part in profiles or clouds if part.name.given is None), None):
        raise ZooError(f"{files.full(stray.name.file)} does not match --pattern {recipe.pattern}.")
    if profiles and recipe.domain == "frequency":
        transform_sweeps(files, profiles)
    return pair_clouds(files, merge_polarisations(files, profiles), clouds) if profiles else clouds
