"""The command that trains a row again."""

import shlex
from typing import Any

from suite.runs.records import Record
from suite.runs.request import OPTIONS, OVERRIDES, Request, flag
from zoo.specs import format_spec


def request_of(record: Record) -> Request:
    """Data is named without its folder."""
    own = {
        name: value
        for name, value in record.overrides.items()
        if name in OVERRIDES and OPTIONS[name].role in ("protocol", "setting")
    }
    protocol = format_spec(record.protocol, {k: v for k, v in record.overrides.items() if k not in own})
    sources: dict[str, Any] = {
        "data": record.provenance.data_argument,
        "split": record.split,
        "protocol": protocol,
        **record.chosen(),
    }
    sources |= {"seed": record.seed, "fold": (record.fold or 1) - 1}
    return Request(record.model.hrrp, record.model.pc, record.model.fuse, **sources | own)


def bench_command(seeds: list[Record]) -> str:
    """Quoted for a POSIX shell. Plugin files are named without their folders."""
    request = request_of(seeds[0])
    options = [
        *((name, getattr(request, name)) for name in OPTIONS),
        ("seeds", max(each.seed for each in seeds) + 1),
        *(("plugin", owner) for owner in _owners(seeds[0]) if owner.endswith(".py")),
    ]
    words = ["zoo", "bench"]
    for name, value in sorted(options, key=lambda option: option[1] is True):  # switches last
        if value is not None and value is not False:
            words += [flag(name)] if value is True else [flag(name), str(value)]
    return shlex.join(words)


def packages_needed(record: Record) -> list[str]:
    """The installed plugins that the command needs."""
    return [owner for owner in _owners(record) if not owner.endswith(".py")]


def _owners(record: Record) -> list[str]:
    return sorted(set(record.provenance.plugins.values()))
