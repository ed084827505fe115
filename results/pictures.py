"""The pictures in the READMEs and the model card."""

import numpy as np

from results.claims import FLAGSHIP
from results.few_labels import DATASETS, SHOTS, curve
from results.tables import ENTRY, HEADLINE, HERE, SPLITS, Row, find, stress_of
from suite.report.figures import drawing

COLOURS = {model: f"C{number}" for number, model in enumerate(HEADLINE)}


def accuracy_by_split(rows: list[Row]) -> None:
    """Accuracy against the width of the gaps in aspect. Other encoders are grey."""
    with drawing(HERE / "accuracy.png", (7.2, 3.6), overwrite=True) as figure:
        axes = figure.subplots()
        for name, protocol in dict.fromkeys([*HEADLINE, *((row["name"], "quick") for row in rows)]):
            accuracy = [100 * row["metrics"]["accuracy"] for row in find(rows, "pec3", name, protocol)]
            if accuracy and (name, protocol) in HEADLINE:
                axes.plot(
                    SPLITS,
                    accuracy,
                    "o-",
                    label=f"{name} ({protocol})",
                    markersize=4,
                    color=COLOURS[name, protocol],
                )
            elif accuracy:
                grey = axes.plot(SPLITS, accuracy, color="0.85", linewidth=0.8, zorder=1)[0]
        grey.set_label("other models (quick)")
        axes.axhline(100 / 3, color="0.4", linestyle=":", label="chance")
        axes.set(ylabel="Test accuracy on pec3, %", xlabel="Split: wider blocks leave wider aspects unseen")
        figure.legend(loc="outside right center", frameon=False, fontsize=8)


def accuracy_by_labels(rows: list[Row]) -> None:
    """Means of the seeds, in bands of their standard deviation."""
    with drawing(HERE / "labels.png", (7.2, 3.0), overwrite=True) as figure:
        for axes, data in zip(figure.subplots(1, len(DATASETS)), DATASETS, strict=True):
            for pretrained, label in (
                (True, "hrrp-base, pretrained"),
                (False, "the best of five from scratch"),
            ):
                found = curve(rows, data, pretrained)
                mean, spread = (
                    100 * np.array([row[key]["accuracy"] for row in found.values()])
                    for key in ("metrics", "spread")
                )
                axes.plot([*found], mean, "o-", markersize=4, label=label)
                axes.fill_between([*found], mean - spread, mean + spread, alpha=0.2, linewidth=0)
            axes.set(title=data, xlabel="Labels a class", xscale="log")
            axes.set_xticks(ticks := (*SHOTS, 2 * SHOTS[-1]), map(str, ticks))
            axes.minorticks_off()
        figure.supylabel("Test accuracy, %", size=9)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)


def stress_curves(rows: list[Row]) -> None:
    """The mean of three seeds at `angle:9`, in a band from the lowest to the highest."""
    names = ("noise", "range shift", "rotation", "jitter", "dropped points", "combined")
    with drawing(HERE / "stress.png", (7.2, 5.2), overwrite=True) as figure:
        panels = dict(zip(names, figure.subplots(2, 3, sharey=True).ravel(), strict=True))
        for model in ((ENTRY, "robust"), (FLAGSHIP, "robust"), (FLAGSHIP, "quick")):
            seeds = [each for row in find(rows, "pec3", *model, ("angle:9",)) for each in stress_of(row)]
            for name, axes in panels.items() if seeds else ():
                curve = seeds[0].curves[name]
                accuracy = 100 * np.array([each.curves[name].accuracy for each in seeds])
                axes.plot(
                    curve.levels, accuracy.mean(0), color=COLOURS[model], label="{} ({})".format(*model)
                )
                band = (accuracy.min(0), accuracy.max(0))
                axes.fill_between(curve.levels, *band, color=COLOURS[model], alpha=0.2, linewidth=0)
                axes.set(
                    title=name,
                    xlabel=curve.unit,
                    ylim=(25, 101),
                    xticks=range(0, 10, 9 if name == "combined" else 3),
                )
        for axes in panels.values():
            axes.axhline(100 / 3, color="0.4", linestyle=":", label="chance")
        figure.supylabel("Test accuracy on pec3 at angle:9, %", size=9)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
