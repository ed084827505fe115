"""What results/ says follows from its records."""

import shutil

import pytest

import suite
from results import claims, costs, tables
from suite.measure.figures import Cost
from suite.runs.planner import Planner
from suite.runs.store import Store
from suite.studies.grid import read_grid


@pytest.fixture(scope="module")
def rows():
    return suite.leaderboard(tables.RUNS)


def test_every_record_is_whole_and_on_a_board(rows):
    runs, problems = Store(tables.RUNS).runs()
    assert not problems and {run.record.id for run in runs} == {each for row in rows for each in row["runs"]}


def test_the_pec3_runs_are_those_that_todays_code_would_make(rows):
    planner = Planner()
    grids = map(
        read_grid, ["best", *(tables.HERE / "suites" / f"{name}.toml" for name in ("pec3", "robust"))]
    )
    planned = {planner.plan(request).id for grid in grids for request in grid.requests}
    published = {
        each
        for row in rows
        if row["data"] == "pec3" and row["protocol"] != "point-hrrp"
        for each in row["runs"]
    }
    assert published and published <= planned


@pytest.mark.parametrize("page", tables.PAGES)
def test_the_tables_are_current(page, rows, tmp_path):
    tables.fill(copy := shutil.copy(page, tmp_path / "page.md"), rows)
    assert copy.read_text("utf-8") == page.read_text("utf-8"), "Run python -m results.publish"


def test_the_quickest_pass_is_kept_whole_beside_the_quickest_optimised_latency():
    counted = {"params": 1, "macs": 1, "executed_macs": 1, "macs_by_op": {}, "uncounted": []}
    fields = ("latency_ms", "throughput", "optimized_latency_ms", "optimized_by")
    passes = [(5, 90, 1, "onnx"), (3, 70, 2, "replay"), (4, 80, 3, "replay")]
    kept = costs.quickest([Cost(**counted, **dict(zip(fields, each, strict=True))) for each in passes])
    assert [getattr(kept, field) for field in fields] == [3, 70, 1, "onnx"]


@pytest.mark.parametrize(
    ("leads", "expected"),
    [
        ([(1, True), (2, True)], "holds"),
        ([(1, True), (-1, False)], "within noise"),
        ([(1, True), None], "open"),
        ([(-1, True), None], "fails"),
    ],
)
def test_verdicts(leads, expected):
    assert (
        claims.verdict([each and {"difference": each[0], "significant": each[1]} for each in leads])
        == expected
    )
