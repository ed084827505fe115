"""Knowing an earlier leaderboard, which may be replaced, from a file that someone wrote or edited."""

import json
import zlib
from pathlib import Path

_COMMENTS = {"table": "{}\n", "md": "[//]: # ({})\n", "latex": "% {}\n", "html": "<!-- {} -->\n"}
CSV_START, CSV_END = '"board","name",', ',"paper"'


def stamped(text: str, format_name: str) -> str:
    """`text` and, where the format has room for it, a last line with its checksum."""
    stamp = f"Written by zoo leaderboard, checksum {zlib.crc32(text.encode()):08x}"
    return text + _COMMENTS.get(format_name, "").format(stamp)


def is_leaderboard(path: Path) -> bool:
    try:
        text = path.read_text("utf-8") if path.is_file() else ""
        if text.startswith("["):
            rows = json.loads(text)
            return bool(rows) and all(isinstance(row, dict) and {"board", "name"} <= set(row) for row in rows)
    except ValueError:
        return False
    if text.startswith(CSV_START):
        return text.partition("\n")[0].endswith(CSV_END)
    body = text[: text.rfind("\n", 0, -1) + 1]
    return any(stamped(body, format_name) == text for format_name in _COMMENTS)
