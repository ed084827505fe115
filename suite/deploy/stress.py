"""A stored run under the disturbances of `suite.measure.stress`."""

from typing import Any

import torch

from suite.data.importing import ImportOptions
from suite.data.loading import DataSource
from suite.deploy.new_data import check_own_test, inputs_for, read_own
from suite.measure.stress import REVISION, measure_stress
from suite.runs.store import RunReference, Store
from suite.runs.trained import restore
from suite.runtime.device import pick_device
from suite.runtime.files import DEFAULT_RESULTS, Location


def stress(
    run: RunReference,
    *,
    data: DataSource | None = None,
    options: ImportOptions | None = None,
    device: str = "auto",
    results: Location = DEFAULT_RESULTS,
    force: bool = False,
) -> dict[str, Any]:
    """Score a run's test samples under every disturbance that its data allows, and store that with it.

    All models of a dataset face the same ones, with the same random draws. `robustness` is the mean of
    the curves' means.
    """
    stored, chosen = Store(results).locate(run), pick_device(device)
    known = stored.record.stress
    known = known if known and known.revision == REVISION and not force else None
    if known and data is None:
        return known.model_dump()
    check_own_test(stored, "its test cannot be stressed")
    model = restore(stored).to(chosen)
    dataset = read_own(stored, model, data, options or ImportOptions(), chosen)
    if known:  # only now, so that it is never taken for that of other data
        return known.model_dump()
    scored = stored.predictions().known
    rows = inputs_for(stored, model, dataset, scored.index.astype("int64"), chosen)
    test = rows, torch.from_numpy(scored.label.astype("int64"))
    found = measure_stress(model, test, dataset.modalities, dataset.scale, stored.record.metrics.accuracy)
    stored.amend(lambda record: record.model_copy(update={"stress": found}))
    return found.model_dump()
