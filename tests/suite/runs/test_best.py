"""The project's own entry, with either sensor missing."""

import copy

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

import suite
import zoo
from suite.measure.cost import count_cost
from suite.runs.store import Store

ENTRY = {"hrrp": "echo-net", "pc": "pair-net", "fuse": "experts"}


def test_the_logits_are_a_weighted_sum_of_each_modalitys_own():
    torch.manual_seed(0)
    model, label = zoo.create_model(**ENTRY, num_classes=4, hrrp_length=64), torch.arange(4)
    x, p = torch.rand(4, 64), torch.rand(4, 40, 3)
    alone = [model(hrrp=x), model(points=p)]
    assert_close(model(hrrp=x, points=p), alone[0] / 4 + alone[1])
    assert copy.deepcopy(model).aux_loss(label) == 0
    assert_close(
        model.aux_loss(label), sum(F.cross_entropy(each, label, label_smoothing=0.1) for each in alone)
    )
    with pytest.raises(zoo.ZooError, match="hrrp="):
        model()
    with pytest.raises(zoo.ZooError, match=r"aux_loss\(label\)"):
        model.aux_loss()


def test_it_executes_under_half_of_the_flagships_arithmetic():
    entry, flagship = (
        count_cost(zoo.create_model(*parts, num_classes=3))
        for parts in (ENTRY.values(), ("cnn-transformer", "dgcnn", "bica"))
    )
    assert not entry.uncounted and entry.executed_macs < flagship.executed_macs / 2


def test_a_trained_run_predicts_from_either_modality(here, echoes, command):
    data = echoes()
    (record,) = suite.bench(**ENTRY, data=data, protocol="robust:epochs=12", device="cpu")
    model, rows = suite.load_model(record), Store().locate(record).predictions().index
    missing = suite.stress(record, data=data)["curves"]["missing modality"]
    for kept, lost in (("hrrp", "points"), ("points", "hrrp")):
        values = data.modalities[kept]
        expected = model(**{kept: torch.from_numpy(values)}).argmax(1).numpy()
        suite.save_dataset(suite.Dataset(**{kept: values}, label=data.label), here / f"{kept}.npz")
        found = command(f"predict {record['id']} {kept}.npz --format json").json
        assert [row["class"] for row in found] == [data.classes[index] for index in expected]
        accuracy = (expected == data.label)[rows].mean()
        assert missing["accuracy"][missing["levels"].index(lost)] == pytest.approx(accuracy)
    assert missing["accuracy"][1] > 0.8  # the profile alone; these clouds are one box, turned
