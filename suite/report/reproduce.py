"""The command that trains a row again."""

import shlex

from suite.records import Record
from zoo.specs import format_spec


def bench_command(seeds: list[Record]) -> str:
    """Quoted for a POSIX shell. Data and plugin files are named without their folders."""
    record = seeds[0]
    options = dict(record.overrides)
    flags = {name: options.pop(name, None) for name in ("epochs", "shots", "precision")}
    switch = " --independent" * options.pop("independent", False)
    arguments = [
        *((kind, getattr(record.model, kind)) for kind in ("hrrp", "pc", "fuse")),
        ("data", record.provenance.data_argument),
        ("split", record.split),
        ("protocol", format_spec(record.protocol, options)),
        *flags.items(),
        ("seeds", max(each.seed for each in seeds) + 1),
        *(("plugin", owner) for owner in _owners(record) if owner.endswith(".py")),
    ]
    valued = (f"--{name} {shlex.quote(str(value))}" for name, value in arguments if value)
    return f"zoo bench {' '.join(valued)}{switch}"


def packages_needed(record: Record) -> list[str]:
    """The installed plugins that the command needs."""
    return [owner for owner in _owners(record) if not owner.endswith(".py")]


def _owners(record: Record) -> list[str]:
    return sorted(set(record.provenance.plugins.values()))
