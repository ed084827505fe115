"""Point-HRRP-Net's Figure 8: cross-attention on the profile, its spectrum and the cloud."""

from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor

from suite.data.dataset import Dataset
from suite.measure.attention_maps import attention_received
from suite.train.batches import rows_of
from zoo.hrrp.cnn_transformer import CnnTransformer
from zoo.inputs import scale_clouds
from zoo.layers import Stem
from zoo.model import Classifier


def draw_attention(figure: Figure, model: Classifier, dataset: Dataset, rows: list[int]) -> None:
    """One line a sample. Tokens that have no known place in the input are drawn as bars."""
    two_streams = isinstance(model.hrrp, CnnTransformer)
    along_range = any(isinstance(layer, Stem) for layer in model.hrrp.modules())
    figure.set_size_inches(3.8 * (2 + two_streams), 2.6 * len(rows) + 0.3)
    for line, row in zip(figure.subplots(len(rows), 2 + two_streams, squeeze=False), rows, strict=True):
        sample = rows_of(dataset, model.input_shapes, np.array([row]), torch.device("cpu")).take(slice(1))
        # As multiples of an even share, so that 1 means no preference.
        on_hrrp, on_points = (w * len(w) for w in attention_received(model, sample).values())
        profile, cloud = model.input("hrrp", sample["hrrp"])[0, 0], scale_clouds(sample["points"])[0]
        if two_streams:
            on_time, on_spectrum = on_hrrp.chunk(2)
            _on_curve(line[0], profile, on_time, on_hrrp, "range cell")
            _on_curve(
                line[1], torch.fft.fft(profile, norm="ortho").abs(), on_spectrum, on_hrrp, "frequency bin"
            )
            line[1].set_title("points → spectrum")
        elif along_range:
            _on_curve(line[0], profile, on_hrrp, on_hrrp, "range cell")
        else:
            _as_bars(line[0], on_hrrp)
        _on_cloud(line[-1], cloud, on_points) if len(on_points) == len(cloud) else _as_bars(
            line[-1], on_points
        )
        aspect = "" if dataset.aspect_deg is None else f" at {dataset.aspect_deg[row]:.0f}°"
        line[0].set_title(f"{dataset.classes[dataset.label[row]]}{aspect}: points → profile")
        line[-1].set_title("profile → points")


def _on_curve(axes: Any, curve: Tensor, weights: Tensor, scale: Tensor, label: str) -> None:
    extent = (-0.5, len(curve) - 0.5, 0, 1.05 * float(curve.max()) or 1)
    image = axes.imshow(
        weights[None].numpy(),
        extent=extent,
        aspect="auto",
        vmin=scale.min(),
        vmax=scale.max(),
        interpolation="nearest",
    )
    axes.plot(curve.numpy(), color="white", linewidth=1.2)
    axes.set_xlabel(label)
    axes.figure.colorbar(image, ax=axes, label="× an even share")


def _on_cloud(axes: Any, cloud: Tensor, weights: Tensor) -> None:
    order = weights.argsort()
    dots = axes.scatter(*cloud[order, :2].T.numpy(), c=weights[order].numpy(), s=10)
    axes.set(xlabel="x", ylabel="y", xlim=(-0.55, 0.55), ylim=(-0.55, 0.55), aspect="equal")
    axes.figure.colorbar(dots, ax=axes, label="× an even share")


def _as_bars(axes: Any, weights: Tensor) -> None:
    axes.bar(range(len(weights)), weights.numpy(), 1)
    axes.set(xlabel="token", ylabel="× an even share")
