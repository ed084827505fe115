"""Run folders with made-up predictions, in the stored format, written without training."""

import hashlib
import json
import zlib

import numpy as np

from suite.measure.scores import class_recall, confusion_matrix, intervals, scores
from suite.runs.store import PREDICTIONS, RECORD, Predictions
from zoo.specs import parse_spec

CPU = "Test CPU (2 threads)"
CLASSES = ("cone", "cylinder", "cone-cylinder")


def write_run(
    results, hrrp="cnn", pc=None, fuse=None, *, accuracy=0.8, seed=0, data="pec3", split="angle:9",
    overrides=None, classes=CLASSES, views=120, epochs=40, revision=1, improving=False, latency=1.0,
    device=CPU, robustness=None, stress_revision=1, plugins=None, **cost,
):  # fmt: skip
    """Write one run with about this accuracy, and return its folder. `cost` overrides fields of its cost."""
    model, overrides = {"hrrp": hrrp, "pc": pc, "fuse": fuse}, overrides or {}
    parts = {kind: parse_spec(spec) for kind, spec in model.items() if spec}
    config = {
        "parts": {kind: _component(name, options, revision) for kind, (name, options) in parts.items()},
        "sizes": {"num_classes": len(classes), "hrrp_length": 512, "channels": 1, "num_points": 256},
        "model_revision": 1,
        "data_hash": f"{zlib.crc32(data.encode()):016x}",
        "split": split,
        "shots": overrides.get("shots"),
        "protocol": _component("quick", {}, 1),
        "settings": {"epochs": 40, "batch_size": 32, "lr": 0.001} | overrides,
        "training_revision": 1,
    }
    run_id = hashlib.sha256(json.dumps([config, seed], sort_keys=True).encode()).hexdigest()[:16]
    random, view = np.random.default_rng(int(run_id, 16)), np.arange(views)
    label = view % len(classes)
    hardest = np.argsort(view / views + 0.15 * random.normal(size=views))[round(accuracy * views) :]
    predicted = label.copy()
    predicted[hardest] = (label[hardest] + random.integers(1, len(classes), len(hardest))) % len(classes)
    confusion = confusion_matrix(label, predicted, len(classes))
    counts = {"params": 76_499, "macs": 5_562_752, "executed_macs": 1, "macs_by_op": {}, "uncounted": []}
    timed = {"device": device, "latency_ms": latency, "latency_quartiles_ms": [latency] * 2, "batch": 32}
    cost = counts | (timed if device else {}) | cost
    left = np.exp(-np.arange(epochs) / 8) * (1 + 0.1 * random.normal(size=(3, epochs)))
    noise = {"unit": "dB", "levels": ["30", "0", "-15"], "accuracy": [accuracy, robustness, 0.33]}
    record = {
        "format": 1,
        "id": run_id,
        "model": model,
        "data": data,
        "split": split,
        "protocol": "quick",
        "overrides": overrides,
        "seed": seed,
        "metrics": scores(confusion),
        "intervals": intervals(label, predicted, view),
        "classes": classes,
        "class_recall": class_recall(confusion),
        "confusion": confusion.tolist(),
        "counts": {"train": 303, "val": views, "test": views, "test_views": views, "moved": 0},
        "training": {
            "epochs": epochs,
            "best_epoch": epochs if improving else epochs // 2,
            "still_improving": improving,
            "seconds": 1.0,
            "train_loss": (0.05 + left[0]).tolist(),
            "val_loss": (1.1 - accuracy + left[1]).tolist(),
            "val_accuracy": (accuracy * (1 - 0.5 * left[2])).tolist(),
        },
        "cost": cost,
        "costs": {device: cost} if device else {},
        "config": config,
        "provenance": {
            "created": "2026-01-01T00:00:00+00:00",
            "versions": {"hrrp-zoo": "0.1.0"},
            "device": CPU,
            "threads": 2,
            "kernels": {},
            "data_hash": config["data_hash"],
            "data_argument": data,
            "plugins": plugins or {},
        },
        "weights_sha256": run_id * 4,
        "stress": robustness
        and {"revision": stress_revision, "robustness": robustness, "curves": {"noise": noise}},
    }
    folder = results / run_id
    folder.mkdir(parents=True)
    (folder / RECORD).write_text(json.dumps(record))
    probability = np.eye(len(classes), dtype=np.float32)[predicted]
    np.save(folder / PREDICTIONS, Predictions(view, label, view, probability).table())
    return folder


def write_seeds(results, *model, accuracy=0.8, seeds=3, **options):
    """Seeds whose accuracies step by one view in 120 around `accuracy`."""
    return [
        write_run(results, *model, accuracy=accuracy + (seed - (seeds - 1) / 2) / 120, seed=seed, **options)
        for seed in range(seeds)
    ]


def _component(name, options, revision):
    return {"name": name, "options": options, "revision": revision, "source": ""}


AWKWARD = [
    "<script>alert(1)</script>",
    "</script><img src=x onerror=alert(1)><!--",
    "=1+1",
    "a_b_ 100% | `c` *d* [e](f) &amp;",
    "two\nlines\x1b[31m",
    "[bold]\\input{x} #$^~\"''--",
    "驱逐舰 é ≈ 🚢 $data",
]


def write_varied(results):
    """Two splits with every mark: a tie, still improving, tuned kernels, uncounted FLOPs and stress."""
    for split, drop in (("angle:9", 0), ("angle:180", 0.3)):
        flagship = {"kernels": {"knn": "numba"}, "latency": 6.0, "params": 838_000, "macs": 190_000_000}
        for model, accuracy, options in (
            (("cnn-transformer", "dgcnn", "bica"), 0.95, flagship | {"robustness": 0.7}),
            (("conformer",), 113 / 120, {"improving": True, "latency": 2.0, "macs": 20_000_000}),
            ((None, "dgcnn:k=16"), 0.7, {"uncounted": ["aten::sort"], "latency": 4.0, "macs": 1000}),
            (("cnn",), 0.6, {"latency": 0.5}),
        ):
            write_seeds(results, *model, accuracy=accuracy - drop, split=split, **options)
    return results


def write_awkward(results):
    """Each awkward name as a model and as a class, and some in every other place that takes a name."""
    for place, name in enumerate(AWKWARD):
        write_run(
            results, name, accuracy=0.9 - place / 20, data=AWKWARD[2] + AWKWARD[0], classes=AWKWARD,
            device=AWKWARD[1], uncounted=[AWKWARD[3]], overrides={"tag": AWKWARD[5]},
        )  # fmt: skip
    return results
