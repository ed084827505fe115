"""The papers' own figures, set beside ours. They come from other data, so they are never ranked."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from pydantic import BaseModel

from suite.report.answers import spec_key
from suite.report.columns import IMPROVING, NOT_MEASURED, mean_text
from suite.report.pivot import Pivot
from suite.report.rows import Row
from suite.report.table import Table
from suite.runs.records import ModelSpecs

_SCORES = ("accuracy", "f1")


class Figure(BaseModel):
    name: str
    model: ModelSpecs
    split: str
    accuracy: str = ""  # as printed: "80.75 ± 0.34"
    f1: str = ""


class Paper(BaseModel):
    paper: str
    source: str
    beside: str
    data: str
    figures: list[Figure]

    @property
    def title(self) -> str:
        return f"{self.paper}'s own figures, from other data"

    def relates_to(self, pivot: Pivot) -> bool:
        row = pivot.boards[0].rows[0]
        return row.data.partition(":")[0] == self.beside and not (row.task or row.temporal or row.aspect)

    def as_run_in(self, pivot: Pivot) -> "Paper":
        """With only the figures that `pivot` has a row for."""
        ours = _our_rows(pivot)
        return self.model_copy(update={"figures": [each for each in self.figures if _key(each) in ours]})


def papers_for(pivots: list[Pivot]) -> list[Paper]:
    """The papers whose recipe one of these datasets follows, or all of them if there is none."""
    stored = tomllib.loads(files("suite.report").joinpath("papers.toml").read_text("utf-8"))
    papers = [Paper(**paper) for paper in stored["paper"]]
    return [paper for paper in papers if any(map(paper.relates_to, pivots))] or papers


@cache
def names_in_papers() -> dict[str, list[str]]:
    """What the papers call each model, by its `spec_key`."""
    found: dict[str, list[str]] = {}
    for figure in (figure for paper in papers_for([]) for figure in paper.figures):
        names = found.setdefault(_key(figure)[0], [])
        names += [figure.name] * (figure.name not in names)
    return found


def paper_tables(pivots: list[Pivot]) -> list[Table]:
    """A table for each of our datasets and protocols that a paper can stand beside.

    The fullest lists all of the paper's figures, and the others those that they have a row for.
    """
    tables = []
    for paper in papers_for(pivots):
        related = [(pivot, paper.as_run_in(pivot)) for pivot in pivots if paper.relates_to(pivot)]
        related.sort(key=lambda pair: -len(pair[1].figures))
        tables.append(paper_table(paper, related[0][0] if related else None))
        tables += [paper_table(part, pivot) for pivot, part in related[1:] if part.figures]
    return tables


def paper_table(paper: Paper, pivot: Pivot | None) -> Table:
    ours = _our_rows(pivot) if pivot else {}
    header = ["Model", "In the paper", "Split", "Paper's accuracy %", "Paper's F1 %"]
    header += ["Our accuracy %", "Our F1 %"] * bool(pivot)
    cells, improving = [], False
    for figure in paper.figures:
        row = ours.get(_key(figure))
        mark = f"{IMPROVING} " * bool(row and row.still_improving)
        improving |= bool(mark)
        scores = [getattr(figure, score) or NOT_MEASURED for score in _SCORES]
        scores += [mark + mean_text(row, score) if row else NOT_MEASURED for score in _SCORES if pivot]
        cells.append([row.name if row else str(figure.model), figure.name, figure.split, *scores])
    notes = [
        f"The paper's figures ({paper.source}) come from {paper.data}. That is not our experiment, so they "
        "are not ranked with ours.",
        f"{NOT_MEASURED} not stated in the paper's text{', or not run here' * bool(pivot)}.",
        *[f"{IMPROVING} still improving at its last epoch."] * improving,
    ]
    title = paper.title + (f", beside ours on {pivot.title}" if pivot else "")
    return Table(title, header, cells, notes, text_columns=3)


def paper_rows(pivots: list[Pivot]) -> list[dict[str, Any]]:
    """The figures in the shape of our rows, on boards of their own and with no rank."""
    return [
        {
            "board": paper.title,
            "rank": None,
            "paper": f"{paper.paper}, {paper.source}",
            "name": figure.name,
            "model": figure.model.model_dump(),
            "data": f"other data: {paper.data}",
            "split": figure.split,
            "metrics": _shares(figure, 0),
            "spread": _shares(figure, 1) or None,
        }
        for paper in papers_for(pivots)
        for figure in paper.figures
    ]


def _shares(figure: Figure, place: int) -> dict[str, float]:
    printed = {score: getattr(figure, score).replace("±", "").split() for score in _SCORES}
    return {score: round(float(parts[place]) / 100, 6) for score, parts in printed.items() if parts[place:]}


def _our_rows(pivot: Pivot) -> dict[tuple[str, str], Row]:
    rows = (row for board in reversed(pivot.boards) for row in reversed(board.rows))
    return {_key(row): row for row in rows if not (row.input or row.loss or row.init or row.self_reported)}


def _key(entry: Row | Figure) -> tuple[str, str]:
    return spec_key(entry.model.hrrp, entry.model.pc, entry.model.fuse), entry.split
