import numpy as np
import pytest
import torch
from sklearn.svm import SVC

from zoo.ops.dispatch import kernels_used
from zoo.ops.svm import fit_machines, gaussian_kernel


@pytest.mark.parametrize("seed", range(6))
def test_the_machines_are_those_of_libsvm(seed):
    random = np.random.default_rng(seed)
    count, width, classes = (int(random.integers(*span)) for span in ((20, 300), (2, 20), (2, 5)))
    gamma, penalty = random.choice([0.25, 1, 4]) / width, random.choice([1.0, 10.0, 100.0])
    labels = torch.arange(count + 50) % classes
    rows = torch.tensor(random.normal(size=(count + 50, width)) + labels.numpy()[:, None] / 2).float()
    rows[classes] = rows[0]  # a copy, which makes the kernel matrix singular
    members = labels[:count] == torch.arange(classes)[:, None]
    with kernels_used() as used:
        weights, intercepts = fit_machines(rows[:count], members, gamma, penalty)
    assert used == {"svm": "numba"}
    found = gaussian_kernel(rows[count:], rows[:count], gamma) @ weights.T + intercepts
    for scores, own in zip(found.T, members, strict=True):
        machine = SVC(C=penalty, gamma=gamma, tol=1e-6).fit(rows[:count].numpy(), own.numpy())
        np.testing.assert_allclose(scores, machine.decision_function(rows[count:].numpy()), atol=0.02)
