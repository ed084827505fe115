"""Support vector machines with a Gaussian kernel, one for each class against the rest."""

import numpy as np
import torch
from torch import Tensor

from zoo.ops.dispatch import WIDEST_VECTOR, use_numba

_MOST_SAMPLES = 30_000  # whose kernel matrix takes 3.6 GB


def gaussian_kernel(a: Tensor, b: Tensor, gamma: float = 1.0) -> Tensor:
    """exp(−γ·|a − b|²) for each pair of rows."""
    exponents = torch.addmm(b.square().sum(1), a, b.T, beta=-gamma, alpha=2 * gamma)
    return exponents.sub_(gamma * a.square().sum(1, keepdim=True)).clamp_(-80, 0).exp_()


def fit_machines(x: Tensor, members: Tensor, gamma: float, penalty: float) -> tuple[Tensor, Tensor]:
    """For rows (N, D) and a mask (machines, N) of each machine's own: weights (machines, N) and
    intercepts."""
    weights, intercepts = torch.zeros(members.shape, dtype=torch.float64), torch.zeros(len(members)).double()
    if len(x) <= _MOST_SAMPLES and use_numba("svm", x):
        from zoo.ops.cpu.runtime import launch
        from zoo.ops.cpu.svm import solve_each

        gram = gaussian_kernel(x, torch.cat([x, x.new_zeros(-len(x) % WIDEST_VECTOR, x.shape[1])]), gamma)
        launch(solve_each, gram.fill_diagonal_(1), 2 * members.double() - 1, penalty, weights, intercepts)
    else:
        from sklearn.svm import SVC

        for number, own in enumerate(members.numpy()):
            machine = SVC(C=penalty, gamma=gamma).fit(x.numpy(), own)
            weights[number, machine.support_] = torch.from_numpy(np.array(machine.dual_coef_[0]))
            intercepts[number] = machine.intercept_[0]
    return weights.float(), intercepts.float()
