"""Compares a float32 kernel with a float64 form."""

import torch
from torch.testing import assert_close


def same_values_and_gradients(tuned, plain, *inputs, tolerance=1e-4):
    ours, theirs = [x.clone().requires_grad_() for x in inputs], [x.double().requires_grad_() for x in inputs]
    found, expected = tuned(*ours), plain(*theirs)
    weights = torch.randn(found.shape)
    pairs = zip(
        (found, *torch.autograd.grad(found, ours, weights)),
        (expected, *torch.autograd.grad(expected, theirs, weights.double())),
        strict=True,
    )
    for a, b in pairs:
        assert_close(a, b.float(), rtol=tolerance, atol=tolerance * b.abs().max().item() + 1e-6)
