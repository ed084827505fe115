"""`zoo data info` and `zoo data show`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import suite
from suite.cli.common import AsJson, Independent, Overwrite, Plugins, SplitName, print_json, working
from suite.report.table import Table
from suite.report.terminal import print_table
from zoo.errors import ZooError

if TYPE_CHECKING:
    from suite.data.dataset import Dataset

Data = Annotated[str, Argument(help="A dataset's name, or a path to your own data.")]


def info(
    data: Data = "pec3",
    split: SplitName = None,
    independent: Independent = False,
    plugin: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Classes, shapes and scale; class balance and near-duplicates across a split."""
    from suite.data.splits import make_split
    from suite.data.summary import summarise, summarise_split

    with working(plugin):
        dataset = suite.load_dataset(data)
    summary = summarise(dataset) | {"split": None, "problem": None}
    try:
        summary["split"] = summarise_split(dataset, make_split(dataset, split, independent))
    except ZooError as problem:
        if split:
            raise
        summary["problem"] = str(problem)  # data too small to split can still be described
    print_json(summary) if as_json else _print(summary)


def show(
    data: Data = "pec3",
    out: Annotated[
        Path | None, Option(help="A .png, .svg or .pdf file. The default is the data's name.")
    ] = None,
    aspect: Annotated[float, Option(help="The aspect of the single views, in degrees.")] = 45,
    force: Overwrite = False,
    plugin: Plugins = None,
) -> None:
    """Draw each class's profiles and a cloud."""
    from suite.report.data_figure import draw_dataset

    with working(plugin):
        dataset = suite.load_dataset(data)
    out = out or Path(re.sub(r"[^\w+-]+", "_", dataset.name) + ".png")
    draw_dataset(dataset, out, aspect, force)
    print(f"Wrote {out}")


def print_summary(dataset: "Dataset") -> None:
    from suite.data.summary import summarise

    _print(summarise(dataset))


def _print(summary: dict[str, Any]) -> None:
    facts = [["Samples", f"{summary['samples']:,} in {len(summary['classes'])} classes"]]
    if hrrp := summary["hrrp"]:
        facts += [
            ["Profiles", f"{hrrp['shape'][1]} × {hrrp['shape'][2]} (channels × cells)"],
            ["Scale", f"{hrrp['scale']} ({hrrp['values']})"],
        ]
        facts += [["Channels", ", ".join(hrrp["channels"])]] if hrrp["channels"] else []
        facts += [["Cell size", f"{hrrp['cell_size']:g} m"]] if hrrp["cell_size"] else []
    if points := summary["points"]:
        facts.append(["Clouds", f"{points['shape'][1]} points"])
    facts.append(
        ["Aspects", "{:g}° to {:g}°".format(*summary["aspect_deg"]) if summary["aspect_deg"] else "none"]
    )
    if summary["sequences"]:
        facts.append(
            [
                "Sequences",
                f"{summary['sequences']:,} recordings, whose rows are never shuffled across a split",
            ]
        )
    if summary["meta"]:
        facts.append(["Meta", ", ".join(summary["meta"])])
    print_table(Table(summary["name"], ["", ""], [*facts, ["Hash", summary["hash"]]], []))
    print_table(_class_table(summary))


def _class_table(summary: dict[str, Any]) -> Table:
    from suite.data.summary import NEAR

    counts, split = summary["counts"], summary.get("split")
    columns = {
        "Class": summary["classes"],
        "Samples": counts,
        "Share": [f"{n / sum(counts):.1%}" for n in counts],
    }
    notes = [summary["problem"]] if summary.get("problem") else []
    if split:
        columns |= {"Train": split["train"], "Val": split["val"], "Test": split["test"]}
        if near := split["near_duplicates"]:
            columns["Near-duplicates"] = [
                f"{a} of {b}" for a, b in zip(near["found"], near["checked"], strict=True)
            ]
            notes.append(
                f"Near-duplicates: test profiles that correlate with a training profile by {NEAR} or more."
            )
        notes += filter(None, [split["findings"]])
        if split["moved"]:
            notes.append(f"{split['moved']:,} rows were moved to the side that holds a copy of them.")
    cells = [[str(value) for value in row] for row in zip(*columns.values(), strict=True)]
    return Table(
        f"Classes at split {split['name']}" if split else "Classes",
        list(columns),
        cells,
        notes,
        text_columns=1,
    )
