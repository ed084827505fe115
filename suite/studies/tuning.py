"""`--trials`: Optuna proposes settings, validation data judges them, and the winner alone is tested.

Trials go in waves of fixed sizes. A wave's settings and its bar for pruning follow from the waves before it,
so the outcome does not depend on how many trials run at once, on their speed, or on a stop.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from suite.runs.plan import Plan
from suite.runs.planner import Planner
from suite.runs.records import Trial
from suite.runs.spaces import Range, values_of, with_settings
from suite.runs.store import Outcome, Store
from suite.runtime.errors import RunFailed
from suite.studies.jobs import Job
from suite.studies.trials import Bar, Tried, bar_of, test_winner, try_out
from zoo.errors import ZooError

_AT_RANDOM = 5  # trials, before the sampler has anything to learn from


def outcome_of(
    plan: Plan,
    planner: Planner,
    store: Store,
    do: Callable[[Job], Any],
    side_by_side: Callable[..., Iterable[Any]] = map,
) -> Outcome:
    """Of any plan. `do` carries out one job, and `side_by_side` maps a function as `map` does."""
    if not plan.request.trials:
        return do(Job(plan, plan))

    def attempt(bar: Bar, number: int, settings: dict[str, Any]) -> Tried:
        try:
            own = planner.plan(with_settings(plan.request, settings))
        except ZooError as error:  # such as heads that do not divide a width
            return Tried(Trial(number=number, settings=settings, state="failed", error=str(error)))
        if not (tried := Tried.from_bytes(store.checkpoint(plan.id, f"{own.id}-done"))):
            tried = do(Job(plan, own, partial(try_out, bar), own.id, f"trial {number}"))
            store.save_checkpoint(plan.id, tried.to_bytes(), f"{own.id}-done")
        return replace(tried, trial=tried.trial.model_copy(update={"number": number, "settings": settings}))

    search, done = _Search(plan.config.space, plan.request.seed), list[Tried]()
    for wave in _waves(plan.request.trials):
        bar = bar_of([each.history for each in done if each.trial.state == "complete"])
        asked = [
            search.ask([*(each.trial.settings for each in done), *search.waiting]) if n else {} for n in wave
        ]
        done += side_by_side(partial(attempt, bar), wave, asked)
        search.tell([each.trial for each in done[wave.start :] if each.trial.number])
        winner = max(done, key=lambda each: _merit(each.trial))
        done = [each if each is winner else replace(each, weights=b"") for each in done]
    if winner.trial.state != "complete":
        raise RunFailed(f"Every trial failed. The first, with the default settings: {done[0].trial.error}")
    best = planner.plan(with_settings(plan.request, winner.trial.settings))
    outcome = do(Job(plan, best, partial(test_winner, winner), "test", "test"))
    own = {"id": plan.id, "model": plan.model_specs, "overrides": plan.overrides, "config": plan.config}
    own |= {"trials": [each.trial for each in done], "best_trial": winner.trial.number, "tuned": best.config}
    return replace(outcome, record=outcome.record.model_copy(update=own | plan.variant.chosen()))


def _waves(trials: int) -> Iterator[range]:
    """Small at first, so that there soon is a bar, and then about half as large as all before."""
    start = 0
    while start < trials:
        yield range(start, start := min(trials, start + max(2, start // 4 * 2)))


def _merit(trial: Trial) -> float:
    """Validation accuracy, with ties going to the lower loss."""
    if trial.val_accuracy is None or trial.val_loss is None:
        return -3.0
    return trial.val_accuracy + 1e-7 / (1 + trial.val_loss) - 2 * (trial.state != "complete")


class _Search:
    def __init__(self, space: dict[str, str], seed: int) -> None:
        import optuna

        self.space, self._asked = {key: values_of(text) for key, text in space.items()}, list[Any]()
        self.waiting: list[dict[str, Any]] = []
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)  # it would announce a study of a random name
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_AT_RANDOM)
        self.study = optuna.create_study(direction="maximize", sampler=sampler)
        optuna.logging.set_verbosity(verbosity)

    def ask(self, taken: list[dict[str, Any]]) -> dict[str, Any]:
        """Settings other than those `taken`, as long as the space seems to hold any."""
        from optuna.trial import TrialState

        for tries_left in reversed(range(20)):
            trial = self.study.ask()
            settings = {key: _suggested(trial, key, values) for key, values in self.space.items()}
            if settings not in taken or not tries_left:
                break
            self.study.tell(trial, state=TrialState.FAIL)
        self._asked.append(trial)
        self.waiting.append(settings)
        return settings

    def tell(self, wave: list[Trial]) -> None:
        for asked, trial in zip(self._asked, wave, strict=True):
            self.study.tell(asked, _merit(trial))
        self._asked, self.waiting = [], []


def _suggested(trial: Any, key: str, values: Range | list[Any]) -> Any:
    if not isinstance(values, Range):
        return values[trial.suggest_categorical(key, range(len(values)))]
    if isinstance(values.low, int) and isinstance(values.high, int):
        return trial.suggest_int(key, *values, log=values.is_wide)
    return min(
        max(float(f"{trial.suggest_float(key, *values, log=values.is_wide):.3g}"), values.low), values.high
    )
