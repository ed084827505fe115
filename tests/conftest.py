import json
import os
import sys
import tempfile
from dataclasses import dataclass

import numpy as np
import pytest

import suite
from zoo import plugins, registry

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # tests import ONNX Runtime themselves
if "PYTEST_XDIST_WORKER" in os.environ:  # workers that each took every core would wait for one another
    os.environ.setdefault("OMP_NUM_THREADS", "1")

TINY_PLUGIN = """
import torch
import zoo

@zoo.register("hrrp", "tiny")
class Tiny(torch.nn.Module):
    out_dim = 8

    def __init__(self, channels, dropout=0.1):
        super().__init__()
        nn = torch.nn
        conv = nn.Conv1d(channels, 8, 5, 2, 2)
        self.layers = nn.Sequential(conv, nn.BatchNorm1d(8), nn.ReLU(), nn.Dropout(dropout))

    def forward(self, x):
        return self.layers(x).transpose(1, 2)
"""


@pytest.fixture(scope="session", autouse=True)
def private_machine(tmp_path_factory):
    """Keeps the tests out of the user's cache, and off the lock that their own runs share."""
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as scratch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("TMPDIR", scratch)
        patch.setattr(tempfile, "tempdir", scratch)
        patch.setattr("suite.measure.timing.SECONDS", 0.002)
        yield


@pytest.fixture(autouse=True)
def own_registry():
    """What a test registers is gone after it."""
    plugins.discover()
    tables, broken, path = (
        {kind: dict(t) for kind, t in registry._entries.items()},
        dict(plugins.broken),
        sys.path[:],
    )
    yield
    for kind, table in tables.items():
        registry._entries[kind] = table
        for entry in table.values():
            entry.rivals.clear()
    plugins.broken.clear()
    plugins.broken.update(broken)
    sys.path[:] = path
    for name in [name for name in sys.modules if name.startswith("zoo.plugin_")]:
        del sys.modules[name]


@pytest.fixture
def set_threads():
    """`torch.set_num_threads`, undone after the test."""
    import torch

    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def tiny(here):
    """The path of a plugin, already loaded, whose encoder `tiny` trains in milliseconds."""
    path = here / "tiny.py"
    path.write_text(TINY_PLUGIN)
    plugins.load_plugin(path)
    return path


@pytest.fixture
def echoes():
    """Makes a small dataset of three classes that differ in the width of an echo and the shape of a cloud."""

    def make(count=108, cells=32, **changes):
        random, label = np.random.default_rng(0), np.arange(count) % 3
        offset = np.arange(cells) - cells / 2 + random.uniform(-2, 2, (count, 1))
        hrrp = np.exp(-((offset / (1 + 3 * label[:, None])) ** 2)) + random.uniform(0, 0.2, (count, cells))
        points = random.uniform(size=(count, 24, 3)) * (1 + 3 * np.eye(3)[label][:, None])
        arrays = {"hrrp": hrrp, "points": points, "label": label, "aspect_deg": np.arange(count) // 3 + 1}
        return suite.Dataset(**arrays | {"classes": ["narrow", "middle", "wide"], "name": "echoes"} | changes)

    return make


@pytest.fixture
def data_file(here, echoes):
    suite.save_dataset(echoes(), here / "echoes.npz")
    return "echoes.npz"


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def command(capsys, monkeypatch):
    """Runs `zoo` in this process, with its arguments in one string."""
    from suite.cli.main import main

    def run(line):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["zoo", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return Finished(stop.value.code or 0, *capsys.readouterr())

    return run


def pytest_collection_modifyitems(items):
    import torch

    for item in items:
        if item.get_closest_marker("cuda") and not torch.cuda.is_available():
            item.add_marker(pytest.mark.skip(reason="needs a GPU"))
