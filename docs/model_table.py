"""Writes models.md from the registry: python docs/model_table.py"""

import inspect
from pathlib import Path

import zoo
from suite.measure.cost import count_cost
from suite.report.columns import count_text
from zoo.plugins import BUILT_IN
from zoo.registry import Entry, entries
from zoo.specs import format_spec, option_defaults

PAGE = Path(__file__).with_name("models.md")
INTRO = """# Models

<!-- Written by model_table.py, from the registry. -->

Any neural HRRP encoder works with any point encoder and any fuser. Options are shown with their defaults,
and set as `name:key=value,key=value`. [`--trials`](options.md#tuning) tries the values under *searched*.
An *approximation* was built from a description alone. What was
chosen where a paper is silent is in [hrrp-encoders.md](hrrp-encoders.md),
[point-encoders.md](point-encoders.md) and [below](#fusers).

Counts are those of `zoo profile`: 512 cells, 256 points and 3 classes. An encoder is counted alone with its
head, and a fuser with `cnn-transformer` and `dgcnn`. FLOPs are
[multiply-accumulates](measurement.md#flops).
"""
FUSERS = """
Both token sequences are projected to width 64, and the fuser's output goes through an MLP with 64 hidden
units. The attention fusers share one post-norm block with no feed-forward or dropout. Point-HRRP-Net does
not say how Bi-CA's rivals are wired: here `linear-attention` and `efficient-attention` are Bi-CA with
another kernel, and `self-attention` and `bi-mamba` run over the two sequences joined. All five end by mean
pooling each modality. `experts` [gives the logits itself](best.md).
"""
SECTIONS = {"hrrp": "HRRP encoders", "pc": "Point encoders", "fuse": "Fusers"}


def described(entry: Entry) -> str:
    """The cells of a row that need no model built."""
    defaults = {
        key: value for key, value in option_defaults(entry).items() if value is not inspect.Parameter.empty
    }
    options = " ".join(f"`{format_spec('', {key: value})[1:]}`" for key, value in defaults.items())
    searched = " ".join(f"`{part}`" for part in entry.space.split(",") if part)
    summary = entry.summary + " (approximation)" * entry.approximate
    return f"| `{entry.name}` | {summary} | {entry.paper} | {options} | {searched} |"


def counted(entry: Entry) -> str:
    partners = {"hrrp": "cnn-transformer", "pc": "dgcnn"} if entry.kind == "fuse" else {}
    model = zoo.create_model(**partners, **{entry.kind: entry.name}, num_classes=3)
    cost = count_cost(model)
    return (
        " fitted | fitted |"
        if model.is_classical
        else f" {count_text(cost.params)} | {count_text(cost.macs)} |"
    )


def page() -> str:
    lines = [INTRO]
    for kind, title in SECTIONS.items():
        lines += [
            f"## {title}\n",
            "| name | what | paper | options | searched | params | FLOPs |",
            "| --- | --- | --- | --- | --- | --: | --: |",
        ]
        lines += [described(entry) + counted(entry) for entry in entries(kind) if entry.owner == BUILT_IN]
        lines.append(FUSERS if kind == "fuse" else "")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
