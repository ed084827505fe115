import pytest
from torch import nn

import suite
import zoo


@pytest.mark.parametrize(
    ("kind", "members", "message"),
    [
        ("hrrp", {"out_dim": 4.0}, "whole number"),
        ("hrrp", {"forward": lambda self, x, mask: x}, "forward(profiles): see zoo.contracts.HrrpEncoder"),
        ("fuse", {"forward": lambda self, x: x}, "forward(hrrp, points)"),
        ("pc", {"head": lambda self: None}, "head(num_classes): see zoo.contracts.OwnHead"),
        ("pc", {"aux_loss": lambda self, labels: 0}, "aux_loss(): see zoo.contracts.OwnLoss"),
        ("pc", {"aux_loss": 0.1}, "aux_loss()"),
        ("pc", {"fit": lambda self, x, y: None}, "fit has an effect on kind hrrp only"),
        ("hrrp", {"fit": lambda self, x: None}, "fit(profiles, labels)"),
        ("hrrp", {"gives_logits": True}, "kind fuse only"),
        ("hrrp", {"no_weight_decay": lambda self: "bias"}, "a set of names"),
        ("fuse", {"gives_logits": True}, "out_dim must be num_classes"),
        ("fuse", {"gives_logits": lambda self: False}, "must be True or False"),
        ("fuse", {"takes_one_alone": True, "forward": lambda self, a, b: a.mean(1)}, "either input is None"),
    ],
)
def test_a_breach_is_named(kind, members, message):
    sound = {
        "out_dim": 4,
        "forward": lambda self, *inputs: inputs[0],
        "__init__": lambda self: nn.Module.__init__(self),
    }
    zoo.register(kind, "odd")(type("Odd", (nn.Module,), sound | members))
    (result,) = suite.check_plugin("odd")
    assert result["check"] == "contract" and message in result["message"]
