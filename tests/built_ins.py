"""The built-in names, whatever plugins are installed."""

import suite  # noqa: F401  (registers the datasets and protocols)
from zoo.plugins import BUILT_IN
from zoo.registry import entries


def built_in(kind):
    return [entry.name for entry in entries(kind) if entry.owner == BUILT_IN]


NETWORKS = [(kind, name) for kind in ("hrrp", "pc", "fuse") for name in built_in(kind)]
