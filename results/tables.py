"""The tables in the two READMEs and the model card."""

import re
from pathlib import Path
from statistics import fmean
from typing import Any

from results.claims import FLAGSHIP
from results.few_labels import DATASETS, PRETRAINED, SHOTS, curve, mean_of
from suite.measure.figures import Stress
from suite.report.columns import count_text, percent
from suite.runs.reproduce import request_of
from suite.runs.request import Request
from suite.runs.store import Run, Store
from suite.studies.grid import read_grid
from zoo.specs import format_spec

HERE = Path(__file__).parent
RUNS = HERE / "runs"
PAGES = (HERE / "README.md", HERE.parent / "README.md", HERE.parent / "docs/hrrp-base.md")
SPLITS = ("angle:9", "angle:90", "angle:180")
ENTRY = "echo-net + pair-net + experts"
HEADLINE = [
    (ENTRY, "robust"),
    ("pair-net", "robust"),
    (FLAGSHIP, "robust"),
    (FLAGSHIP, "quick"),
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


def stress_of(row: Row) -> list[Stress]:
    """Of each seed, or of none unless all were stressed."""
    found = [Run.open(RUNS / run).record.stress for run in row["runs"]]
    return found if all(found) else []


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


def flagship(rows: list[Row]) -> str:
    """Under each protocol that it has run under, at all six of its paper's splits."""
    splits, lines = [f"angle:{block}" for block in (9, 18, 36, 45, 90, 180)], []
    for protocol in ("quick", "point-hrrp", "robust"):
        found = [find(rows, "pec3", FLAGSHIP, protocol, (split,)) for split in splits]
        if any(found):
            lines.append([f"`{protocol}`", *(score(*row) if row else "–" for row in found)])
    return table(["accuracy %", *splits], lines)


def recall(rows: list[Row]) -> str:
    found = find(rows, "pec3", ENTRY, "robust")
    lines = [[row["split"], score(row), *map(percent, row["class_recall"])] for row in found]
    return table(["split", "accuracy %", *(f"{name} recall %" for name in found[0]["classes"])], lines)


def missing_modality(rows: list[Row]) -> str:
    lines, entry = [], find(rows, "pec3", ENTRY, "robust")
    for lost, kept, encoder in (("points", "profile", "echo-net"), ("hrrp", "cloud", "pair-net")):
        curves = ([stress.curves["missing modality"] for stress in stress_of(row)] for row in entry)
        left = [fmean(curve.accuracy[curve.levels.index(lost)] for curve in seeds) for seeds in curves]
        alone = [row["metrics"]["accuracy"] for row in find(rows, "pec3", encoder, "robust")]
        lines += [
            [f"the preset `best`, given only the {kept}", *map(percent, left)],
            [f"`{encoder}` trained alone", *map(percent, alone)],
        ]
    return table(["accuracy %", *SPLITS], lines)


def mstar(rows: list[Row]) -> str:
    splits = ("angle:9", "angle:45", "angle:90")
    lines = [
        [f"`{name}`", *map(score, find(rows, "mstar", name, "robust", splits))]
        for name in ("echo-net", "pca-svm", "template")
    ]
    return table(["accuracy %", *splits], lines)


def ships(rows: list[Row]) -> str:
    shown = [(FLAGSHIP, "quick"), ("msdp-net", "msdp")]
    shown += [(name, "quick") for name in ("sa-net", "tacnn", "msdp-net", "astt", "pca-svm")]
    lines = [
        [f"`{name}`", f"`{protocol}`", score(*find(rows, "ships8", name, protocol, ("given",)))]
        for name, protocol in shown
    ]
    return table(["model", "protocol", "accuracy %"], lines, text_columns=2)


def sats(rows: list[Row]) -> str:
    lines = [
        [f"`{row['name']}`", score(row), " to ".join(map(percent, row["intervals"]["accuracy"]))]
        for row in rows
        if row["data"] == "sats12" and not row["overrides"]
    ]
    return table(["model", "accuracy %", "95% interval"], lines)


def few_labels(rows: list[Row]) -> str:
    lines = []
    for data in DATASETS:
        ours, theirs = curve(rows, data, pretrained=True), curve(rows, data, pretrained=False)
        lines += [
            [f"`{data}`", str(n), score(ours[n]), score(theirs[2 * n]), f"`{theirs[2 * n]['name']}`"]
            for n in SHOTS
        ]
    return table(["data", "N", "pretrained, N labels", "from scratch, 2N labels", "that model"], lines)


def halving(rows: list[Row]) -> str:
    """The means over the datasets."""
    means = [(mean_of(rows, n, pretrained=True), mean_of(rows, 2 * n, pretrained=False)) for n in SHOTS]
    means.append(tuple(map(fmean, zip(*means, strict=True))))
    lines = [[str(n), *map(percent, pair)] for n, pair in zip((*SHOTS, "mean"), means, strict=True)]
    return table(["N", "pretrained, N labels", "from scratch, 2N labels"], lines)


def all_labels(rows: list[Row]) -> str:
    lines = [
        [
            f"`{data}`",
            *(score(*find(rows, data, name, "quick", (split,))) for name in (PRETRAINED, "hrrp-base")),
        ]
        for data, split in DATASETS.items()
    ]
    return table(["all labels", "pretrained", "from scratch"], lines)


def coverage(rows: list[Row]) -> str:
    """How many of each suite's runs are published."""
    stored = {_key(request_of(run.record)) for run in Store(RUNS).runs()[0]}
    lines = []
    for name in ["best", *sorted((HERE / "suites").glob("*.toml"))]:
        grid = read_grid(name)
        wanted = set(map(_key, grid.requests))
        label = f"[{name.name}](suites/{name.name})" if isinstance(name, Path) else f"the preset `{name}`"
        lines.append([label, grid.title, f"{len(wanted & stored)} of {len(wanted)}"])
    return table(["suite", "what", "runs published"], lines, text_columns=2)


def _key(request: Request) -> tuple[Any, ...]:
    """What tells published runs apart, without their data at hand."""
    named = (
        getattr(request, key) for key in ("hrrp", "pc", "fuse", "protocol", "epochs", "shots", "init", "seed")
    )
    return Path(str(request.data)).stem, request.split or "given", *named


def fill(page: Path, rows: list[Row]) -> None:
    """Replace what stands between <!-- NAME --> and <!-- end --> by that table."""
    makers = (
        few_labels,
        halving,
        all_labels,
        headline,
        flagship,
        ships,
        recall,
        missing_modality,
        mstar,
        sats,
        coverage,
    )
    tables = {each.__name__: each for each in makers}
    page.write_text(
        re.sub(
            r"<!-- (\w+) -->\n.*?<!-- end -->",
            lambda match: f"<!-- {match[1]} -->\n{tables[match[1]](rows)}\n<!-- end -->",
            page.read_text("utf-8"),
            flags=re.DOTALL,
        ),
        "utf-8",
    )
