"""Concave faces. A file's reader cuts every polygon into a fan, which covers ground that a concave one does
not.

Such a fan shows itself by folding back flat on itself, as no real surface does.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_FLAT = 0.9999  # a cosine


def untangled(corners: NDArray[np.float64], faces: NDArray[np.int64]) -> NDArray[np.int64]:
    """`faces`, in the order in which they were read, with each concave polygon cut anew."""
    a, b, c = corners[faces.T]
    normals, kept, added = np.cross(b - a, c - a), np.ones(len(faces), bool), []
    for members, outline in (*_folded_fans(faces, normals), *_folded_quads(faces, normals)):
        if kept[members].all():
            from mapbox_earcut import triangulate_float64

            flat = np.delete(corners[outline], np.abs(normals[members].sum(0)).argmax(), axis=1)
            cut = triangulate_float64(np.ascontiguousarray(flat), np.array([len(outline)], np.uint32))
            if len(cut):
                kept[members] = False
                added.append(outline[cut].reshape(-1, 3))
    return np.concatenate([faces[kept], *added])


def _cosines(one: Any, other: Any) -> Any:
    with np.errstate(all="ignore"):  # NaN for a face with no area
        return np.vecdot(one, other) / np.sqrt(np.vecdot(one, one) * np.vecdot(other, other))


def _folded_fans(faces: Any, normals: Any) -> list[tuple[Any, Any]]:
    """A polygon 0 1 2 3 … is read as 0 1 2, 0 2 3 and so on. Its first corners may lie in one line."""
    before, after = faces[:-1], faces[1:]
    goes_on = (after[:, 0] == before[:, 0]) & (after[:, 1] == before[:, 2]) & (after[:, 2] != before[:, 1])
    sizes = np.linalg.norm(normals, axis=1)
    slight = sizes < 1e-5 * np.maximum(np.r_[0, sizes[:-1] * goes_on], np.r_[sizes[1:] * goes_on, 0])
    numbers = np.arange(len(faces))
    latest = np.maximum.accumulate(np.where((sizes > 0) & ~slight | np.r_[True, ~goes_on], numbers, 0))
    turns = np.where(slight, np.nan, _cosines(normals, normals[np.r_[0, latest[:-1]]]))[1:]
    goes_on &= ~(np.abs(turns) < _FLAT) | slight[latest[:-1]]
    fan = np.r_[0, np.cumsum(~goes_on)]
    folded = np.unique(fan[1:][goes_on & (turns < 0)])
    runs = (numbers[slice(*np.searchsorted(fan, [n, n + 1]))] for n in folded)
    return [(run, np.r_[faces[run[0], :2], faces[run, 2]]) for run in runs]


def _folded_quads(faces: Any, normals: Any) -> list[tuple[Any, Any]]:
    """A quadrilateral is read as 0 1 2 and, anywhere later, 2 3 0."""
    base = faces.max() + 1
    keys, wanted = faces[:, 0] * base + faces[:, 2], faces[:, 2] * base + faces[:, 0]
    order = keys.argsort()
    other = order[np.searchsorted(keys, wanted, sorter=order).clip(max=len(faces) - 1)]
    paired = (keys[other] == wanted) & (faces[other, 1] != faces[:, 1])
    folded = np.flatnonzero(paired & (_cosines(normals, normals[other]) < -_FLAT))
    return [([n, other[n]], np.r_[faces[n], faces[other[n], 1]]) for n in folded]
