import subprocess
import sys

import pytest
import torch

from zoo import jit_script

pytestmark = pytest.mark.skipif(hasattr(torch.jit, "script"), reason="this torch still has the name")

PLUGIN = """
import torch
import zoo

@torch.jit.script
def doubled(x):
    return 2 * x

@zoo.register("hrrp", "scripted")
class Scripted(torch.nn.Module):
    out_dim = 1

    def __init__(self):
        from torch_geometric.nn import TopKPooling

        super().__init__()

    def forward(self, x):
        return doubled(x).transpose(1, 2)
"""


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


@pytest.mark.parametrize("library", jit_script.LIBRARIES)
def test_the_library_still_needs_the_name(library):
    assert "has no attribute 'script'" in python(f"import {library}").stderr, (
        f"{library} imports without help: take it out of zoo/jit_script.py, and delete that with the last."
    )


def test_the_name_exists_only_during_imports(tmp_path):
    (tmp_path / "scripted.py").write_text(PLUGIN)
    done = python(f"""
import zoo
zoo.load_plugin({str(tmp_path / "scripted.py")!r})
import torch
assert not hasattr(torch.jit, "script")
assert zoo.create("hrrp", "scripted")(torch.ones(1, 1, 2)).sum() == 4
import fvcore.nn
assert not hasattr(torch.jit, "script")
""")
    assert done.returncode == 0, done.stderr
