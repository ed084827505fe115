"""A picture of a dataset: for each class its profiles over aspect, one profile and one cloud."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.collections import PolyCollection
from scipy.spatial.transform import Rotation
from trimesh.remesh import subdivide_to_size

from suite.data.dataset import Dataset
from suite.report.figures import drawing
from zoo.inputs import scale_clouds, scale_profiles

MOST_CLASSES = 20
_MOST_ROWS = 720
_OBLIQUE = Rotation.from_euler("zx", [-30, -65], degrees=True).as_matrix()


def draw_dataset(dataset: Dataset, path: Path, aspect: float, overwrite: bool) -> None:
    """The single views are those nearest `aspect` degrees, or each class's first."""
    shown = np.unique(dataset.label)[:MOST_CLASSES]
    panels: list[Any] = [_all_profiles, _one_profile] * (dataset.hrrp is not None) + [_one_cloud] * (
        dataset.points is not None
    )
    panels = [_one_target] * (dataset.mesh_of is not None) + panels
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
                    + (
                        f" at {angles[view]:.0f}°"
                        if panel in (_one_profile, _one_cloud) and angles is not None
                        else ""
                    )
                )


def _one_target(axes: Any, dataset: Dataset, row: int) -> None:
    """The row's own target, and two more of its class."""
    assert dataset.mesh_of and dataset.group is not None
    others = np.setdiff1d(dataset.group[dataset.label == dataset.label[row]], dataset.group[row])
    for place, group in enumerate([dataset.group[row], *others[:2]]):
        triangles = dataset.mesh_of(int(group)) @ _OBLIQUE.T
        triangles /= np.ptp(triangles[..., :2].reshape(-1, 2), axis=0).max()
        triangles = _finer(triangles, 0.08)  # so that drawing them from far to near hides what is behind
        triangles = triangles[np.argsort(triangles[..., 2].mean(1))]
        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        light = np.abs(normals @ [0.3, 0.5, 0.8]) / np.maximum(np.linalg.norm(normals, axis=1), 1e-12)
        shades = np.outer(0.3 + 0.6 * light, [0.8, 0.9, 1])
        axes.add_collection(PolyCollection(triangles[..., :2] + [place, 0], color=shades, linewidths=0.2))
    axes.set(xlim=(-0.55, 2.55), ylim=(-0.55, 0.55), aspect="equal")
    axes.set_axis_off()


def _finer(triangles: Any, longest: float) -> Any:
    corners = triangles.reshape(-1, 3)
    vertices, faces = subdivide_to_size(corners, np.arange(len(corners)).reshape(-1, 3), longest)
    return vertices[faces]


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
