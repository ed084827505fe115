"""A picture of a dataset: for each class its profiles over aspect, one profile and one cloud."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from suite.data.dataset import Dataset
from suite.report.figures import drawing
from zoo.inputs import scale_clouds, scale_profiles

MOST_CLASSES = 20
_MOST_ROWS = 720


def draw_dataset(dataset: Dataset, path: Path, aspect: float, overwrite: bool) -> None:
    """The single views are those nearest `aspect` degrees, or each class's first."""
    shown = np.unique(dataset.label)[:MOST_CLASSES]
    panels = [_all_profiles, _one_profile] * (dataset.hrrp is not None) + [_one_cloud] * (
        dataset.points is not None
    )
    with drawing(path, (3.3 * len(panels), 2.0 * len(shown) + 0.4), overwrite) as figure:
        left_out = len(dataset.classes) > MOST_CLASSES
        figure.suptitle(dataset.name + f" (the first {MOST_CLASSES} classes)" * left_out)
        for line, label in zip(figure.subplots(len(shown), len(panels), squeeze=False), shown, strict=True):
            rows, angles = np.flatnonzero(dataset.label == label), dataset.aspect_deg
            view = rows[0] if angles is None else rows[np.abs(angles[rows] - aspect).argmin()]
            for axes, panel in zip(line, panels, strict=True):
                single = panel is not _all_profiles
                panel(axes, dataset, view if single else rows)
                axes.set_title(
                    dataset.classes[label]
                    + (f" at {angles[view]:.0f}°" if single and angles is not None else "")
                )


def _profiles(dataset: Dataset, rows: Any) -> Any:
    assert dataset.hrrp is not None
    return scale_profiles(torch.from_numpy(dataset.hrrp[rows])).numpy()


def _all_profiles(axes: Any, dataset: Dataset, rows: Any) -> None:
    height = np.arange(len(rows)) if dataset.aspect_deg is None else dataset.aspect_deg[rows]
    order = np.argsort(height, kind="stable")[:: -(-len(rows) // _MOST_ROWS)]
    image = _profiles(dataset, rows[order])[:, 0]
    axes.pcolormesh(np.arange(image.shape[1]), height[order], image, rasterized=True, shading="nearest")
    axes.set(xlabel="range cell", ylabel="sample" if dataset.aspect_deg is None else "aspect (°)")


def _one_profile(axes: Any, dataset: Dataset, row: int) -> None:
    axes.plot(_profiles(dataset, [row])[0].T, linewidth=1)
    axes.set(xlabel="range cell", ylabel="scaled magnitude")


def _one_cloud(axes: Any, dataset: Dataset, row: int) -> None:
    assert dataset.points is not None
    x, y, z = scale_clouds(torch.from_numpy(dataset.points[[row]]))[0].numpy().T
    dots = axes.scatter(x, y, c=z, s=4)
    axes.set(xlabel="x", ylabel="y", xlim=(-0.55, 0.55), ylim=(-0.55, 0.55), aspect="equal")
    axes.figure.colorbar(dots, ax=axes, label="z")
