"""The suites that ship with the package: one TOML file each."""

import tomllib
from pathlib import Path

PRESETS = Path(__file__).parent


def presets() -> dict[str, str]:
    """Their titles, by name."""
    return {
        path.stem: tomllib.loads(path.read_text("utf-8"))["title"] for path in sorted(PRESETS.glob("*.toml"))
    }
