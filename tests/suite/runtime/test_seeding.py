import pytest
import torch

from suite.runtime.seeding import seeded


def test_no_seed_is_left_waiting_for_a_gpu_that_has_not_started(monkeypatch):
    waiting = []
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: False)
    monkeypatch.setattr(torch.cuda.random, "_lazy_call", lambda *call, **_: waiting.append(call))
    with seeded(0):
        pass
    assert not waiting
    torch.manual_seed(0)
    assert waiting


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_a_block_repeats_its_draws_and_leaves_the_callers(device):
    torch.manual_seed(123)
    expected, inside = [torch.rand((), device=device).item() for _ in range(2)], []
    torch.manual_seed(123)
    for draw in expected:
        with seeded(0, 1):
            inside.append(torch.rand((), device=device).item())
        assert torch.rand((), device=device).item() == draw
    assert inside[0] == inside[1] not in expected
