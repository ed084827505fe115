"""One ship in one pose, as a radar and a LiDAR at the same place see it.

The kernels use no fast maths, so that every machine adds the same numbers in the same order.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from suite.data.range_profile import LIGHT_SPEED
from suite.simulate.lidar import scan
from suite.simulate.ships.solids import Floats, Solid
from zoo.compiled import njit

CARRIER_HZ = 9e9
RESOLUTION = LIGHT_SPEED / (2 * 400e6)
CELLS = 256
LOOKS = 3  # 256 resolution cells span only 96 m, so each stored cell gathers the power of three
SNR_DB = 10.0
POINTS = 256
exact = njit(nogil=True, error_model="numpy")


def pose(aspect: float, grazing: float, roll: float, pitch: float) -> Floats:
    """Rows that take a point from the ship's frame to the sensor's x, y and z, and to height above the sea.

    Angles are in degrees, and aspect runs from the bow to port.
    """
    level = Rotation.from_euler("xy", [roll, pitch], degrees=True).as_matrix()
    ahead, left, up = Rotation.from_euler("yz", [-grazing, aspect], degrees=True).as_matrix().T
    rows = np.array([left, up, ahead, [0, 0, 1]]) @ level
    return np.rint(rows * 2**24) / 2**24  # the carrier's phase would magnify a sine's last bit


class Ship:
    """Solids and their scatterers, about the middle of the waterline."""

    def __init__(self, solids: list[Solid]) -> None:
        corners = np.concatenate([part for solid in solids for part in (solid.bottom, solid.top)])
        middle = np.array([(corners[:, 0].min() + corners[:, 0].max()) / 2, 0, 0])
        planes = [solid.planes() for solid in solids]
        self.corners = corners - middle
        self.first_plane = np.cumsum([0, *map(len, planes)])
        self.planes = np.concatenate(planes)
        self.planes[:, 3] -= self.planes[:, 0] * middle[0]
        self.scatterers = np.concatenate([solid.scatterers() for solid in solids])
        self.scatterers[:, :3] -= middle

    def depth(self, rows: Floats, beams: Floats) -> Floats:
        """The z of the first surface above the sea on each beam (x, y), or -inf."""
        return _depth(_turned(self.planes, rows), self.planes[:, 3].copy(), self.first_plane, rows, beams)

    def echo(self, rows: Floats, offset: float, rng: np.random.Generator) -> NDArray[np.complex128]:
        """The paper's equation 2 at full resolution. The ship's middle is `offset` m past the centre."""
        place = _turned(self.scatterers, rows)
        facing = _turned(self.scatterers[:, 3:].copy(), rows)[:, 2]
        lit = np.flatnonzero((facing > 0) & (place[:, 3] > 0))
        lit = lit[place[lit, 2] >= self.depth(rows, place[lit, :2])]
        # A fitting is many wavelengths across, so its own echo fades within a degree of motion (Swerling 1).
        fading = rng.rayleigh(0.5**0.5, len(place))[lit]
        return _compress(offset - place[lit, 2], self.scatterers[lit, 6] * facing[lit] ** 2 * fading)

    def profile(self, rows: Floats, offset: float, rng: np.random.Generator) -> Floats:
        """Magnitudes (CELLS,) with noise, relative to the echo's mean power: the radar's gain is unknown."""
        echo = self.echo(rows, offset, rng).view(np.float64).reshape(CELLS, 2 * LOOKS)
        noisy = echo / np.sqrt((echo**2).mean()) + rng.normal(0, 10 ** (-SNR_DB / 20), echo.shape)
        return np.rint(np.sqrt((noisy**2).mean(1)) * 2**12) / 2**12

    def cloud(self, rows: Floats, rng: np.random.Generator) -> Floats:
        outline = _turned(self.corners, rows)[:, :2]
        return scan(lambda beams: self.depth(rows, beams), outline.min(0), outline.max(0), POINTS, rng)


@exact
def _turned(vectors: Floats, rows: Floats) -> Floats:
    out = np.zeros((len(vectors), len(rows)))
    for i in range(len(vectors)):
        for j in range(len(rows)):
            for axis in range(3):
                out[i, j] += vectors[i, axis] * rows[j, axis]
    return out


@exact
def _depth(normals: Floats, limits: Floats, first: NDArray[np.intp], rows: Floats, beams: Floats) -> Floats:
    x, y = beams[:, 0].copy(), beams[:, 1].copy()
    depth = np.full(len(beams), -np.inf)
    enter, leave = np.empty(len(beams)), np.empty(len(beams))
    up = _turned(rows[3:], rows)[0]
    sea = -(up[0] * x + up[1] * y) / up[2]
    for solid in range(len(first) - 1):
        # A beam is inside between the last plane that it enters and the first that it leaves.
        enter[:], leave[:] = np.inf, sea
        for plane in range(first[solid], first[solid + 1]):
            scale = 1 / (normals[plane, 2] or 1e-30)
            a, b, c = normals[plane, 0] * scale, normals[plane, 1] * scale, limits[plane] * scale
            if scale > 0:
                for i in range(len(beams)):
                    enter[i] = min(enter[i], c - a * x[i] - b * y[i])
            else:
                for i in range(len(beams)):
                    leave[i] = max(leave[i], c - a * x[i] - b * y[i])
        for i in range(len(beams)):
            if enter[i] > max(leave[i], depth[i]):
                depth[i] = enter[i]
    return depth


@exact
def _compress(ranges: Floats, amplitudes: Floats) -> NDArray[np.complex128]:
    """Σ amplitude · sinc(cell - range / resolution) · exp(-j 4π f range / c).

    All cells share the sine of the sinc, but for its sign, which leaves one division for each.
    """
    count = CELLS * LOOKS
    real, imag = np.zeros(count), np.zeros(count)
    for i in range(len(ranges)):
        cell = ranges[i] / RESOLUTION + count // 2
        cell += 1e-9 * (cell == math.floor(cell))
        phase = -4 * math.pi * CARRIER_HZ / LIGHT_SPEED * ranges[i]
        size = amplitudes[i] * math.sin(math.pi * cell) / math.pi
        cos, sin = size * math.cos(phase), size * math.sin(phase)
        for n in range(count):
            inverse = 1 / (cell - n)
            real[n] += cos * inverse
            imag[n] += sin * inverse
    echo = real + 1j * imag
    echo[1::2] *= -1
    return echo
