"""Applies a recipe to files, and guesses nothing."""

from collections import defaultdict
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from suite.data.dataset import Dataset
from suite.data.importing.arrays import Array
from suite.data.importing.files import Files
from suite.data.importing.load.columns import check_classes, conflicts, read_columns, read_labels, sequences
from suite.data.importing.load.extract import Part, extract
from suite.data.importing.load.pairing import merge_polarisations, pair_clouds
from suite.data.importing.load.stacking import keep_returns, stack_modalities
from suite.data.importing.load.sweeps import transform_sweeps
from suite.data.limits import check_size
from suite.data.padding import check_lengths
from suite.data.recipe import Reading
from suite.data.samples import Samples
from zoo.errors import ZooError


def load_samples(files: Files) -> Samples:
    parts = _read_parts(files, labelled=False)
    source = _sources(parts)
    return _named(Samples(**stack_modalities(files, parts, source)[0], source=source, name=files.path), files)


def load_dataset(files: Files, training: bool) -> Dataset:
    parts = _read_parts(files, labelled=True)
    source = _sources(parts)
    label, classes = read_labels(files, parts, source)
    if training:
        check_classes(files.path, label, classes, lambda row: files.full(source[row]))
    columns = read_columns(files, parts, source, (label, classes) if training else None)
    described, lengths = stack_modalities(files, parts, source)
    if training and lengths is not None:
        check_lengths(files.path, lengths, label)
    dataset = Dataset(**described, **columns, label=label, classes=classes, source=source, name=files.path)
    dataset.sequence = sequences(files, parts, dataset)
    if training and (doubtful := conflicts(files, dataset)).any():
        dataset = dataset.subset(~doubtful)
    return _named(dataset, files)


def _named[Loaded: Samples](samples: Loaded, files: Files) -> Loaded:
    samples.name, samples.recipe = files.title, samples.described()
    return samples


def _read_parts(files: Files, labelled: bool) -> list[Part]:
    """One part for each file of samples, with its partners joined to it."""
    recipe, parts, held = files.recipe, [], 0
    by_name, by_glob = defaultdict[str, list[Reading]](list), []
    for reading in recipe.files:
        for match in reading.match:
            by_name[match].append(reading)
        by_glob += [(match, reading) for match in reading.match if "*" in match or "?" in match]
    for name in files.each(files.names()):
        path = files.full(name.file)
        readings = by_name.get(name.file) or [r for glob, r in by_glob if fnmatchcase(name.file, glob)]
        if not readings:
            raise ZooError(f"{path} matches no [[files]] of the recipe. Add one, or use --exclude.")
        contents = files.read(name)
        for reading in readings:
            part = extract(path, name, files.sheet(name, contents, reading.sheet), reading, labelled)
            if part.clouds is not None:
                part.clouds = [keep_returns(files, part, cloud) for cloud in part.clouds]
            held += 0 if part.hrrp is None else 4 * part.hrrp.size
            parts.append(part)
        check_size(files.path, held)
    profiles, clouds = ([part for part in parts if (part.hrrp is None) == kind] for kind in (False, True))
    if stray := next((part for part in profiles or clouds if not part.name.matched), None):
        raise ZooError(f"{files.full(stray.name.file)} does not match --pattern {recipe.pattern}.")
    if not profiles:
        return clouds
    if recipe.domain == "frequency":
        transform_sweeps(files, profiles)
    profiles = merge_polarisations(files, profiles)
    pair_clouds(files, profiles, clouds)
    return profiles


def _sources(parts: list[Part]) -> Array:
    sources: list[Any] = []
    for part in parts:
        file = (
            " ".join([part.name.file, *part.reading.fixed.values()]) if part.reading.fixed else part.name.file
        )
        if part.rows == 1:
            sources.append(file)
        elif part.lines is not None:
            sources += [f"{file} line {line}" for line in part.lines.tolist()]
        else:
            sources += [f"{file} row {row}" for row in range(1, part.rows + 1)]
    return np.array(sources)
