"""The figures of one run."""

import functools
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, MaxNLocator, PercentFormatter

from suite.data.dataset import Dataset
from suite.data.loading import DataSource
from suite.data.views import Index
from suite.report.attention_figure import draw_attention
from suite.report.figures import FORMATS, check_figure_path, drawing
from suite.runs.locations import data_of
from suite.runs.store import Run, RunReference, Store
from suite.runs.test import features_and_logits
from suite.runs.trained import restore
from suite.runtime.errors import reported_as_failure
from suite.runtime.files import DEFAULT_RESULTS, Location
from suite.runtime.progress import console, progress
from suite.train.batches import Rows, rows_of
from zoo.errors import ZooError, require, unknown
from zoo.fusers.attention import BiCrossAttention
from zoo.model import Classifier

_MOST_EMBEDDED = 2000
_MOST_IN_LEGEND = 20
_ASPECT_BINS = 20


class Subject:
    """A run, with its model and data loaded only if a figure needs them."""

    def __init__(self, run: Run, data: DataSource | None, sample: int | None) -> None:
        self.run, self.record, self.data, self.sample = run, run.record, data, sample
        self.test = run.predictions().known
        self.rows = self.test.index.astype(np.int64)

    @functools.cached_property
    def model(self) -> Classifier:
        return restore(self.run)

    @functools.cached_property
    def dataset(self) -> Dataset:
        return data_of(self.record, self.data)

    def inputs(self, rows: Index) -> Rows:
        told = (self.model.frames, self.record.config.aspect_error)
        return rows_of(self.dataset, self.model.input_shapes, rows, torch.device("cpu"), *told)


def plot(
    run: RunReference,
    out: Location | None = None,
    *,
    kinds: Sequence[str] = (),
    format: str = "png",
    data: DataSource | None = None,
    sample: int | None = None,
    force: bool = False,
    results: Location = DEFAULT_RESULTS,
) -> list[Path]:
    """Draw a run's figures into the folder `out`, and return their paths.

    Without `kinds`, those that the run does not allow are named on standard error and left out.
    """
    for what, name, choices in [
        ("format", format.lower(), FORMATS),
        *(("figure", kind, FIGURES) for kind in kinds),
    ]:
        if name not in choices:
            raise unknown(what, name, choices)
    subject = Subject(Store(results).locate(run), data, sample)
    if data is not None:
        _ = subject.dataset  # data that was asked for and is wrong is an error, not a figure left out
    folder = Path(out or f"figures-{subject.record.id}")
    require(
        folder.suffix.lower()[1:] not in FORMATS,
        f"--out is a folder, not {folder}. Choose files with --kind and --format.",
    )
    paths, drawn = {kind: folder / f"{kind}.{format.lower()}" for kind in kinds or FIGURES}, []
    for path in paths.values():
        check_figure_path(path, force)
    with progress("Drawing", len(paths)) as advance:
        for kind, path in paths.items():
            try:
                with reported_as_failure(), drawing(path, (5.5, 4), force) as figure:
                    FIGURES[kind](figure, subject)
                    figure.suptitle(
                        f"{subject.record.name}, {subject.record.data} at {subject.record.split}", wrap=True
                    )
                drawn.append(path)
            except ZooError as reason:
                if kinds:
                    raise
                console.print(f"No {kind} figure: {reason}", soft_wrap=True)
            advance()
    return drawn


def _confusion(figure: Figure, subject: Subject) -> None:
    counts, names = np.array(subject.record.confusion), subject.record.classes
    share, side = counts / np.maximum(counts.sum(1, keepdims=True), 1), min(3 + 0.3 * len(names), 14)
    figure.set_size_inches(side + 1.2, side)
    axes = figure.subplots()
    figure.colorbar(
        axes.imshow(share, cmap="Blues", vmin=0, vmax=1), label="share of the true class", shrink=0.8
    )
    axes.set(xlabel="predicted", ylabel="true")
    if len(names) <= 60:
        axes.set_xticks(range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(names)), names)
        for row, column in zip(*counts.nonzero(), strict=True):
            colour = "white" if share[row, column] > 0.55 else "black"
            axes.text(column, row, counts[row, column], ha="center", va="center", color=colour, size=8)


def _tsne(figure: Figure, subject: Subject) -> None:
    from sklearn.manifold import TSNE

    model, places = subject.model, np.random.RandomState(0).permutation(len(subject.rows))[:_MOST_EMBEDDED]
    require(len(places) >= 5, "t-SNE needs at least five test samples.")
    features = features_and_logits(model, subject.inputs(subject.rows[places]))[0].numpy()
    label = subject.test.label[places]
    require(np.ptp(features, axis=0).any(), "the model gives every sample the same features.")
    plane = TSNE(perplexity=min(30, len(places) / 4), random_state=0).fit_transform(features)
    axes: Any = figure.subplots()
    handles = {
        name: axes.scatter(*plane[label == n].T, s=12, color=colour) for n, name, colour in _classes(subject)
    }
    wrong = subject.test.predicted[places] != label
    rings = axes.scatter(*plane[wrong].T, s=36, facecolors="none", edgecolors="black", linewidths=0.5)
    axes.set(xticks=[], yticks=[], xlabel="t-SNE of the test samples' features")
    _legend(axes, [*handles.items(), ("misclassified", rings)])


