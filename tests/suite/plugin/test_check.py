import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import suite
import zoo


def encoder(forward, kind="hrrp", **attributes):
    """Registers a two-layer encoder `faulty` whose output passes through `forward(self, tokens)`."""

    class Faulty(nn.Module):
        out_dim = 16

        def __init__(self, channels=3):
            super().__init__()
            self.mlp = zoo.layers.SharedMLP(channels, 16)
            for name, make in attributes.items():
                setattr(self, name, make())

        def forward(self, x):
            return forward(self, self.mlp(x if kind == "pc" else x.transpose(1, 2)))

    zoo.register(kind, "faulty", Faulty)


@pytest.mark.parametrize(
    ("make", "check", "advice"),
    [
        (lambda: encoder(lambda _, x: x.transpose(1, 2)), "shapes", ".transpose(1, 2)"),
        (lambda: encoder(lambda _, x: (x, None)), "shapes", "one tensor"),
        (lambda: encoder(lambda _, x: x[:, ::2] + x[:, 1::2]), "odd sizes", "pad or clamp"),
        (lambda: encoder(lambda _, x: x, spare=lambda: nn.Linear(1, 1)), "gradients", "hrrp.spare.weight"),
        (lambda: encoder(lambda _, x: x + (x - x).sqrt()), "gradients", "not finite"),
        (lambda: encoder(lambda _, x: x + x.mean(0)), "batch independence", "axis 0"),
        (lambda: encoder(lambda _, x: F.dropout(x, 0.1)), "batch independence", "self.training"),
        (lambda: encoder(lambda _, x: x[:, :16], "pc"), "order invariance", "farthest_points"),
        (
            lambda: encoder(lambda self, x: x + self.code, code=lambda: torch.randn(16)),
            "save and load",
            "register_buffer",
        ),
        (
            lambda: encoder(lambda _, x: x + torch.linalg.matrix_exp(x[:, :1, :1] * 0)),
            "counted flops",
            "linalg_matrix_exp",
        ),
        (
            lambda: encoder(lambda _, x: x.clamp(max=-1)),
            "overfitting",
            "dead activations",
        ),
    ],
)
def test_each_fault_is_found_with_what_to_change(make, check, advice):
    make()
    failures = {
        result["check"]: result["message"] for result in suite.check_plugin("faulty") if not result["passed"]
    }
    assert advice in failures[check]
    assert len(failures) == 1 or check in ("gradients", "batch independence")


def test_a_fuser_must_use_both_inputs():
    zoo.register(
        "fuse",
        "deaf",
        type(
            "Deaf",
            (nn.Module,),
            {
                "out_dim": 64,
                "__init__": lambda self: nn.Module.__init__(self),
                "forward": lambda _, h, p: h.mean(1),
            },
        ),
    )
    (failure,) = (result for result in suite.check_plugin("deaf") if not result["passed"])
    assert "points tokens" in failure["message"]


@pytest.mark.parametrize("kind", zoo.registry.KINDS)
def test_a_new_plugin_passes_its_check(kind, here, command):
    assert [command(f"plugin new my-net --kind {kind}").code for _ in range(2)] == [0, 2]
    results = command("plugin check my-net/zoo_my_net.py --json").json
    assert results and all(result["passed"] for result in results)


def test_a_new_plugins_own_test_passes_and_bad_names_are_refused(here, command):
    assert [command(f"plugin new {name}").code for name in ("../up", "conformer", "ok --kind pcs")] == [
        2,
        2,
        2,
    ]
    command("plugin new mix --kind fuse")
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd="mix", capture_output=True, text=True)
    assert "1 passed" in done.stdout and [path.name for path in here.iterdir()] == ["mix"]


def test_a_failed_check_exits_1(command):
    encoder(lambda _, x: x.mean(1))
    done = command("plugin check faulty")
    assert done.code == 1 and "FAIL  faulty  shapes" in done.out
