from collections import defaultdict

import pytest
import torch

from suite.measure.memory import peak_bytes
from zoo.ops.cpu import memory


@pytest.fixture(autouse=True)
def nothing_kept(monkeypatch):
    monkeypatch.setattr(memory, "_idle", defaultdict(list))


def test_memory_is_used_again_only_once_its_last_view_is_gone():
    first = memory.empty(1000, 1000)
    address, views = first.data_ptr(), [first[5:].detach(), first.numpy()[7]]
    del first
    while views:
        other = memory.empty(1000, 1000)
        assert other.data_ptr() != address and other.data_ptr() % 64 == 0
        views.pop()
    assert memory.empty(999, 1000).data_ptr() == address


def test_what_is_kept_is_bounded(monkeypatch):
    monkeypatch.setattr(memory, "MOST_KEPT", 2**24)
    tensors = [memory.empty(2**20) for _ in range(9)]
    del tensors
    assert 0 < sum(size * len(blocks) for size, blocks in memory._idle.items()) <= 2**24


def test_peak_memory_counts_these_tensors():
    def call():
        for _ in range(3):
            [memory.empty(2**20), memory.empty(2**20)]

    assert peak_bytes(call, torch.device("cpu")) == 2**23
