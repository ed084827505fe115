"""What a dataset holds, and how much of a split's test set its training set nearly repeats."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suite.data.dataset import SIDES, Dataset
from suite.data.splits import Split

NEAR = 0.999  # the correlation from which two profiles count as near-duplicates
_PRODUCTS = 4e10  # a few seconds of work; beyond it the test rows are sampled


def summarise(dataset: Dataset) -> dict[str, Any]:
    """Classes, counts, shapes, scale and aspects, as plain data."""
    aspect = dataset.aspect_deg
    return {
        "name": dataset.name,
        "hash": dataset.digest(),
        "samples": len(dataset),
        "classes": dataset.classes,
        "counts": _counts(dataset, slice(None)),
        "hrrp": None
        if dataset.hrrp is None
        else {
            "shape": dataset.hrrp.shape,
            "scale": dataset.scale,
            "values": _values(dataset.hrrp),
            "channels": dataset.channels,
            "cell_size": dataset.cell_size,
        },
        "points": None if dataset.points is None else {"shape": dataset.points.shape},
        "aspect_deg": None if aspect is None else [float(aspect.min()), float(aspect.max())],
        "sequences": 0 if dataset.sequence is None else int((np.bincount(dataset.sequence) > 1).sum()),
        "meta": list(dataset.meta),
    }


def summarise_split(dataset: Dataset, split: Split) -> dict[str, Any]:
    """Each side's class counts, and the near-duplicates that cross from training to test."""
    sides = dict(zip(SIDES, (split.train, split.val, split.test), strict=True))
    return {
        "name": split.name,
        **{side: _counts(dataset, rows) for side, rows in sides.items()},
        "moved": split.moved,
        "guard": split.guard.model_dump(),
        "findings": split.findings,
        "near_duplicates": None if dataset.hrrp is None else _near_duplicates(dataset, dataset.hrrp, split),
    }


def _counts(dataset: Dataset, rows: Any) -> list[int]:
    return np.bincount(dataset.label[rows], minlength=len(dataset.classes)).tolist()


def _values(hrrp: NDArray[Any]) -> str:
    if hrrp.dtype.kind == "c":
        return "complex"
    return f"{hrrp.min():.4g} to {hrrp.max():.4g}"


def _near_duplicates(dataset: Dataset, hrrp: NDArray[Any], split: Split) -> dict[str, Any]:
    affordable = max(100, int(_PRODUCTS / len(split.train) / hrrp[0].size))
    checked = np.random.RandomState(0).permutation(split.test)[: min(affordable, 4096)]
    test, closest, step = (
        _standardised(hrrp[checked]),
        np.full(len(checked), -1.0),
        max(1, 2**21 // hrrp[0].size),
    )
    for start in range(0, len(split.train), step):
        closest = np.maximum(
            closest, (test @ _standardised(hrrp[split.train[start : start + step]]).T).max(1)
        )
    return {"checked": _counts(dataset, checked), "found": _counts(dataset, checked[closest >= NEAR])}


def _standardised(hrrp: NDArray[Any]) -> NDArray[np.float32]:
    rows = (np.abs(hrrp) if hrrp.dtype.kind == "c" else hrrp).reshape(len(hrrp), -1).astype(np.float64)
    rows -= rows.mean(1, keepdims=True)
    length = np.linalg.norm(rows, axis=1, keepdims=True)
    return (rows / (length + (length == 0))).astype(np.float32)
