"""The Object File Format, of meshes and clouds. trimesh's reader fails where polygons differ in size."""

import numpy as np
from numpy.typing import NDArray


def parse_off(content: bytes) -> tuple[NDArray[np.float64], list[list[int]]]:
    """The corners, and the polygons."""
    words = (line.partition(b"#")[0].split() for line in content.splitlines())
    (first, *beside), *lines = filter(None, words)
    # The counts may follow the word OFF on its line, with no space before them in ModelNet's files.
    counts = first.split(b"OFF", 1)[1].split() + beside or lines.pop(0)
    corners, faces = int(counts[0]), int(counts[1])
    if len(lines) < corners + faces:
        raise ValueError("it is cut short")
    polygons = [[int(n) for n in line[1 : 1 + int(line[0])]] for line in lines[corners : corners + faces]]
    return np.array([line[:3] for line in lines[:corners]], np.float64).reshape(corners, 3), polygons
