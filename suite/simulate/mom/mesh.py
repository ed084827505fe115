"""Straight elements along the profile, and the polynomial currents on them."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.polynomial import Legendre, Polynomial
from numpy.typing import NDArray
from scipy.sparse import csr_array

from suite.simulate.body import Corners, distance_to_piece
from suite.simulate.mom.quadrature import gauss

MAX_ORDER = 4
LONGEST = 0.7 * 2 * math.pi  # a quartic element: under 6 unknowns a wavelength for each direction of current
ORDER_STEPS = (0.07, 0.28, 0.57)  # of the longest length; shorter elements need lower orders
AT_EDGES = 0.01  # of the longest length
GROWTH = 4.0  # of neighbouring elements, away from an edge
SHARP = math.radians(10)


def _shapes() -> NDArray[np.float64]:
    """Coefficients [order, function, value or charge, power] of the currents on 0 ≤ x ≤ 1.

    An element of order p has 2p + 1: a falling ramp, p - 1 bubbles, p azimuthal currents and a rising
    ramp, which it shares with the next element. The value is ρ·J along the profile, whose charge is its
    derivative, and J around it, whose charge is jn·J. So the charges of the two can cancel exactly.
    """
    table = np.zeros((MAX_ORDER + 1, 2 * MAX_ORDER + 1, 2, MAX_ORDER + 1))
    for order in range(1, MAX_ORDER + 1):
        legendre = [Legendre.basis(n, domain=[0, 1]).convert(kind=Polynomial) for n in range(order)]
        along = [(f, f.deriv()) for f in (Polynomial([1, -1]), *(p.integ() for p in legendre))]
        functions = [along[0], *along[2:], *((p, p) for p in legendre), along[1]]
        for index, pair in enumerate(functions):
            for part, polynomial in enumerate(pair):
                table[order, index, part, : len(polynomial.coef)] = polynomial.coef
    return table


SHAPES = _shapes()


@dataclass(frozen=True)
class Samples:
    """Gauss points on the profile, and each unknown's ρ·J at them (unknowns, points)."""

    rho: NDArray[np.float64]
    z: NDArray[np.float64]
    tangent: NDArray[np.float64]
    weight: NDArray[np.float64]
    along: csr_array
    around: csr_array


class Mesh:
    """The elements of a profile whose corners are in radians. `refine` divides their lengths."""

    def __init__(self, corners: Corners, refine: float = 1.0) -> None:
        self.ring = bool(corners[0, 0] > 0)
        # Small bodies need shorter elements, and so do thin rods, whose currents resonate from end to end.
        longest = np.clip(8 * corners[:, 0].max(), LONGEST / 2, LONGEST)
        longest = min(longest, np.ptp(corners, axis=0).max() / 6) / refine
        corners = _simplify(corners, self.ring, longest / 5000)
        self.nodes = _cut(corners, self.ring, longest)
        self.length = _lengths(self.nodes)
        self.tangent = np.diff(self.nodes, axis=0) / self.length[:, None]
        radius = np.maximum(self.nodes[1:, 0], self.nodes[:-1, 0])
        # On a thin rod, the radius and not the wavelength sets how fast the current can change.
        self.order = 1 + np.digitize(self.length / np.minimum(longest, 10 * radius), ORDER_STEPS)
        self.first = np.r_[0, np.cumsum(2 * self.order)]
        # Numbers wrap round, so unknown 0 closes a ring. Otherwise it lies on the axis and is left out.
        self.unknowns = int(self.first[-1])
        # How many azimuthal modes, from 0, a plane wave has on each element.
        self.reach = (radius + 2 * np.cbrt(radius)).astype(int) + 3
        self.modes = int(self.reach.max())

    def carrying(self, mode: int) -> NDArray[np.intp]:
        """The unknowns of a mode. It dies out towards the axis, so those far inside are left out."""
        reached = self.reach > mode
        keep = np.repeat(reached, 2 * self.order)
        keep[self.first[:-1]] &= np.roll(reached, 1)
        keep[0] &= self.ring
        return np.flatnonzero(keep)

    def sample(self, extra: int) -> Samples:
        """The currents at `order + extra` Gauss points of each element."""
        element = np.repeat(np.arange(len(self.order)), self.order + extra)
        x, weight = np.concatenate([gauss(order + extra) for order in self.order], axis=1)
        order, length, tangent = self.order[element], self.length[element], self.tangent[element]
        rho, z = (self.nodes[element] + (x * length)[:, None] * tangent).T
        value = np.einsum("pfk,pk->pf", SHAPES[order, :, 0], x[:, None] ** np.arange(MAX_ORDER + 1))
        point, function = np.indices(value.shape)
        unknown = (self.first[element, None] + function) % self.unknowns
        around = (function >= order[:, None]) & (function < 2 * order[:, None])
        value = np.where(around, value * (rho / length)[:, None], value)
        currents = [
            csr_array((value[part], (unknown[part], point[part])), (self.unknowns, len(x)))
            for part in (~around & (value != 0), around)
        ]
        return Samples(rho, z, tangent, weight * length, *currents)


def _lengths(corners: Corners) -> NDArray[np.float64]:
    return np.linalg.norm(np.diff(corners, axis=0), axis=1)


def _turns(corners: Corners, ring: bool) -> NDArray[np.float64]:
    """The angle turned at each corner. On the axis, a profile continues into its mirror image."""
    ends = corners[[-2, 1]] if ring else corners[[1, -2]] * [-1, 1]
    step = np.diff(np.r_[ends[:1], corners, ends[1:]] @ [1, 1j])
    return np.abs(np.angle(step[1:] / step[:-1]))


def _simplify(corners: Corners, ring: bool, tolerance: float) -> Corners:
    """Drop the corners of a densely drawn curve that the wave cannot see (Douglas and Peucker)."""
    keep = _turns(corners, ring) > SHARP
    keep[[0, -1]] = True
    spans = list(pairwise(np.flatnonzero(keep)))
    while spans:
        first, last = spans.pop()
        error = distance_to_piece(corners[first:last], corners[first], corners[last])
        if error.max() > tolerance:
            worst = first + error.argmax()
            keep[worst] = True
            spans += [(first, worst), (worst, last)]
    return corners[keep]


def _cut(corners: Corners, ring: bool, longest: float) -> Corners:
    """Nodes that crowd towards edges, where the current is singular, and towards fine detail."""
    lengths = _lengths(corners)
    beside = np.pad(lengths, 1, "wrap" if ring else "edge")
    size = longest / np.clip((_turns(corners, ring) / SHARP) ** 2, 1, 1 / AT_EDGES)
    size = np.minimum(size, GROWTH / 2 * np.minimum(beside[1:], beside[:-1]))
    nodes = []
    for start, end, length, sizes in zip(corners, corners[1:], lengths, pairwise(size), strict=False):
        head, tail = (_graded(first, min(longest / 2, length / 2.5)) for first in sizes)
        count = math.ceil((length - head[-1] - tail[-1]) / longest)
        cuts = np.r_[head[:-1], np.linspace(head[-1], length - tail[-1], count + 1), length - tail[-2::-1]]
        nodes.append(start + cuts[:-1, None] / length * (end - start))
    return np.concatenate([*nodes, corners[-1:]])


def _graded(first: float, below: float) -> NDArray[np.float64]:
    return np.r_[0, first * GROWTH ** np.arange(math.ceil(math.log(below / first, GROWTH)))]
