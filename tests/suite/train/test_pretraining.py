import numpy as np
import torch
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from suite.train.first_fit import fit_readout
from suite.train.pretraining.objective import RIDGE, left_out_answers
from zoo.layers import Readout


def standardised(x):
    return (x - x.mean(0)) / np.sqrt(x.var(0) + 1e-3)


def test_left_out_answers_are_those_of_refitting_without_each_view():
    x, label = np.random.default_rng(0).normal(size=(12, 20)), np.arange(12) // 4
    kernel = standardised(x) @ standardised(x).T / 20 + 1
    ridge = KernelRidge(RIDGE, kernel="precomputed")
    expected = cross_val_predict(ridge, kernel, np.eye(3)[label] - 1 / 3, cv=LeaveOneOut())
    found = left_out_answers(torch.from_numpy(x)[None], torch.from_numpy(label))[0]
    np.testing.assert_allclose(found, expected, atol=1e-6)


@torch.no_grad()
def test_a_fitted_head_is_a_ridge_regression():
    tokens, label = (
        torch.randn(30, 4, 8, generator=torch.Generator().manual_seed(0)),
        torch.arange(30) % 7 % 3,
    )
    head, pooled = Readout(8, 3).eval(), Readout.pooled(tokens)
    fit_readout(head, pooled, label)
    x = standardised(pooled.numpy())
    np.testing.assert_allclose(
        head(tokens), 8 * Ridge(0.3 * 16).fit(x, np.eye(3)[label]).predict(x), atol=1e-4
    )
