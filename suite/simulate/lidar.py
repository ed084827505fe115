"""A distant LiDAR: parallel beams, each of which returns the first surface that it meets.

Clouds are in the sensor's frame. The sensor is at +z and looks down the z axis, and y is up.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from suite.simulate.body import Corners
from zoo.errors import ZooError

Floats = NDArray[np.float64]
GRID = 2**15  # clouds are rounded to this many steps a side, far finer than any sensor
MAX_ROUNDS = 2_000


def scan(
    depth: Callable[[Floats], Floats], low: Floats, high: Floats, points: int, rng: np.random.Generator
) -> Floats:
    """A cloud (points, 3), with its bounding box centred and its longest side 1.

    `depth` maps beams (x, y) between `low` and `high` to the z of the nearest surface, or -inf. Beams are
    drawn evenly and in no order, which is a fine grid thinned at random: surface that faces the sensor
    gets the most points, and neither the pitch nor the order of a grid can give away size or pose.
    """
    hits, count = [], 0
    for _ in range(MAX_ROUNDS):
        beams = rng.uniform(low, high, (max(points, 256), 2))
        z = depth(beams)
        hits.append(np.c_[beams, z][z > -np.inf])
        count += len(hits[-1])
        if count >= points:
            cloud = np.concatenate(hits)[:points]
            least, most = cloud.min(0), cloud.max(0)
            return np.rint((cloud - (least + most) / 2) / (most - least).max() * GRID) / GRID + 0.0
    raise ZooError(
        f"The body is too thin for the LiDAR: under 1 in {MAX_ROUNDS:,} beams hit. Set points = 0."
    )


def scan_body(corners: Corners, aspect_deg: float, points: int, rng: np.random.Generator) -> Floats:
    """The cloud of a body of revolution. Its axis lies in the y-z plane, as the radar's V does."""
    theta = np.radians(aspect_deg)
    rho, z = corners.T
    middle, half = z * np.sin(theta), rho * abs(np.cos(theta))
    low, high = np.array([-rho.max(), (middle - half).min()]), np.array([rho.max(), (middle + half).max()])
    step = max(1, 2**16 // len(corners))

    def depth(beams: Floats) -> Floats:
        parts = [body_depth(corners, theta, beams[i : i + step]) for i in range(0, len(beams), step)]
        return np.concatenate(parts)

    return scan(depth, low, high, points, rng)


def body_depth(corners: Corners, theta: float, beams: Floats) -> Floats:
    """Where beams first meet the cones, tubes and flat rings that the profile's pieces sweep out."""
    sin, cos = np.sin(theta), np.cos(theta)
    (rho, z), (d_rho, d_z) = corners[:-1].T, np.diff(corners, axis=0).T
    # At depth t, a beam is at (across + t sin θ, x, height + t cos θ) in the body's frame.
    x, y = beams.T[..., None]
    across, height = -y * cos, y * sin - z
    # There a piece's cone has the radius (m + slope · t) / d_z, which gives a t² + 2b t + c = 0.
    m, slope = rho * d_z + d_rho * height, d_rho * cos
    a = slope**2 - (d_z * sin) ** 2
    b = m * slope - d_z**2 * across * sin
    c = m**2 - d_z**2 * (across**2 + x**2)
    with np.errstate(all="ignore"):  # a miss becomes NaN, which fails the tests below
        q = -b - np.copysign(d_z * np.sqrt((m * sin - slope * across) ** 2 + a * x**2), b)
        t = np.array([q / a, c / q])
        out, up = np.hypot(across + t * sin, x) - rho, height + t * cos
        along = (out * d_rho + up * d_z) / (d_rho**2 + d_z**2)
        on_piece = np.abs(out * d_z - up * d_rho) <= 1e-7 * np.abs(corners).max() * np.hypot(d_rho, d_z)
        return np.where(on_piece & (along >= 0) & (along <= 1), t, -np.inf).max((0, 2))
