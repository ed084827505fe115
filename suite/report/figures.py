"""What all figures share: their file formats, and names that stay text."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure

from suite.runtime.files import atomic_file, check_writable
from zoo.errors import require

FORMATS = ("png", "svg", "pdf")
_CJK_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Zen Hei", "Microsoft YaHei", "PingFang SC")


def check_figure_path(path: Path, overwrite: bool) -> None:
    require(path.suffix.lower()[1:] in FORMATS, f"{path}: a figure's name ends in .png, .svg or .pdf.")
    check_writable(path, overwrite)


@contextmanager
def drawing(path: Path, size: tuple[float, float], overwrite: bool) -> Iterator[Figure]:
    """Yield a figure of `size` inches, and save it to `path` when the block ends."""
    check_figure_path(path, overwrite)
    installed = set(font_manager.get_font_names())
    style: Any = {
        "text.parse_math": False,  # a $ in a class name is no formula
        "font.family": ["DejaVu Sans", *(font for font in _CJK_FONTS if font in installed)],
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "pdf.fonttype": 42,  # which publishers ask for
    }
    with matplotlib.rc_context(style):
        figure = Figure(size, dpi=150, layout="constrained")
        yield figure
        with atomic_file(path, overwrite) as scratch:
            figure.savefig(scratch)
