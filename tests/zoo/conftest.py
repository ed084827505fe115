import pytest


@pytest.fixture(autouse=True)
def kernels_at_any_size(monkeypatch):
    """These tests' batches are so small that their batch norms would be left to torch."""
    monkeypatch.setattr("zoo.ops.batch_norm._SMALL_IN_TRAINING", 0)
