"""The echo of a conducting body of revolution, over frequency and aspect."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import lu_factor, lu_solve

from suite.simulate.body import centred, read_profile
from suite.simulate.mom.limits import check_size, wavenumber
from suite.simulate.mom.matrix import fill
from suite.simulate.mom.mesh import Mesh
from suite.simulate.mom.plane_wave import plane_waves
from suite.simulate.threads import map_in_threads
from zoo.errors import require

MATRIX_BYTES = 2**28
ASPECTS_AT_ONCE = 192


def scattering(
    profile: str | ArrayLike,
    frequency_hz: ArrayLike,
    aspect_deg: ArrayLike,
    *,
    refine: float = 1.0,
    threads: int | None = None,
    advance: Callable[[], None] = lambda: None,
) -> NDArray[np.complex64]:
    """The monostatic amplitudes S in metres, as (aspects, vv and hh, frequencies).

    The scattered field is S·exp(-jkr)/r, with time exp(+jωt) and r measured from ρ = z = 0. Aspect runs
    from +z. `refine` shortens the elements, and `advance` is called after each frequency.
    """
    corners = read_profile(profile)
    frequencies = np.array(frequency_hz, np.float64).ravel()
    theta = np.radians(np.array(aspect_deg, np.float64).ravel())
    require(theta.size and np.isfinite(theta).all(), "Give at least one aspect, and only finite ones.")
    require(0.25 <= refine <= 16, f"refine must be from 0.25 to 16, not {refine}.")
    check_size(corners, frequencies, refine)
    middle = corners[0, 1] - centred(corners)[0, 1]

    # Numba compiles here and not in a worker thread, where Ctrl-C would have to wait for it.
    fill(Mesh(read_profile("0,0 1,0 0,1")), range(1), lambda: None)

    def solve(frequency: float, checkpoint: Callable[[], None]) -> NDArray[np.complex128]:
        k = wavenumber(frequency)
        echo = _solve(Mesh(k * centred(corners), refine), theta, checkpoint) / k
        return echo * np.exp(2j * k * middle * np.cos(theta))

    return np.array(map_in_threads(solve, frequencies, threads, advance), np.complex64).T.copy()


def _solve(mesh: Mesh, theta: NDArray[np.float64], checkpoint: Callable[[], None]) -> NDArray[np.complex128]:
    """k·S, as (vv and hh, aspects). One factorisation of a mode serves every aspect."""
    echo = np.zeros((2, len(theta)), np.complex128)
    batch = max(1, MATRIX_BYTES // (8 * mesh.unknowns**2))
    for lowest in range(0, mesh.modes, batch):
        modes = range(lowest, min(lowest + batch, mesh.modes))
        systems = []
        for mode, matrix in zip(modes, fill(mesh, modes, checkpoint), strict=True):
            checkpoint()
            keep = mesh.carrying(mode)
            systems.append(
                (
                    mode,
                    keep,
                    lu_factor(matrix.take(keep, 0).take(keep, 1), overwrite_a=True, check_finite=False),
                )
            )
        for start in range(0, len(theta), ASPECTS_AT_ONCE):
            part = slice(start, start + ASPECTS_AT_ONCE)
            waves = plane_waves(mesh, modes, theta[part])
            for (mode, keep, factors), (drive, far) in zip(systems, waves, strict=True):
                checkpoint()
                currents = lu_solve(factors, drive[keep], check_finite=False)
                # Mode -n echoes as mode n does.
                echo[:, part] += (2 if mode else 1) * (far[keep] * currents).sum(0).reshape(2, -1)
    return -0.5j * echo
