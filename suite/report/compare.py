"""Whether two configurations differ in accuracy, over all their stored seeds."""

from typing import Any

from suite.measure.significance import paired_test
from suite.report.answers import Scored, report_left_out, scored_runs, standing
from suite.report.columns import percent
from suite.report.rows import collector_paused, mean_and_spread, read_runs
from suite.report.table import Table
from suite.runs.store import RECORD, Run, RunReference, Store
from suite.runtime.files import DEFAULT_RESULTS, Location
from zoo.errors import ZooError, require


def compare(a: RunReference, b: RunReference, results: Location = DEFAULT_RESULTS) -> dict[str, Any]:
    """Test A's accuracy against B's, paired by view. Each is a run's id, folder or record, and stands for
    all seeds of its configuration in `results` and beside that folder."""
    store = Store(results)
    named = [store.locate(reference) for reference in (a, b)]
    with collector_paused():
        stored = stored_beside(store, named)
    first, second = (seeds_of(run, stored) for run in named)
    _check_comparable(first[0], second[0])
    shares, view = standing(first)
    found = paired_test(shares, standing(second)[0], view)
    return {
        "a": _side(first),
        "b": _side(second),
        "data": first[0].record.data,
        "split": first[0].record.split,
        "test_views": first[0].record.counts.test_views,
        "metric": first[0].record.ranked_by,
        "difference": found.difference,
        "interval": list(found.interval),
        "p_value": found.p_value,
        "significant": found.significant,
        "warnings": _warnings(first, second),
    }


def comparison_table(found: dict[str, Any]) -> Table:
    sides = {"A": found["a"], "B": found["b"]}
    cells = [
        [
            letter,
            side["name"],
            side["protocol"],
            str(side["seeds"]),
            percent(side["accuracy"]) + (f" ± {percent(side['spread'])}" if side["seeds"] > 1 else ""),
        ]
        for letter, side in sides.items()
    ]
    title = f"{found['data']}, split {found['split']}, {found['test_views']:,} test views"
    return Table(title, ["", "Model", "Protocol", "Seeds", "Accuracy %"], cells, [], text_columns=3)


def verdict(found: dict[str, Any]) -> list[str]:
    low, high, difference = (100 * share for share in (*found["interval"], found["difference"]))
    p_value = "p < 0.0001" if found["p_value"] < 1e-4 else f"p = {found['p_value']:.3g}"
    plain = found["metric"] == "accuracy"
    better = "is more accurate than" if plain else f"has a higher {found['metric']} than"
    unit = "points" if plain else f"points of {found['metric']}"
    conclusions = {
        True: f"A {better} B." if difference > 0 else f"B {better} A.",
        False: "A and B cannot be told apart at the 5% level.",
        None: "This holds for these two trained models only. For a verdict, bench both with --seeds 3.",
    }
    return [
        f"A − B: {difference:+.1f} {unit}, 95% interval [{low:+.1f}, {high:+.1f}], {p_value}.",
        conclusions[found["significant"]],
        *found["warnings"],
    ]


def stored_beside(store: Store, named: list[Run]) -> list[Run]:
    runs = read_runs(store.folder) if store.folder.is_dir() else []
    for parent in sorted({run.folder.resolve().parent for run in named}):
        if not parent.is_relative_to(store.folder.resolve()):
            for record in sorted(parent.glob(f"[!.]*/{RECORD}")):
                try:
                    runs.append(Run.open(record.parent))
                except (ZooError, OSError) as problem:
                    report_left_out(str(problem))
    return runs


def seeds_of(run: Run, stored: list[Run]) -> list[Scored]:
    config = run.record.config.model_copy(update={"fold": None})
    others = (other for other in stored if other.record.config.model_copy(update={"fold": None}) == config)
    alike = scored_runs([run, *others])
    named = next((each for each in alike if run.record.id in (record.id for record in each.records)), None)
    if not named:
        raise ZooError(
            f"The run {run.folder} is damaged, or lacks its other folds. Train it again with `zoo bench`."
        )
    return [each for each in alike if (each.experiment, each.model) == (named.experiment, named.model)]


def _check_comparable(a: Scored, b: Scored) -> None:
    fix = "A paired test needs the same test samples: bench both with one --data and --split."
    data, split = (
        [f"{run.record.data} (hash {run.record.config.data_hash})" for run in (a, b)],
        [run.record.split for run in (a, b)],
    )
    same_data = a.record.config.data_hash == b.record.config.data_hash
    require(same_data, f"A and B ran on different data, {data[0]} and {data[1]}. {fix}")
    require(split[0] == split[1], f"A and B ran on different splits, {split[0]} and {split[1]}. {fix}")
    require(a.exam.digest == b.exam.digest, f"A and B were tested on different samples of {data[0]}. {fix}")
    require(
        a.record.ranked_by == b.record.ranked_by,
        "A and B ran on different tasks. Bench both with one --task.",
    )
    require(
        (a.setting, a.model) != (b.setting, b.model),
        f"A and B are seeds of one configuration, {a.record.name}. Name a run of another one.",
    )


def _side(seeds: list[Scored]) -> dict[str, Any]:
    record = seeds[0].record
    accuracy, spread = mean_and_spread([run.record.metrics.accuracy for run in seeds])
    return {
        "name": record.name,
        "model": record.model.model_dump(),
        "protocol": record.board_label,
        "seeds": len(seeds),
        "runs": [each.id for run in seeds for each in run.records],
        "accuracy": accuracy,
        "spread": spread if len(seeds) > 1 else None,
    }


def _warnings(a: list[Scored], b: list[Scored]) -> list[str]:
    warnings, sides = [], {"A": a, "B": b}
    if a[0].setting != b[0].setting:
        labels = " and ".join(dict.fromkeys(seeds[0].record.board_label for seeds in (a, b)))
        versions = "two versions of " * (a[0].record.board_label == b[0].record.board_label)
        warnings.append(f"The protocols differ ({versions}{labels}), so training may explain a difference.")
    single = [letter for letter, seeds in sides.items() if len(seeds) == 1]
    if len(single) == 2:
        warnings.append("With one seed each, training noise is untested, so there is no verdict.")
    elif single:
        warnings.append(
            f"{single[0]} has one seed, so its training noise is untested, and taken to equal the other's. "
            "Bench it with --seeds 3."
        )
    return warnings + [
        f"{letter} was still improving at its last epoch."
        for letter, seeds in sides.items()
        if any(record.training.still_improving for run in seeds for record in run.records)
    ]
