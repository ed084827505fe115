"""The papers' main claims, each as one model against its rivals, judged by the leaderboard's paired test."""

from pathlib import Path
from typing import Any, NamedTuple

import suite
from suite.report.columns import percent

FLAGSHIP = "cnn-transformer + dgcnn + bica"
FUSERS = [
    "concat",
    "add",
    "product",
    "gating",
    "self-attention",
    "linear-attention",
    "efficient-attention",
    "bi-mamba",
]
PARTNERS = ["pointnet", "pointnet2", "point-transformer", "pointmlp", "pointmamba"]
ABLATIONS = ["block=none", "sp=false", "fp=false", "hsf=false"]

INTRODUCTION = """# Do the papers' claims hold here?

Each claim says that one model beats some rivals. It is tested on this project's
[simulated data](../docs/simulator.md), under `quick`, with three seeds and
[the paired test](../docs/leaderboard.md) at the 5% level. That is never the papers' own experiment, so a
claim that fails here may hold on their data or with their longer training.

A claim *holds* if the model beats every rival, *fails* if any rival beats it, and is otherwise *within
noise*. It is *open* while a run that could decide it is missing. No test is corrected for the others.
"""


class Claim(NamedTuple):
    text: str
    data: str
    split: str
    model: str
    rivals: list[str]


CLAIMS = [
    *(
        Claim("Fusion beats either modality", "pec3", split, FLAGSHIP, ["cnn-transformer", "dgcnn"])
        for split in ("angle:9", "angle:90", "angle:180")
    ),
    Claim(
        "Bi-CA beats the other fusers",
        "pec3",
        "angle:90",
        FLAGSHIP,
        [f"cnn-transformer + dgcnn + {fuser}" for fuser in FUSERS],
    ),
    Claim(
        "DGCNN is the best partner",
        "pec3",
        "angle:90",
        FLAGSHIP,
        [f"cnn-transformer + {pc} + bica" for pc in PARTNERS],
    ),
    Claim(
        "Each MSDP-Net module helps",
        "ships8",
        "given",
        "msdp-net",
        [f"msdp-net:{option}" for option in ABLATIONS],
    ),
]


def verdict(comparisons: list[dict[str, Any] | None]) -> str:
    """Of the model's comparison with each rival, or None where a run is missing."""
    found = [each for each in comparisons if each]
    if any(each["significant"] and each["difference"] < 0 for each in found):
        return "fails"
    if len(found) < len(comparisons):
        return "open"
    return "holds" if all(each["significant"] for each in found) else "within noise"


def page(rows: list[dict[str, Any]], runs: Path) -> str:
    summary, sections = ["| claim | data | split | verdict |", "| --- | --- | --- | --- |"], []
    for claim in CLAIMS:
        run_of = {
            row["name"]: row["runs"][0]
            for row in rows
            if (row["data"], row["split"], row["protocol"], row["overrides"])
            == (claim.data, claim.split, "quick", {})
            and row["seeds"] >= 3
        }
        comparisons = [
            suite.compare(run_of[claim.model], run_of[rival], runs)
            if {claim.model, rival} <= set(run_of)
            else None
            for rival in claim.rivals
        ]
        summary.append(f"| {claim.text} | `{claim.data}` | `{claim.split}` | **{verdict(comparisons)}** |")
        if any(comparisons):
            sections.append(_section(claim, comparisons))
    return "\n".join([INTRODUCTION, *summary, *sections]) + "\n"


def _section(claim: Claim, comparisons: list[dict[str, Any] | None]) -> str:
    own = percent(next(each for each in comparisons if each)["a"]["accuracy"])
    lines = [f"\n## {claim.text}, at `{claim.split}`\n\n`{claim.model}` scores {own}%.\n"]
    lines += ["| rival | accuracy % | the model's lead, in points | p |", "| --- | --: | --: | --: |"]
    for rival, each in zip(claim.rivals, comparisons, strict=True):
        cells = "not run | | "
        if each:
            lead, low, high = (f"{100 * share:+.1f}" for share in (each["difference"], *each["interval"]))
            cells = f"{percent(each['b']['accuracy'])} | {lead} [{low}, {high}] | {each['p_value']:.2g}"
        lines.append(f"| `{rival}` | {cells} |")
    return "\n".join(lines)
