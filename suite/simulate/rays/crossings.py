"""Double diffraction: a wave that one edge sends along a flat face, and that another sends back to the radar.

Only a field normal to the face survives the trip. Each edge has Keller's coefficient for it, and the sum runs
over pairs of pieces, so that it stays finite where a curved rim focuses the wave.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from suite.simulate.rays.edges import Wedges
from suite.simulate.rays.spectrum import Spectrum, add_parallelogram
from suite.simulate.rays.surface import Floats, Surface
from suite.simulate.rays.tracer import Tracer
from suite.simulate.rays.vectors import at, compiled, dot, inlined, moved, times

REACH = 24  # wavelengths, past which such a wave is left out
_MOST_PAIRS = 4_000_000  # the reach is halved until they fit


class Crossings(NamedTuple):
    """A brink is a piece of edge with one of its two faces: piece p has the brinks 2p and 2p + 1."""

    frames: Floats  # (wedges, 2 faces, 3, 3): into the face; its normal; along the edge
    pairs: NDArray[np.int32]  # of brinks that see each other across their face
    reach: float


def find_crossings(surface: Surface, wedges: Wedges, tracer: Tracer, wavelength: float) -> Crossings:
    inward, normal, along = wedges.frames.swapaxes(0, 1)
    cos, sin = np.cos(wedges.angles)[:, None], np.sin(wedges.angles)[:, None]
    second = np.stack([cos * inward + sin * normal, sin * inward - cos * normal, -along], 1)
    frames = np.stack([wedges.frames, second], 1)
    inward, normal = (frames[wedges.wedge, :, row].reshape(-1, 3) for row in (0, 1))
    places, faces = wedges.middles.repeat(2, 0), wedges.faces[wedges.wedge].ravel()
    reach = min(REACH * wavelength, 2 * surface.diagonal)
    # Further coordinates part the sheets, and the two sides of each.
    tree = KDTree(np.c_[places, 2 * reach * normal, 2 * reach * surface.sheets[faces]])
    crowded = (np.bincount(surface.sheets[faces]) ** 2).sum() > 2 * _MOST_PAIRS
    while crowded and tree.count_neighbors(tree, reach) > 2 * _MOST_PAIRS + len(places):
        reach /= 2
    pairs = tree.query_pairs(reach, output_type="ndarray").astype(np.int32)
    pairs = pairs[wedges.wedge[pairs[:, 0] // 2] != wedges.wedge[pairs[:, 1] // 2]]
    one, other = pairs.T
    step, lift = places[other] - places[one], surface.contact
    facing = (np.vecdot(step, inward[one]) > lift) & (np.vecdot(step, inward[other]) < -lift)
    pairs, step = pairs[facing], step[facing]
    above, down = places[pairs[:, 0]] + lift * normal[pairs[:, 0]], -normal[pairs[:, 0]]
    free = tracer.is_clear(above + step / 100, step, 0.98)
    free &= ~tracer.is_clear(above + step / 2, down, 2 * lift)  # and no hole half way
    return Crossings(frames, pairs[free], reach)


def add_crossings(
    crossings: Crossings,
    wedges: Wedges,
    lit: NDArray[Any],
    axes: Floats,
    spectrum: Spectrum,
    histogram: Floats,
) -> None:
    """`lit` marks the pieces that the radar sees."""
    brinks = _brinks(crossings.frames, wedges.angles, axes, spectrum.wavenumber)
    _add_pairs(crossings, wedges, brinks, lit, axes, spectrum.start, spectrum.bin, histogram)


@compiled
def _brinks(frames: Any, angles: Any, axes: Any, wavenumber: float) -> Any:
    """For each face of each wedge: the wave that vv and hh send along it; the sine between the edge and the
    radar; and the distance within which that wave is still part of the incident one."""
    found, radar = np.zeros((len(angles), 2, 4)), at(axes, 0)
    for wedge in range(len(angles)):
        for face in range(2):
            frame, n = frames[wedge, face], angles[wedge] / math.pi
            x, y, along = dot(at(frame, 0), radar), dot(at(frame, 1), radar), at(frame, 2)
            sine, phi = math.hypot(x, y), math.atan2(y, x) % (2 * math.pi)
            if phi < angles[wedge] and sine + x > 1e-9:
                keller = math.sin(math.pi / n) / (n * (math.cos(math.pi / n) - math.cos(phi / n))) / sine
                vv, hh = -keller * dot(along, at(axes, 2)), keller * dot(along, at(axes, 1))
                found[wedge, face] = vv, hh, sine, 1 / (wavenumber * sine * (sine + x))
    return found


@compiled
def _add_pairs(
    crossings: Any,
    wedges: Any,
    brinks: Any,
    lit: Any,
    axes: Any,
    start: float,
    bin_length: float,
    histogram: Any,
) -> None:
    radar, scale = at(axes, 0), 1 / bin_length
    for pair in range(len(crossings.pairs)):
        one, other = crossings.pairs[pair, 0], crossings.pairs[pair, 1]
        if not (lit[one // 2] and lit[other // 2]):
            continue
        first, second = wedges.wedge[one // 2], wedges.wedge[other // 2]
        a, b = brinks[first, one % 2], brinks[second, other % 2]
        if not (a[2] and b[2]):
            continue
        here, there = at(wedges.middles, one // 2), at(wedges.middles, other // 2)
        step = moved(there, -1.0, here)
        distance = math.sqrt(dot(step, step))
        onward, back = times(1 / distance, step), times(-1 / distance, step)
        leaving, arriving = crossings.frames[first, one % 2], crossings.frames[second, other % 2]
        weight = 2 / (math.pi * distance) * min(1.0, 4 * (1 - distance / crossings.reach))
        weight *= wedges.lengths[first] * _share(a, dot(onward, at(leaving, 0)), distance)
        weight *= wedges.lengths[second] * _share(b, dot(back, at(arriving, 0)), distance)
        add_parallelogram(
            histogram,
            (distance - dot(radar, here) - dot(radar, there) - start) * scale,
            wedges.lengths[first] * scale * abs(dot(moved(radar, 1.0, onward), at(leaving, 2))),
            wedges.lengths[second] * scale * abs(dot(moved(radar, 1.0, back), at(arriving, 2))),
            weight * a[0] * b[0],
            weight * a[1] * b[1],
        )


@inlined
def _share(brink: Any, sine: float, distance: float) -> float:
    """1 on Keller's cone, and 0 along the edge. Near grazing, where his coefficient is infinite, it fades as
    the real part of the uniform theory's transition function does."""
    on_cone = 2 * sine * brink[2] / (sine**2 + brink[2] ** 2)
    return on_cone * distance / (distance + brink[3] / 4)
