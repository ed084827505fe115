"""A built-in whose seeded outputs change must raise its revision, or stored runs would pass for its own.

After raising one, or adding a built-in, run `python -m tests.test_revisions` to store its new outputs.
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import suite
import zoo
from suite.data.splits import make_split
from suite.train import loop
from suite.train.batches import labelled
from suite.train.protocols import resolve_protocol
from tests.built_ins import NETWORKS, built_in
from zoo.registry import lookup

STORED = Path(__file__).with_name("revisions.json")
SMALL = {"pec3": "pec3", "ships8": "ships8:samples=7"}  # sats12 has a fingerprint, and mstar a hash
SUBJECTS = [
    *NETWORKS,
    *(("protocol", name) for name in built_in("protocol")),
    *(("data", name) for name in SMALL),
]


def revision(kind, name):
    shared = {"protocol": [loop.REVISION], "data": []}.get(kind, [zoo.model.REVISION])
    return [lookup(kind, name).revision, *shared]


def outputs(kind, name):
    """A few numbers that follow from the subject's whole behaviour."""
    with loop.seeded(0):
        inputs, label = {"hrrp": torch.rand(40, 1, 64), "points": torch.rand(40, 32, 3)}, torch.arange(40) % 2
        if kind == "data":
            dataset = suite.load_dataset(SMALL[name])
            return [float(np.abs(x).mean()) for x in dataset.modalities.values()] + [
                make_split(dataset).test.mean()
            ]
        if kind == "protocol":
            dataset, protocol = suite.Dataset(**inputs, label=label), resolve_protocol(name)[1]
            model = zoo.create_model(
                "cnn", "dgcnn:k=1", "concat", num_classes=2, hrrp_length=64, num_points=32
            )
            split = make_split(dataset)
            sides = (
                labelled(dataset, model.input_shapes, rows, torch.device("cpu"))
                for rows in (split.train[:4], split.val)
            )
            history = loop.train(model, *sides, replace(protocol, epochs=2), seed=0)
            return [*history.train_loss, history.val_loss[0], protocol.epochs, protocol.batch_size]
        parts = {"hrrp": "cnn", "pc": "dgcnn:k=1", "fuse": name} if kind == "fuse" else {kind: name}
        model = zoo.create_model(**parts, num_classes=2, hrrp_length=64, num_points=32)
        if model.is_classical:
            model.hrrp.fit(inputs["hrrp"][4:], label[4:])
        else:
            model.double()  # float32 rounds differently from one processor to the next
        few = {key: x[:4] for key, x in inputs.items()}
        with torch.no_grad():
            logits = [model.train(mode)(**few)[0] for mode in (True, False)]
        return [*torch.cat(logits).tolist(), sum(p.numel() for p in model.parameters())]


def same(a, b):
    return a == pytest.approx(b, rel=2e-3, abs=2e-4)


@pytest.mark.parametrize(("kind", "name"), SUBJECTS)
def test_outputs_are_those_of_the_stored_revision(kind, name):
    stored = json.loads(STORED.read_text())[f"{kind} {name}"]
    assert revision(kind, name) == stored["revision"], "Run `python -m tests.test_revisions`."
    assert same(outputs(kind, name), stored["outputs"]), f"{name} has changed: raise its revision."


if __name__ == "__main__":
    table = json.loads(STORED.read_text()) if STORED.exists() else {}
    for subject in SUBJECTS:
        if table.get(" ".join(subject), {}).get("revision") != revision(*subject):
            table[" ".join(subject)] = {
                "revision": revision(*subject),
                "outputs": [float(f"{x:.8g}") for x in outputs(*subject)],
            }
    STORED.write_text(
        "{\n" + ",\n".join(f"{json.dumps(k)}: {json.dumps(v)}" for k, v in sorted(table.items())) + "\n}\n"
    )
