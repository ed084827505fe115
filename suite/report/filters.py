"""Choosing runs by their data, split, protocol and parts, and latencies by their device."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence

from suite.runs.records import Record
from suite.runs.store import Run
from zoo.errors import require

Wanted = str | Sequence[str] | None
ABSENT = "none"
FIELDS: dict[str, Callable[[Record], str]] = {
    "data": lambda record: record.data,
    "split": lambda record: record.split,
    "protocol": lambda record: record.protocol_label,
    "hrrp": lambda record: record.model.hrrp or ABSENT,
    "pc": lambda record: record.model.pc or ABSENT,
    "fuse": lambda record: record.model.fuse or ABSENT,
    "task": lambda record: record.task or ABSENT,
}
_MOST_LISTED = 40


def select(runs: list[Run], filters: Mapping[str, Wanted]) -> list[Run]:
    """The runs that match every filter, each by any of its values."""
    applied: list[str] = []
    for name, wanted in filters.items():
        if not wanted:
            continue
        values, specs = (
            [wanted] if isinstance(wanted, str) else wanted,
            [FIELDS[name](r.record) for r in runs],
        )
        stored, kept = set(specs), set()
        for value in values:
            found = {spec for spec in stored if matches(value, spec)}
            among = f" with {' '.join(applied)}" if applied else ""
            require(found, f"No run{among} has {name} '{value}'. There are: {_listed(stored)}.")
            kept |= found
        runs = [run for run, spec in zip(runs, specs, strict=True) if spec in kept]
        applied += [f"--{name} {value}" for value in values]
    return runs


def matches(wanted: str, spec: str) -> bool:
    """A name matches with any options, "name:k=v" with at least those, and "name:" with none."""
    (name, options), (stored_name, stored_options) = pieces(wanted.lower()), pieces(spec.lower())
    bare = wanted.rstrip().endswith(":")
    return name == stored_name and (options == stored_options if bare else options <= stored_options)


@functools.lru_cache(4096)
def pieces(spec: str) -> tuple[str, frozenset[str]]:
    """A spec's name and its options, whatever order they were typed in."""
    name, _, options = spec.partition(":")
    return name.strip(), frozenset(filter(None, options.replace(" ", "").split(",")))


def devices_like(wanted: str | None, devices: set[str]) -> list[str]:
    """The device of that name, else those with it in their name."""
    if wanted in devices:
        return [wanted]
    found = sorted(name for name in devices if (wanted or "").lower() in name.lower())
    require(found or not wanted, f"No run was measured on '{wanted}'. There are: {_listed(devices)}.")
    return found


def _listed(values: Iterable[str]) -> str:
    names = sorted(values)
    more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(map(repr, names[:_MOST_LISTED])) + more if names else "none"
