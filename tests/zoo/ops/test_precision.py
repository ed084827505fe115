import json
import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F

from zoo.ops.cuda.precision import true_float32

# In a process of its own, since torch has no way back to its first settings.
SCRIPT = """
import json, torch
from zoo.ops.cuda.precision import true_float32
b = torch.backends

def settings():
    found = []
    for name in (
        "torch.get_float32_matmul_precision()", "b.cudnn.allow_tf32", "b.cuda.matmul.allow_tf32",
        *(f"b.{leaf}.fp32_precision" for leaf in ("cuda.matmul", "mkldnn.matmul", "cudnn.conv", "cudnn.rnn")),
    ):
        try:
            found.append(eval(name))
        except RuntimeError:
            found.append("raises")
    return found

for choice in (
    "pass", "b.fp32_precision = 'tf32'", "b.fp32_precision = 'none'", "b.cudnn.rnn.fp32_precision = 'ieee'",
    "torch.set_float32_matmul_precision('medium')", "b.cudnn.allow_tf32 = False",
    "b.cudnn.fp32_precision = 'tf32'", "torch.set_float32_matmul_precision('high')",
):
    exec(choice)
    before = settings()
    with true_float32():
        inside = settings()
    print(json.dumps([before, inside, settings()]))
"""


def test_whatever_the_user_chose_is_off_inside_and_back_after():
    lines = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).splitlines()
    assert len(lines) == 8
    for before, inside, after in map(json.loads, lines):
        assert inside[:3] == ["highest", False, False] and {*inside[3:]} <= {"ieee", "none"}
        assert after == before


@pytest.mark.cuda
def test_a_convolution_and_a_product_keep_every_bit(monkeypatch):
    monkeypatch.setattr(torch.backends, "fp32_precision", "tf32")
    x, weight = torch.randn(32, 64, 256, device="cuda"), torch.randn(64, 64, 3, device="cuda")
    with true_float32():
        for layer in (F.conv1d, lambda x, weight: weight.permute(2, 0, 1)[:, None] @ x):
            exact = layer(x.double(), weight.double())
            assert (layer(x, weight) - exact).norm() < 1e-5 * exact.norm()  # TF32 gives 3e-4
