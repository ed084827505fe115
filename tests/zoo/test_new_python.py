"""Plugins under Python 3.14's lazy annotations, and its processes that are no longer forked."""

import json
import subprocess
import sys

import pytest

import suite
import zoo

LAZY = """
from dataclasses import dataclass
from typing import TYPE_CHECKING

from torch import nn

import zoo

if TYPE_CHECKING:
    from collections.abc import Callable

    from torch import Tensor

@dataclass
class Settings:
    act: Callable | None = None

@zoo.register("hrrp", "net")
class Net(nn.Module):
    out_dim = 8

    def __init__(self, channels: int, width: int = 5, act: Callable | None = None, gain: list[Tensor] = 1):
        super().__init__()
        self.conv, self.settings = nn.Conv1d(channels, 8, width), Settings(act)

    def forward(self, x: Tensor) -> Tensor:
        return self.conv(x).relu().transpose(1, 2)

    def aux_loss(self) -> Tensor:
        return self.conv.weight.square().mean()
"""
POOLED = """
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import suite
import zoo

def read(row):
    return np.random.default_rng(row).random(32)

@zoo.register("data", "pooled")
def load():
    with ProcessPoolExecutor(1) as pool:
        return suite.Dataset(np.array(list(pool.map(read, range(60)))), label=np.arange(60) % 2)
"""


def zoo_process(line, *more):
    command = [sys.executable, "-W", "always::ResourceWarning", "-m", "suite.cli", *line.split(), *more]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are evaluated at once")
def test_annotations_may_name_what_only_type_checkers_import(here, data_file):
    (here / "net.py").write_text(LAZY)
    zoo.load_plugin("net.py")
    (record,) = suite.bench("net:width=3,act=none,gain=2", data=data_file, epochs=1)
    assert record["cost"]["params"] == 8 * (3 + 1) + 2 * 16 + 3 * (16 + 1)
    with pytest.raises(zoo.ZooError, match="valid integer"):
        zoo.create("hrrp", "net:width=2.5")
    assert suite.export(record).is_file()
    (here / "grid.toml").write_text(f'data = "{data_file}"\nhrrp = ["net", "cnn"]\nepochs = 1')
    done = zoo_process("run grid.toml --plugin net.py --jobs 2")
    assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr


@pytest.mark.parametrize("name", ["pooled.py", "test.py", "my data.v2.py"])
def test_a_plugins_own_processes_can_import_it(name, here):
    (here / name).write_text(POOLED)
    done = zoo_process("data info pooled --json --plugin", name)
    assert json.loads(done.stdout)["samples"] == 60
