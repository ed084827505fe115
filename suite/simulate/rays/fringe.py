"""What edges add to physical optics: the equivalent currents of the physical theory of diffraction.

They are those of Michaeli, "Elimination of infinities in equivalent edge currents, part I", IEEE Transactions
on Antennas and Propagation 34, 1986, for an observer where the source is.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suite.simulate.rays.edges import Wedges
from suite.simulate.rays.spectrum import Spectrum, add_segment
from suite.simulate.rays.surface import Floats
from suite.simulate.rays.vectors import at, compiled, dot, inlined

_NUDGE = 1e-5  # off the points where two infinite terms cancel


def add_edges(wedges: Wedges, lit: NDArray[Any], axes: Floats, spectrum: Spectrum, histogram: Floats) -> None:
    """`lit` marks the pieces that the radar sees, and `axes` are its unit vectors r, θ and φ."""
    weights = _weights(wedges.frames, wedges.angles, axes)
    _add_pieces(wedges, np.flatnonzero(lit), weights, axes, spectrum.start, spectrum.bin, histogram)


@compiled
def _weights(frames: Any, angles: Any, axes: Any) -> Any:
    """2π·S for a unit length of each wedge, in vv and hh. It is 0 where the radar is outside the sector."""
    weights, radar = np.zeros((len(angles), 2)), at(axes, 0)
    for wedge in range(len(angles)):
        frame, angle = frames[wedge], angles[wedge]
        x, y, along = dot(at(frame, 0), radar), dot(at(frame, 1), radar), at(frame, 2)
        sine = math.hypot(x, y)
        phi = (math.atan2(y, x) + _NUDGE) % (2 * math.pi) - _NUDGE
        if sine < _NUDGE or phi > angle + _NUDGE:
            continue
        phi, cotangent = min(max(phi, _NUDGE), angle - _NUDGE), -dot(along, radar) / sine
        soft, hard, mixed = _face(phi, cotangent, angle / math.pi)
        other = _face(angle - phi, -cotangent, angle / math.pi)
        soft, hard, mixed = soft + other[0], hard + other[1], mixed + other[2]
        # The shares of E and H that lie along the edge, for vv. For hh they change places.
        e, h = dot(along, at(axes, 1)) / sine, -dot(along, at(axes, 2)) / sine
        weights[wedge, 0] = soft * e * e + hard * h * h + mixed * e * h
        weights[wedge, 1] = soft * h * h + hard * e * e - mixed * e * h
    return weights


@inlined
def _face(phi: float, cotangent: float, n: float) -> tuple[float, float, float]:
    """One face's exact current less its optical one: I from E, -M from H, and I·sin β from H."""
    mu = math.cos(phi) - 2 * cotangent**2
    if abs(math.cos(phi) + mu) < _NUDGE:
        mu = -math.cos(phi) + math.copysign(_NUDGE, math.cos(phi) + mu)
    if mu > -1:
        x = math.acos(-mu)  # π - α
        cosine, ratio = math.cos(x / n), math.sin(x / n) / math.sin(x)
    else:
        x = max(math.acosh(-mu), 1e-9)
        cosine, ratio = math.cosh(x / n), math.sinh(x / n) / math.sinh(x)
    exact = 1 / (n * (math.cos(phi / n) - cosine))
    optical = 1 / (math.cos(phi) + mu) if phi < math.pi else 0.0
    soft = exact * math.sin(phi / n) - optical * math.sin(phi)
    hard = math.sin(phi) * (exact * ratio - optical)
    mixed = cotangent * (exact * ratio * (mu + math.cos(phi)) - 1 / n) / math.hypot(1, cotangent)
    return soft, hard, mixed


@compiled
def _add_pieces(
    wedges: Any, pieces: Any, weights: Any, axes: Any, start: float, bin_length: float, histogram: Any
) -> None:
    radar = at(axes, 0)
    for piece in pieces:
        wedge = wedges.wedge[piece]
        length, middle = wedges.lengths[wedge], -2 * dot(radar, at(wedges.middles, piece))
        spread = 2 * length * abs(dot(radar, at(wedges.frames[wedge], 2)))
        vv, hh = length * weights[wedge, 0], length * weights[wedge, 1]
        add_segment(histogram, (middle - start) / bin_length, spread / bin_length, vv, hh)
