"""The import from end to end: read each file, separate cells from labels, join, label and stack."""

import zipfile
from collections import Counter
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np

from suite.data.dataset import Dataset, Samples
from suite.data.importing.arrays import Array
from suite.data.importing.clouds import cloud_part, settle_doubtful_clouds, stack_clouds
from suite.data.importing.columns import separate_columns
from suite.data.importing.companions import find_companions, read_companion
from suite.data.importing.discovery import find_files
from suite.data.importing.formats import read_file
from suite.data.importing.formats.contents import (
    Cloud,
    Contents,
    Sweep,
    Table,
    Variables,
    Workbook,
    check_size,
)
from suite.data.importing.labels import check_classes, find_aspects, find_labels, find_split
from suite.data.importing.names import Name, parse_name
from suite.data.importing.options import ImportOptions, Job, listing
from suite.data.importing.orientation import orient
from suite.data.importing.pairing import merge_polarisations, pair_clouds
from suite.data.importing.part import Part
from suite.data.importing.sequences import find_sequences, stated_ids
from suite.data.importing.stacking import stack_profiles, warn_if_lengths_tell
from suite.data.importing.sweeps import parts_from_sweeps, to_profiles
from suite.data.importing.tables import parts_from_table
from suite.data.importing.variables import parts_from_variables
from suite.data.importing.vocabulary import side
from suite.data.npz import KEYS, read_dataset
from suite.progress import progress
from zoo.errors import ZooError, require

_DEFAULTS = ImportOptions()


@dataclass(frozen=True)
class Imported:
    """A dataset, and short sentences on how the files were read."""

    dataset: Dataset
    notes: list[str]


def import_dataset(
    path: str | PathLike[str],
    options: ImportOptions = _DEFAULTS,
    *,
    cells: int | None = None,
    channels: int | None = None,
    points: int | None = None,
) -> Imported:
    """Read a file or a folder of labelled samples.

    The sizes are those of a trained model that the data is to score. With them, the samples are
    brought to those sizes, and a single class, or a class of one sample, is accepted.
    """
    job = Job(fspath(path), options, True, cells, channels, points)
    dataset = _read_native(job) if job.one_file and _native_keys(job.path) else _assemble(job)
    if job.training:
        check_classes(dataset.label, dataset.classes, dataset.source, job)
    dataset.name = _title(job)
    return Imported(dataset, job.sentences())


def import_samples(
    path: str | PathLike[str],
    options: ImportOptions = _DEFAULTS,
    *,
    cells: int | None = None,
    channels: int | None = None,
    points: int | None = None,
) -> Samples:
    """Read a file or a folder for a trained model of these sizes. Labels and angles are set aside."""
    job = Job(fspath(path), options, False, cells, channels, points)
    if job.one_file and _native_keys(job.path):
        arrays = _read_native(job).modalities
        parts = [Part(parse_name(Path(job.path).name, job), rows=len(next(iter(arrays.values()))))]
    else:
        parts = _read_parts(job)
        arrays, _ = _stack(parts, job)
    samples = Samples(**arrays, name=job.path, source=_sources(parts))
    samples.name = _title(job)
    return samples


def _title(job: Job) -> str:
    return Path(job.path).stem if job.one_file else Path(job.path).resolve().name


def _native_keys(path: str) -> set[str]:
    """The keys of a dataset file of this project, or none if it is any other file."""
    try:
        with zipfile.ZipFile(path) as archive:
            keys = {name.removesuffix(".npy") for name in archive.namelist()}
    except (zipfile.BadZipFile, OSError):
        return set()  # its reader will say what is wrong
    own = (
        {"label", "classes"} <= keys and keys & {"hrrp", "points"} and ("format" in keys or keys <= set(KEYS))
    )
    return keys if own else set()


def _read_native(job: Job) -> Dataset:
    dataset = read_dataset(Path(job.path))
    fitted = {}
    if dataset.hrrp is not None and (job.cells or job.channels):
        name = parse_name(Path(job.path).name, job)
        fitted["hrrp"], _ = stack_profiles([Part(name, dataset.hrrp, rows=len(dataset))], job)
    if dataset.points is not None and job.points not in (None, dataset.points.shape[1]):
        fitted["points"] = stack_clouds(list(dataset.points), job)
    arrays: dict[str, Any] = dataset.arrays() | fitted
    return Dataset(**arrays, name=job.path) if fitted else dataset


def _assemble(job: Job) -> Dataset:
    parts = _read_parts(job)
    source = _sources(parts)
    job.note(_layout(parts, len(source)))
    label, classes = find_labels(parts, source, job)
    if job.training:
        check_classes(label, classes, source, job)
    aspects = find_aspects(parts, source, job)
    split = find_split(parts, label, classes, job)
    arrays, lengths = _stack(parts, job)
    if lengths is not None and job.training:
        warn_if_lengths_tell(lengths, label, job)
    return Dataset(
        **arrays,
        label=label,
        classes=classes,
        aspect_deg=aspects,
        group=stated_ids(parts, "group"),
        sequence=find_sequences(parts, next(iter(arrays.values())), label, aspects is not None, job),
        split=split,
        name=job.path,
        source=source,
    )


