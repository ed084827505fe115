"""The conformance check of anything that is registered."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from suite.data.loading import load_dataset
from suite.data.splits import make_split
from suite.measure.cost import example_inputs
from suite.plugin.contract import plain_contract
from suite.plugin.network_checks import SMALL_SIZE, checks_for
from suite.plugin.probe import Probe
from suite.plugin.trial_run import small_run
from suite.runtime.errors import describe_crash
from suite.runtime.progress import progress
from suite.runtime.seeding import seeded
from suite.train.batches import Rows
from suite.train.loop import train
from suite.train.protocols import resolve_protocol
from zoo.contracts import CONTRACTS
from zoo.errors import ZooError, require, unknown
from zoo.model import create_model
from zoo.plugins import BUILT_IN, broken
from zoo.registry import KINDS, lookup, names
from zoo.specs import resolve


def check_plugin(spec: str, kind: str | None = None) -> list[dict[str, Any]]:
    """Run every check on a registered name. Each result has `check`, `passed` and a failure's `message`."""
    kind = kind or _kind_of(spec.partition(":")[0].strip())
    resolved = resolve(kind, spec.partition(":")[0] if kind == "split" else spec)
    checks: dict[str, Callable[[], None]]
    if kind in SMALL_SIZE:
        probe = Probe(resolved, SMALL_SIZE[kind])
        checks = {check.__name__: partial(check, probe) for check in checks_for(kind)}
    elif kind not in ("data", "protocol"):
        checks = {"contract": partial(plain_contract, resolved)} if kind in CONTRACTS else {}
        checks["small_run"] = partial(small_run, kind, spec)
    else:
        checks = {
            check.__name__: partial(check, spec)
            for check in ([splitting, repeatability] if kind == "data" else [training])
        }
    results = []
    with progress(f"Checking {spec}", len(checks)) as advance:
        for name, check in checks.items():
            message = _failure(check)
            results.append({"check": name.replace("_", " "), "passed": message is None, "message": message})
            if message and (len(results) == 1 or name == "shapes"):
                break  # the others would only repeat it
            advance()
    return results


def splitting(spec: str) -> None:
    make_split(load_dataset(spec))


def repeatability(spec: str) -> None:
    same = load_dataset(spec).digest() == load_dataset(spec).digest()
    require(same, "Two loads give different data, so no two runs could be compared. Seed what is random.")


def training(spec: str) -> None:
    model = create_model("cnn", "dgcnn", "concat", num_classes=2, hrrp_length=32, num_points=8)
    arrays = {key: values.numpy() for key, values in example_inputs(model, 6).items()}
    rows = (Rows(arrays, torch.arange(6).numpy(), torch.device("cpu")), torch.arange(6) % 2)
    train(model, rows, rows, replace(resolve_protocol(spec)[1], epochs=2), seed=0)


def _failure(check: Callable[[], None]) -> str | None:
    try:
        with seeded(0):
            check()
    except ZooError as error:
        return str(error)
    except Exception as error:
        return f"It crashed with {describe_crash(error)}. Fix that line."
    return None


def _kind_of(name: str) -> str:
    kinds = [kind for kind in KINDS if name in names(kind)]
    if not kinds:
        failures = "".join(f" Plugin {owner} failed to load: {why}" for owner, why in broken.items())
        error = unknown("name", name, (each for kind in KINDS for each in names(kind)))
        raise ZooError(f"{error} Install the plugin, or pass --plugin FILE.py.{failures}")
    kinds = [kind for kind in kinds if lookup(kind, name).owner != BUILT_IN] or kinds[:1]
    require(len(kinds) == 1, f"'{name}' names a {' and a '.join(kinds)}: choose with --kind.")
    return kinds[0]