def _aspect(figure: Figure, subject: Subject) -> None:
    require(subject.dataset.aspect_deg is not None, f"{subject.record.data} has no aspect angles.")
    angle, test = np.asarray(subject.dataset.aspect_deg)[subject.rows], subject.test
    edges = np.histogram_bin_edges(subject.dataset.aspect_deg, _ASPECT_BINS)  # type: ignore[arg-type]
    groups = {name: test.label == number for number, name, _ in _classes(subject)[:_MOST_IN_LEGEND]}
    lines = [*groups.items(), ("all classes", np.ones(len(angle), bool))]
    with np.errstate(invalid="ignore"):  # a bin with no test sample stays blank
        shares = [
            np.histogram(angle[of & (test.predicted == test.label)], edges)[0]
            / np.histogram(angle[of], edges)[0]
            for _, of in lines
        ]
    figure.set_size_inches(6.5, 3.2 + 0.22 * len(groups))
    overall, by_class = figure.subplots(2, sharex=True, height_ratios=[8, len(groups) + 1])
    overall.bar(edges[:-1], shares[-1], np.diff(edges), align="edge", edgecolor="white")
    overall.plot(angle, np.full(len(angle), -0.03), "|", color="black", markersize=4, markeredgewidth=0.5)
    overall.set(ylabel="accuracy", ylim=(-0.06, 1.02))
    overall.yaxis.set_major_formatter(PercentFormatter(1))
    mesh = by_class.pcolormesh(edges, np.arange(len(groups) + 1), shares[:-1], vmin=0, vmax=1, cmap="cividis")
    by_class.set_yticks(np.arange(len(groups)) + 0.5, list(groups))
    by_class.set(xlabel="aspect (°); ticks above mark the test views", ylim=(len(groups), 0))
    figure.colorbar(mesh, ax=by_class, label="recall", aspect=6)


def _training(figure: Figure, subject: Subject) -> None:
    training = subject.record.training
    require(training.epochs, "a classical model has no epochs.")
    figure.set_size_inches(8, 3.2)
    loss, accuracy = figure.subplots(1, 2)
    epochs = np.arange(1, training.epochs + 1)
    loss.semilogy(epochs, training.train_loss, ".-", label="training (augmented)")
    loss.semilogy(epochs, training.val_loss, ".-", label="validation")
    accuracy.plot(epochs, training.val_accuracy, ".-", color="C1")
    accuracy.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    for axes, name in ((loss, "loss"), (accuracy, "validation accuracy")):
        axes.axvline(training.best_epoch, color="grey", linestyle=":", label="chosen checkpoint")
        axes.set(xlabel="epoch", ylabel=name)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    loss.yaxis.set_major_formatter("{x:g}")  # the default is a formula, and formulas are off
    loss.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(1, 0.4)))
    figure.legend(*loss.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)


def _stress(figure: Figure, subject: Subject) -> None:
    if subject.record.stress is None:
        raise ZooError(f"run `zoo stress {shlex.quote(str(subject.run.folder))}` first.")
    curves = subject.record.stress.curves
    columns = min(4, len(curves))
    lines = -(-len(curves) // columns)
    figure.set_size_inches(3 * columns, 2.9 * lines)
    panels = figure.subplots(lines, columns, sharey=True, squeeze=False).ravel()
    for axes, (name, curve) in zip(panels, curves.items(), strict=False):
        if name == "missing modality":
            axes.bar(curve.levels, curve.accuracy, 0.5)
        else:
            axes.plot(curve.levels, curve.accuracy, "o-", markersize=4)
            axes.tick_params("x", labelrotation=90 if max(map(len, curve.levels)) > 3 else 0, labelsize=8)
        axes.axhline(subject.record.metrics.accuracy, color="grey", linestyle=":")
        axes.set(title=name, xlabel=curve.unit, ylim=(0, 1.03))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.supylabel("test accuracy (dotted: undisturbed)", size=9)
    for axes in panels[len(curves) :]:
        axes.remove()


def _attention(figure: Figure, subject: Subject) -> None:
    require(isinstance(subject.model.fuser, BiCrossAttention), "the model has no cross-attention fuser.")
    require(not subject.model.frames, "it is drawn for single frames.")
    dataset, test = subject.dataset, subject.test
    if subject.sample is None:  # a test sample of each of the first classes
        rows = [
            (of := subject.rows[test.label == number])[len(of) // 4] for number in np.unique(test.label)[:3]
        ]
    else:
        require(0 <= subject.sample < len(dataset), f"--sample must be from 0 to {len(dataset) - 1}.")
        rows = [subject.sample]
    draw_attention(figure, subject.model, dataset, rows)


def _classes(subject: Subject) -> list[tuple[int, str, Any]]:
    names = subject.record.classes
    palette = colormaps["tab10" if len(names) <= 10 else "tab20"]
    return [(n, names[n], palette(n % palette.N)) for n in np.unique(subject.test.label).tolist()]


def _legend(axes: Any, entries: list[tuple[str, Any]]) -> None:
    if len(entries) <= _MOST_IN_LEGEND + 1:
        legend = axes.legend(
            [mark for _, mark in entries],
            ["x"] * len(entries),
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
        )
        for text, (name, _) in zip(legend.get_texts(), entries, strict=True):
            text.set_text(name)  # set afterwards, since a legend hides names that start with _


FIGURES: dict[str, Callable[[Figure, Subject], None]] = {
    "confusion": _confusion,
    "tsne": _tsne,
    "aspect": _aspect,
    "training": _training,
    "stress": _stress,
    "attention": _attention,
}
