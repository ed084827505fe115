"""A spec as a record keeps it."""

import math
from typing import Any

from suite.runs.records import Component
from zoo.specs import Spec, option_defaults


def component_of(spec: Spec, defaults: bool = True) -> Component:
    """An option that JSON cannot hold, such as a path, is kept as typed. A default of that kind is left
    out: the plugin's source digest covers it."""
    options = {
        key: value for key, value in option_defaults(spec.entry).items() if defaults and _is_plain(value)
    }
    options |= {key: value if _is_plain(value) else spec.typed[key] for key, value in spec.options.items()}
    return Component(
        name=spec.entry.name, options=options, revision=spec.entry.revision, source=spec.entry.source
    )


def _is_plain(value: Any) -> bool:
    return value is None or type(value) in (str, int, bool) or (type(value) is float and math.isfinite(value))
