"""Write the leaderboard, the claims, the picture and the tables in the two READMEs from the records in runs/.

python -m results.publish
"""

import re
import subprocess
import sys
from pathlib import Path
from statistics import fmean
from typing import Any

import suite
from results import claims
from suite.report.columns import count_text, percent
from suite.report.figures import drawing
from suite.store import Store
from suite.sweep.grid import read_grid
from zoo.specs import format_spec

HERE = Path(__file__).parent
RUNS = HERE / "runs"
SPLITS = ("angle:9", "angle:90", "angle:180")
ENTRY = "echo-net + pair-net + experts"
HEADLINE = [
    (ENTRY, "robust"),
    ("pair-net", "robust"),
    (claims.FLAGSHIP, "robust"),
    (claims.FLAGSHIP, "quick"),
    ("pair-net", "quick"),
    ("dgcnn", "quick"),
    ("conformer", "quick"),
    ("template", "quick"),
]
Row = dict[str, Any]


def find(rows: list[Row], data: str, name: str, protocol: str, splits: tuple[str, ...] = SPLITS) -> list[Row]:
    """A model's row at each split, or none at all unless each has its three seeds."""
    by_split = {
        row["split"]: row
        for row in rows
        if (row["data"], row["name"], format_spec(row["protocol"], row["overrides"]))
        == (data, name, protocol)
        and row["seeds"] >= 3
    }
    return [by_split[split] for split in splits] if set(splits) <= set(by_split) else []


def score(row: Row) -> str:
    return f"{percent(row['metrics']['accuracy'])} ± {percent(row['spread']['accuracy'])}"


def table(header: list[str], lines: list[list[str]], text_columns: int = 1) -> str:
    rule = ["---" if column < text_columns else "--:" for column in range(len(header))]
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, rule, *lines))


def headline(rows: list[Row]) -> str:
    lines = []
    for name, protocol in HEADLINE:
        if found := find(rows, "pec3", name, protocol):
            cost = found[0]["cost"]
            latency = "–" if cost["latency_ms"] is None else f"{cost['latency_ms']:.1f}"
            lines.append(
                [f"`{name}`", f"`{protocol}`", *map(score, found), count_text(cost["macs"]), latency]
            )
    return table(["model", "protocol", *SPLITS, "FLOPs", "ms"], lines, text_columns=2)


def recall(rows: list[Row]) -> str:
    found = find(rows, "pec3", ENTRY, "robust")
    lines = [[row["split"], score(row), *map(percent, row["class_recall"])] for row in found]
    return table(["split", "accuracy %", *(f"{name} recall %" for name in found[0]["classes"])], lines)


def missing_modality(rows: list[Row]) -> str:
    lines, entry = [], find(rows, "pec3", ENTRY, "robust")
    for lost, kept, encoder in (("points", "profile", "echo-net"), ("hrrp", "cloud", "pair-net")):
        left = [
            fmean(curve.accuracy[curve.levels.index(lost)] for curve in (
                Store(RUNS).locate(run).record.stress.curves["missing modality"] for run in row["runs"]
            ))
            for row in entry
        ]  # fmt: skip
        alone = [row["metrics"]["accuracy"] for row in find(rows, "pec3", encoder, "robust")]
        lines += [
            [f"the entry, given only the {kept}", *map(percent, left)],
            [f"`{encoder}` trained alone", *map(percent, alone)],
        ]
    return table(["accuracy %", *SPLITS], lines)


def mstar(rows: list[Row]) -> str:
    splits = ("angle:9", "angle:45", "angle:90")
    lines = [
        [f"`{name}`", *map(score, find(rows, "mstar_hrrp", name, "robust", splits))]
        for name in ("echo-net", "template")
    ]
    return table(["accuracy %", *splits], lines)


def coverage(rows: list[Row]) -> str:
    """How many of each suite's runs are published."""
    stored = {
        (record.data, record.split, record.protocol_label, str(record.model), record.seed)
        for record in (run.record for run in Store(RUNS).runs()[0])
    }
    lines = []
    for name in ["best", *sorted((HERE / "suites").glob("*.toml"))]:
        grid = read_grid(name)
        wanted = {
            (
                Path(str(r.data)).stem,
                r.split or "random",
                r.protocol,
                " + ".join(filter(None, (r.hrrp, r.pc, r.fuse))),
                r.seed,
            )
            for r in grid.requests
        }
        label = f"[{name.name}](suites/{name.name})" if isinstance(name, Path) else f"the preset `{name}`"
        lines.append([label, grid.title, f"{len(wanted & stored)} of {len(wanted)}"])
    return table(["suite", "what", "runs published"], lines, text_columns=2)


def picture(rows: list[Row]) -> None:
    """Accuracy against the width of the gaps in aspect. Other encoders are grey."""
    with drawing(HERE / "accuracy.png", (7.2, 3.6), overwrite=True) as figure:
        axes = figure.subplots()
        for name, protocol in dict.fromkeys([*HEADLINE, *((row["name"], "quick") for row in rows)]):
            accuracy = [100 * row["metrics"]["accuracy"] for row in find(rows, "pec3", name, protocol)]
            if accuracy and (name, protocol) in HEADLINE:
                axes.plot(SPLITS, accuracy, "o-", label=f"{name} ({protocol})", markersize=4)
            elif accuracy:
                grey = axes.plot(SPLITS, accuracy, color="0.85", linewidth=0.8, zorder=1)[0]
        grey.set_label("other models (quick)")
        axes.axhline(100 / 3, color="0.4", linestyle=":", label="chance")
        axes.set(ylabel="Test accuracy on pec3, %", xlabel="Split: wider blocks leave wider aspects unseen")
        figure.legend(loc="outside right center", frameon=False, fontsize=8)


def fill(page: Path, rows: list[Row]) -> None:
    """Replace what stands between <!-- NAME --> and <!-- end --> by that table."""
    tables = {each.__name__: each for each in (headline, recall, missing_modality, mstar, coverage)}
    page.write_text(
        re.sub(
            r"<!-- (\w+) -->\n.*?<!-- end -->",
            lambda match: f"<!-- {match[1]} -->\n{tables[match[1]](rows)}\n<!-- end -->",
            page.read_text("utf-8"),
            flags=re.DOTALL,
        ),
        "utf-8",
    )


def main() -> None:
    for name in ("leaderboard.md", "leaderboard.html"):
        command = ["leaderboard", "--results", RUNS, "--recall", "--papers", "--out", HERE / name]
        subprocess.run([sys.executable, "-m", "suite.cli", *command], check=True)
    rows = suite.leaderboard(RUNS)
    (HERE / "claims.md").write_text(claims.page(rows, RUNS), "utf-8")
    picture(rows)
    for page in (HERE / "README.md", HERE.parent / "README.md"):
        fill(page, rows)


if __name__ == "__main__":
    main()
