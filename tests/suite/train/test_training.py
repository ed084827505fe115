from dataclasses import replace

import numpy as np
import pytest
import torch

import suite
import zoo
from suite.data.splits import make_split
from suite.runs.experiment import carry_out
from suite.runs.planner import Planner
from suite.runs.request import Request
from suite.train.batches import Epochs, Rows, labelled, samples_an_epoch
from suite.train.checkpoint import Checkpoint
from suite.train.loop import logits_of
from suite.train.optimizers import make_optimizer, make_schedule
from suite.train.protocols import msdp, point_hrrp, quick
from tests.folders import in_results

CPU = torch.device("cpu")


def outcome(data, checkpoint=None, **request):
    return carry_out(
        Planner().plan(Request(**{"hrrp": "tiny", "epochs": 4, "data": data} | request)), CPU, checkpoint
    )


@pytest.mark.parametrize("split", ["angle:9", "given"])
def test_the_test_side_changes_neither_the_training_nor_the_checkpoint(tiny, echoes, split):
    given = np.where(np.arange(108) < 81, "train", "test")
    honest = echoes(split=given)
    test = make_split(honest, split).test
    label, hrrp = honest.label.copy(), honest.hrrp.copy()
    label[test], hrrp[test] = (label[test] + 1) % 3, hrrp[test] ** 3
    first, second = (
        outcome(data, split=split, epochs=30, protocol="quick:lr=0.05")
        for data in (honest, echoes(split=given, label=label, hrrp=hrrp))
    )
    assert first.weights == second.weights
    assert first.record.training.model_dump(exclude={"seconds"}) == second.record.training.model_dump(
        exclude={"seconds"}
    )
    assert first.record.metrics.accuracy > second.record.metrics.accuracy


def test_a_seed_repeats_and_leaves_the_callers_random_numbers_alone(echoes):
    fused = {"hrrp": "conformer", "pc": "dgcnn:k=4", "fuse": "bica", "epochs": 1}
    before = torch.get_rng_state()
    first, again, other = (outcome(echoes(), seed=seed, **fused) for seed in (0, 0, 1))
    assert first.weights == again.weights != other.weights and first.record.metrics == again.record.metrics
    assert torch.equal(before, torch.get_rng_state())


def test_the_weights_are_those_of_the_lowest_validation_loss_and_patience_stops(tiny, echoes):
    label = np.random.default_rng(0).integers(0, 3, 108)  # nothing to learn, so validation soon gets worse
    zoo.register(
        "protocol", "hasty", lambda: suite.Protocol(epochs=60, lr=0.1, schedule="constant", patience=3)
    )
    dataset = echoes(label=label)
    record = suite.bench("tiny", data=dataset, protocol="hasty", device="cpu")[0]
    training, model = record["training"], suite.load_model(record)
    rows, label = labelled(dataset, model.input_shapes, make_split(dataset).val, CPU)
    assert training["epochs"] == training["best_epoch"] + 3 < 60 and not training["still_improving"]
    assert torch.nn.functional.cross_entropy(logits_of(model, rows), label).item() == pytest.approx(
        min(training["val_loss"])
    )


@pytest.mark.parametrize("protocol", ["quick", "point-hrrp", "msdp"])
def test_resuming_after_any_epoch_gives_the_same_weights(tiny, echoes, protocol):
    states = []
    whole = outcome(echoes(), Checkpoint(None, states.append, 0), protocol=protocol, epochs=3)
    for done, state in [(1, states[0]), (3, states[2]), (0, states[0][:100])]:
        later = []
        assert (
            outcome(echoes(), Checkpoint(state, later.append, 0), protocol=protocol, epochs=3).weights
            == whole.weights
        )
        assert len(later) == 3 - done


def test_a_last_batch_of_one_trains(echoes):
    dataset = echoes(count=45, split=[0] * 33 + [1] * 6 + [2] * 6)
    assert (
        outcome(dataset, hrrp=None, pc="dgcnn:k=4", epochs=1).record.counts.train == 33
    )  # its head has batch norm


def test_batch_norm_is_usable_after_a_few_steps(echoes):
    assert outcome(echoes(), hrrp="cnn", shots=4, epochs=15).record.metrics.accuracy > 0.9


@pytest.mark.parametrize("lr", ["1e30", "1e4"])
def test_a_diverged_run_is_a_failure_and_is_not_stored(tiny, data_file, command, here, lr):
    done = command(f"bench --hrrp tiny --data {data_file} --protocol quick:lr={lr},epochs=3 --json")
    assert (done.code, done.out) == (1, "") and "diverged" in done.err
    assert list(in_results()) == []


def test_aux_loss_is_trained_on(echoes, here):
    @zoo.register("hrrp", "pulled")
    class Pulled(torch.nn.Module):
        out_dim = 1

        def __init__(self):
            super().__init__()
            self.pulled = torch.nn.Parameter(torch.zeros(()))

        def forward(self, x):
            return x.transpose(1, 2)

        def aux_loss(self):
            return (self.pulled - 1) ** 2

    assert suite.load_model(suite.bench("pulled", data=echoes(), epochs=3)[0]).hrrp.pulled > 0


def test_epochs_hold_what_the_protocols_say():
    assert [samples_an_epoch(n, quick()) for n in (303, 11_200, 80_000)] == [303, 2048, 10_000]
    assert samples_an_epoch(543, point_hrrp()) == 8688 and samples_an_epoch(11_200, msdp()) == 11_200
    rows = Rows({"hrrp": np.random.default_rng(0).random((5, 1, 1024), np.float32)}, np.arange(5), CPU)

    def seen(protocol, epoch):
        batches = Epochs(rows, torch.arange(5), protocol, seed=0).batches(epoch)
        return sorted(
            (n, x.square().sum().item())
            for inputs, label in batches
            for n, x in zip(label.tolist(), inputs["hrrp"], strict=True)
        )

    assert seen(point_hrrp(), 0) == seen(point_hrrp(), 1) and len(set(seen(point_hrrp(), 0))) == 80
    assert seen(quick(), 0) != seen(quick(), 1) and [n for n, _ in seen(quick(), 0)] == [0, 1, 2, 3, 4]


def test_rates_decay_and_schedule():
    model = zoo.create_model("mamba1d", "dgcnn", "concat", num_classes=2)
    settings = {
        id(p): (g["lr"], g["weight_decay"])
        for g in make_optimizer(model, point_hrrp()).param_groups
        for p in g["params"]
    }
    for name, parameter in model.named_parameters():
        rate = {"hrrp": 3e-4, "pc": 5e-4}.get(name.split(".")[0], 1e-4)
        assert settings[id(parameter)] == (rate, 0 if name.endswith((".A_log", ".D")) else 1e-5)
    optimizer = make_optimizer(model, protocol := replace(msdp(), epochs=4))
    schedule, rates = make_schedule(optimizer, protocol, 2), []
    for _ in range(8):
        rates.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        schedule.step()
    assert rates == pytest.approx(np.repeat([5e-4, 4.268e-4, 2.5e-4, 0.732e-4], 2), rel=1e-3)