def _layout(parts: list[Part], samples: int) -> str:
    first = parts[0]
    kinds = [kind for kind, held in (("profiles", first.hrrp), ("clouds", first.clouds)) if held is not None]
    how = (
        "one a file"
        if samples == len(parts)
        else f"in {len(parts):,} {'matrix' if len(parts) == 1 else 'matrices'}"
    )
    return f"Layout: {samples:,} {' with '.join(kinds)}, {how}."


def _sources(parts: list[Part]) -> Array:
    return np.array([source for part in parts for source in part.sources()])


def _stack(parts: list[Part], job: Job) -> tuple[dict[str, Any], Array | None]:
    """The modalities, and the profiles' own lengths."""
    arrays, lengths = {}, None
    if parts[0].hrrp is not None:
        arrays["hrrp"], lengths = stack_profiles(parts, job)
    if parts[0].clouds is not None:
        arrays["points"] = stack_clouds([cloud for part in parts for cloud in part.clouds or ()], job)
    return arrays, lengths


def _read_parts(job: Job) -> list[Part]:
    """One part for each file of samples, with only cells in its profiles and its partners joined to it."""
    parts = _read_files(_choose_files(job), job)
    settle_doubtful_clouds(parts, job)
    profiles = [part for part in parts if part.hrrp is not None]
    clouds = [part for part in parts if part.hrrp is None]
    if stray := next((part for part in profiles or clouds if not part.name.matched), None):
        raise ZooError(f"{job.full(stray.name.file)} does not match --pattern {job.options.pattern}.")
    if not profiles:
        return clouds
    orient(profiles, job)
    separate_columns(profiles, job)
    for part in profiles if job.options.domain == "frequency" else ():
        if not part.views:
            part.hrrp = to_profiles(part.name, part.hrrp, job)
    profiles = merge_polarisations(profiles, job)
    pair_clouds(profiles, clouds, job)
    return profiles


def _choose_files(job: Job) -> list[Name]:
    names = [parse_name(file, job) for file in find_files(job)]
    if len(names) <= 16 or any(name.suffix != ".npz" for name in names):
        # An earlier import may have been saved among its own inputs.
        saved = [n.file for n in names if n.suffix == ".npz" and "format" in _native_keys(job.full(n.file))]
        if len(saved) < len(names):
            job.note("Ignored, as dataset files written earlier", saved)
            names = [name for name in names if name.file not in saved]
    present = {name.channel for name in names} - {None}
    if present & set(job.channel_names):
        require(present >= set(job.channel_names), f"{job.path} has only the channels {listing(present)}.")
        kept = (None, *job.channel_names)
        job.note("Ignored, as not in --channels", (name.file for name in names if name.channel not in kept))
        names = [name for name in names if name.channel in kept]
    return names


def _read_files(names: list[Name], job: Job) -> list[Part]:
    companions = find_companions(names)
    attached = {name.file for own in companions.values() for name in own.values()}
    suffixes = Counter(name.suffix for name in names)
    job.note("Files read", (f"{count:,} {suffix}" for suffix, count in suffixes.items()))
    parts: list[Part] = []
    sweeps = []
    held = 0
    with progress("Reading", len(names)) as advance:
        for name in names:
            advance()
            if name.file in attached:
                continue
            contents = read_file(job.full(name.file), name.suffix, job)
            if isinstance(contents, Sweep):
                sweeps.append((name, contents))
                continue
            extra: Variables = {
                what: read_companion(own, job) for what, own in companions.get(name.file, {}).items()
            }
            for part in _parts(name, contents, extra, job):
                parts.append(part)
                held += 0 if part.hrrp is None else 4 * part.hrrp.size
            check_size(job.path, held)
    return parts + parts_from_sweeps(sweeps, job) if sweeps else parts


def _parts(name: Name, contents: Contents, extra: Variables, job: Job) -> list[Part]:
    wanted = job.options.variable
    if isinstance(contents, dict):
        return parts_from_variables(name, contents | extra, job, wanted)
    if isinstance(contents, Cloud):
        return [cloud_part(name, contents.points, job)]
    if isinstance(contents, Table):
        return parts_from_table(name, contents, job, wanted, extra)
    assert isinstance(contents, Workbook)
    parts = []
    for title, table in contents.sheets.items():
        for part in parts_from_table(name, table, job, None if wanted == title else wanted, extra):
            if len(contents.sheets) > 1:
                part.section, part.columns["split"] = f" {title}", side(title)
            parts.append(part)
    return parts
