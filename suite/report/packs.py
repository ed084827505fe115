"""A pack: one ZIP file of runs' records and predictions, to send to whoever keeps a board."""

import io
import re
import zipfile
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from suite.measure.figures import Part
from suite.report.compare import seeds_of, stored_beside
from suite.runs.store import COMPACT, NOT_A_ZIP, RECORD, RunReference, Store, as_compact, as_json
from suite.runtime.files import DEFAULT_RESULTS, Location, atomic_file, check_writable
from zoo.errors import ZooError, first_line, require

MANIFEST = "pack.json"
MAX_BYTES, MAX_RUNS = 2**28, 1_000  # unzipped
_MEMBER = re.compile(rf"[0-9a-f]{{16}}/({re.escape(RECORD)}|{re.escape(COMPACT)})")


class Manifest(Part):
    format: Literal[1] = 1
    runs: list[str]
    plugins: dict[str, str]  # for each name, its package and version, or its file


def pack(run: RunReference, out: Location, results: Location = DEFAULT_RESULTS, force: bool = False) -> Path:
    """Write all seeds and folds of a run's row. It holds no weights and no samples."""
    check_writable(out := Path(out).expanduser(), force)
    named = (store := Store(results)).locate(run)
    stored = stored_beside(store, [named])
    records = [record for seed in seeds_of(named, stored) for record in seed.records]
    manifest = Manifest(runs=[record.id for record in records], plugins=named.record.provenance.plugins)
    runs = {each.record.id: each for each in reversed(stored)}
    with atomic_file(out, force) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
        for each in map(runs.__getitem__, manifest.runs):
            record = each.record.model_copy(update={"recipe": None})
            archive.writestr(f"{record.id}/{RECORD}", as_json(record))
            archive.writestr(f"{record.id}/{COMPACT}", as_compact(each.predictions()))
    return out


def unpack(file: Location, folder: Path) -> Manifest:
    """Write the runs of a pack into `folder`, under no name but those that a run has."""
    require(Path(file).expanduser().is_file(), f"There is no file {file}.")
    try:
        with _opened(Path(file).expanduser()) as archive:
            manifest = Manifest.model_validate_json(archive.read(MANIFEST))
            require(1 <= len(manifest.runs) <= MAX_RUNS, f"A pack holds from 1 to {MAX_RUNS:,} runs.")
            room = MAX_BYTES
            for name in (f"{run}/{part}" for run in manifest.runs for part in (RECORD, COMPACT)):
                require(_MEMBER.fullmatch(name), f"{file} is damaged: it lists a run with no valid id.")
                (folder / name).parent.mkdir(exist_ok=True)
                (folder / name).write_bytes(content := archive.read(name))
                if name.endswith(COMPACT):  # which is a ZIP file itself
                    with _opened(io.BytesIO(content), room) as inner:
                        room -= _size(inner)
    except (*NOT_A_ZIP, RuntimeError, ValidationError, OSError) as error:
        raise ZooError(
            f"{file} is damaged, or is no pack that this release reads: {first_line(error)}"
        ) from None
    return manifest


def _opened(file: Path | io.BytesIO, room: int = MAX_BYTES) -> zipfile.ZipFile:
    if _size(archive := zipfile.ZipFile(file)) > room:
        archive.close()
        raise ZooError(f"The pack unzips to more than the limit of {MAX_BYTES >> 20} MB.")
    return archive


def _size(archive: zipfile.ZipFile) -> int:
    return sum(member.file_size for member in archive.infolist())
