"""Plane waves from the radar, mode by mode: what they drive and, by reciprocity, what comes back."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suite.simulate.mom.matrix import ELECTRIC, MAGNETIC
from suite.simulate.mom.mesh import Mesh

Complex = NDArray[np.complex64]


def plane_waves(mesh: Mesh, modes: range, theta: NDArray[np.float64]) -> Iterator[tuple[Complex, Complex]]:
    """For each mode, the right-hand sides and the far-field weights, both (unknowns, vv and hh × θ)."""
    at = mesh.sample(extra=2)
    sin, cos = np.sin(theta).astype(np.float32), np.cos(theta).astype(np.float32)
    s, c = at.tangent.T.astype(np.float32)[..., None]
    phase = (at.weight[:, None] * np.exp(1j * np.outer(at.z, np.cos(theta)))).astype(np.complex64)
    harmonics = _harmonics(at.rho[:, None].astype(np.float32) * sin, modes)
    harmonics *= phase
    # The second row of blocks tests n̂ × H, which is the other polarisation's E turned by a right angle.
    test = sparse.block_array([[at.along, at.around], [at.around, at.along]], format="csr", dtype=np.float32)
    mirror = np.where(np.diff(at.around.indptr), -ELECTRIC, ELECTRIC)[:, None, None] * [[1], [-1]]
    mirror = mirror.astype(np.float32)
    field = np.empty((2, len(at.z), 2, len(theta)), np.complex64)  # along or around, point, vv or hh, θ
    for below, plain, above in zip(harmonics, harmonics[1:], harmonics[2:], strict=False):
        with_cos, with_sin = (above + below) * 0.5, (above - below) * -0.5j
        field[0, :, 0], field[0, :, 1] = s * cos * with_cos - c * sin * plain, s * with_sin
        field[1, :, 0], field[1, :, 1] = -cos * with_sin, with_cos
        tested = test @ field.view(np.float32).reshape(2 * len(at.z), -1)
        far, turned = tested.view(np.complex64).reshape(2, mesh.unknowns, 2, -1)
        drive = mirror * far - MAGNETIC * turned[:, ::-1]  # testing takes the mirror mode, -n
        yield drive.reshape(mesh.unknowns, -1), far.reshape(mesh.unknowns, -1)


def _harmonics(x: NDArray[np.float32], modes: range) -> Complex:
    """jⁿ Jₙ(x), from one below `modes` to one above, as the Fourier coefficients of exp(jx cos φ)."""
    reach = np.abs(x).max()
    count = int(modes.stop + reach + 4 * reach ** (1 / 3)) // 4 + 3
    phi = (np.arange(count) + 0.5) * np.pi / (2 * count)
    orders = np.arange(modes.start - 1, modes.stop + 1)
    weights = (np.cos(np.outer(orders, phi)) / count).astype(np.float32)
    phase = np.multiply.outer(np.cos(phi).astype(np.float32), x)
    harmonics = np.zeros((len(orders), *x.shape), np.complex64)
    even = orders % 2 == 0
    harmonics.real[even] = np.tensordot(weights[even], np.cos(phase), 1)
    harmonics.imag[~even] = np.tensordot(weights[~even], np.sin(phase), 1)
    return harmonics
