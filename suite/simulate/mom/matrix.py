"""The Galerkin matrix of the combined-field integral equation, for many azimuthal modes at once.

With g = exp(-jR)/4πR and h = (1 + jR) g/R², and currents W and J that vary as exp(∓jnφ):

    electric   j ∬ (W·J - div W div J) g
    magnetic   ½ ∫ W·J + ∬ h W·(n̂ × ((r - r') × J))
"""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from suite.simulate.body import distance_to_piece
from suite.simulate.mom.mesh import SHAPES, Mesh
from suite.simulate.mom.quadrature import azimuth_rules, gauss_table
from zoo.compiled import njit

# Either equation alone fails at the body's inner resonances, and the electric one is the more accurate.
ELECTRIC = 0.8
MAGNETIC = 1 - ELECTRIC
NEAR = 0.6  # elements closer than this share of their length need the singular rule
Array = NDArray[Any]
compiled = njit(nogil=True, fastmath=True, error_model="numpy")
inline = numba.njit(inline="always", fastmath=True)


def fill(mesh: Mesh, modes: range, checkpoint: Callable[[], None]) -> NDArray[np.complex64]:
    """The matrices (modes, unknowns, unknowns). `checkpoint` is called often, and may raise."""
    matrices = np.zeros((len(modes), mesh.unknowns, mesh.unknowns), np.complex64)
    fine = mesh.sample(extra=6)
    along, around = ((part * (fine.weight / fine.rho)) @ part.T for part in (fine.along, fine.around))
    gram = (along + around).tocoo()
    matrices[:, gram.row, gram.col] = MAGNETIC / 2 * gram.data

    start, end = mesh.nodes[:-1], mesh.nodes[1:]
    gap = distance_to_piece(mesh.nodes[:, None], start, end)
    gap = np.minimum(gap[1:], gap[:-1])
    near = np.minimum(gap, gap.T) < NEAR * np.maximum.outer(mesh.length, mesh.length)
    elements = np.c_[start, mesh.tangent, mesh.length]  # rows of ρ, z, dρ/dt, dz/dt and length
    widths, counts, chords, weights = azimuth_rules(mesh.nodes[:, 0].max(), modes)
    tables = (gauss_table(), SHAPES, widths, counts, chords, weights)
    for row in range(len(elements)):
        checkpoint()
        _fill_row(
            matrices, row, near[row], elements, mesh.order, mesh.first, mesh.reach, modes.start, *tables
        )
    return matrices


@compiled
def _fill_row(
    matrices: Array,
    row: int,
    near: Array,
    elements: Array,
    order: Array,
    first: Array,
    reach: Array,
    lowest: int,
    gauss: Array,
    shapes: Array,
    widths: Array,
    counts: Array,
    chords: Array,
    weights: Array,
) -> None:
    """Add how element `row` and each element up to it act on one another."""
    unknowns, functions = matrices.shape[1], shapes.shape[1]
    rule = np.empty((2 * gauss.shape[2] ** 2, 3))
    place = np.empty((len(rule), 2, 2))  # point, element of the pair, ρ or z
    currents = np.empty((len(rule), 2, functions, 2))
    for column in range(row + 1):
        modes = min(len(matrices), reach[row] - lowest, reach[column] - lowest)
        if modes <= 0:
            continue
        short, long = (row, column) if elements[row, 4] <= elements[column, 4] else (column, row)
        if near[column]:
            points = _near_rule(rule, elements[short], elements[long], order[short], order[long], gauss)
        else:
            points = _far_rule(rule, gauss[order[short] + 2], gauss[order[long] + 2])
        for side, index in enumerate((short, long)):
            rho, z, sin, cos, length = elements[index]
            for point in range(points):
                x = rule[point, side]
                place[point, side, 0], place[point, side, 1] = rho + x * length * sin, z + x * length * cos
                _currents(
                    currents[point, side],
                    shapes[order[index]],
                    order[index],
                    x,
                    place[point, side, 0],
                    length,
                )
        green = _modal_green(place[:points], widths, counts, chords, weights)

        kernels = np.zeros((2, 2, 2, (modes + 3) // 4 * 4), np.complex64)  # padded to whole SIMD registers
        parts = kernels.view(np.float32)
        for side in range(1 if row == column else 2):
            test, source = (long, short) if side else (short, long)
            block = np.zeros((2 * order[test] + 1, 2 * order[source] + 1, parts.shape[3]), np.float32)
            for point in range(points):
                here, there = place[point, side], place[point, 1 - side]
                _kernels(kernels, green[point], here, there, elements[test], elements[source], lowest, modes)
                _project(block, parts, currents[point, side], currents[point, 1 - side], rule[point, 2])
            for a, b in np.ndindex(block.shape[:2]):
                i, j = (first[test] + a) % unknowns, (first[source] + b) % unknowns
                for mode in range(modes):
                    matrices[mode, i, j] += complex(block[a, b, 2 * mode], block[a, b, 2 * mode + 1])


@compiled
def _far_rule(rule: Array, outer: Array, inner: Array) -> int:
    """Write the product of two padded Gauss rules as rows (x, x', weight), and return their number."""
    points = 0
    for i in range(np.count_nonzero(outer[1])):
        for j in range(np.count_nonzero(inner[1])):
            rule[points, 0], rule[points, 1] = outer[0, i], inner[0, j]
            rule[points, 2] = outer[1, i] * inner[1, j]
            points += 1
    return points


@compiled
def _near_rule(
    rule: Array, short: Array, long: Array, short_order: int, long_order: int, gauss: Array
) -> int:
    """Likewise for one element twice, neighbours, or the two faces of a thin wall.

    From each point on the shorter element, a sinh map crowds points round the nearest spot of the other.
    """
    points, outer = 0, short_order + 5
    for i in range(outer):
        u = gauss[outer, 0, i]
        x, weight = u * u * (3 - 2 * u), 6 * u * (1 - u) * gauss[outer, 1, i]
        rho = short[0] + x * short[4] * short[2]
        d_rho, d_z = (rho - long[0]) / long[4], (short[1] + x * short[4] * short[3] - long[1]) / long[4]
        foot = min(max(d_rho * long[2] + d_z * long[3], 0.0), 1.0)
        gap = math.hypot(d_rho - foot * long[2], d_z - foot * long[3])
        if gap < 1e-9:  # on the element itself, the peak is only logarithmic
            gap = 2e-3 * min(1.0, rho / long[4])
        for reach in (-foot, 1 - foot):
            if abs(reach) > 1e-9:
                span = math.asinh(reach / gap)
                inner = min(max(long_order + 2, 4) + int(abs(span)), len(gauss) - 1)
                for j in range(inner):
                    v = span * gauss[inner, 0, j]
                    rule[points, 0], rule[points, 1] = x, foot + gap * math.sinh(v)
                    rule[points, 2] = weight * abs(span) * gauss[inner, 1, j] * gap * math.cosh(v)
                    points += 1
    return points


@compiled
def _modal_green(place: Array, widths: Array, counts: Array, chords: Array, weights: Array) -> Array:
    """∮ cos(nα) (Re g, Im g, Re h, Im h) dα between pairs of circles, as (pairs, 4, n)."""
    depth = 0
    for p in range(len(place)):
        gap = (place[p, 0, 0] - place[p, 1, 0]) ** 2 + (place[p, 0, 1] - place[p, 1, 1]) ** 2
        while depth + 1 < len(widths) and widths[depth] ** 2 * place[p, 0, 0] * place[p, 1, 0] > 4 * gap:
            depth += 1
    count, chord = counts[depth], chords[depth]
    values = np.empty((len(place), 4, count))
    for p in range(len(place)):
        gap = (place[p, 0, 0] - place[p, 1, 0]) ** 2 + (place[p, 0, 1] - place[p, 1, 1]) ** 2
        product = place[p, 0, 0] * place[p, 1, 0]
        for i in range(count):
            distance = math.sqrt(gap + product * chord[i])
            cos, sin = _cos_sin(distance)
            inverse = 1 / distance
            values[p, 0, i], values[p, 1, i] = cos * inverse, -sin * inverse
            values[p, 2, i] = (cos + distance * sin) * inverse**3
            values[p, 3, i] = (distance * cos - sin) * inverse**3
    return np.dot(values.reshape(-1, count), weights[depth, :count]).reshape(len(place), 4, -1)


@inline
def _cos_sin(angle: float) -> tuple[float, float]:
    """Good to 1e-10 and, unlike the C library's, vectorised: a quarter of the angle, doubled twice."""
    x = (angle - 2 * math.pi * np.rint(angle * (0.5 / math.pi))) / 4
    y = x * x
    sin = x * (1 - y / 6 * (1 - y / 20 * (1 - y / 42 * (1 - y / 72 * (1 - y / 110)))))
    cos = 1 - y / 2 * (1 - y / 12 * (1 - y / 30 * (1 - y / 56 * (1 - y / 90 * (1 - y / 132)))))
    cos, sin = cos * cos - sin * sin, 2 * sin * cos
    return cos * cos - sin * sin, 2 * sin * cos


@compiled
def _currents(out: Array, shapes: Array, order: int, x: float, rho: float, length: float) -> None:
    """Each function's ρ·J and charge at x, times the element's length."""
    for function in range(2 * order + 1):
        for part in range(2):
            total = 0.0
            for power in range(order, -1, -1):
                total = total * x + shapes[function, part, power]
            out[function, part] = total
        out[function, 0] *= rho if order <= function < 2 * order else length


@compiled
def _kernels(
    out: Array, green: Array, here: Array, there: Array, test: Array, source: Array, lowest: int, modes: int
) -> None:
    """Write what multiplies [currents or charges, test along or around, source along or around, mode]."""
    rho, rho_, dz = here[0], there[0], here[1] - there[1]
    s, c, s_, c_ = test[2], test[3], source[2], source[3]  # the tangents are s ρ̂ + c ẑ
    for m in range(modes):
        n = lowest + m
        g, g_cos, g_sin = _moments(green[0], green[1], m, 1j * ELECTRIC)
        h, h_cos, h_sin = _moments(green[2], green[3], m, MAGNETIC)
        out[0, 0, 0, m] = s * s_ * g_cos + c * c_ * g + (dz * s_ + rho_ * c_) * h_cos - rho * c_ * h
        out[0, 0, 1, m] = -s * g_sin - dz * h_sin
        out[0, 1, 0, m] = s_ * g_sin + (rho_ * s * c_ + dz * s * s_ - rho * s_ * c) * h_sin
        out[0, 1, 1, m] = g_cos + (dz * s - rho * c) * h_cos + rho_ * c * h
        out[1, 0, 0, m], out[1, 0, 1, m] = -g, -1j * n * g
        out[1, 1, 0, m], out[1, 1, 1, m] = 1j * n * g, -n * n * g


@inline
def _moments(real: Array, imag: Array, m: int, scale: complex) -> tuple[complex, complex, complex]:
    """∮ f exp(jnα) dα times 1, cos α and sin α, from the cosine integrals of modes n - 1, n and n + 1."""
    below, above = complex(real[m], imag[m]), complex(real[m + 2], imag[m + 2])
    return (
        complex(real[m + 1], imag[m + 1]) * scale,
        (below + above) * (0.5 * scale),
        (below - above) * (0.5j * scale),
    )


@compiled
def _project(block: Array, kernels: Array, test: Array, source: Array, weight: float) -> None:
    """Add one point's share to every pair of functions. The azimuthal ones come before the last ramp."""
    rows, columns, size = block.shape
    for a in range(rows):
        i = int(rows // 2 <= a < rows - 1)
        for b in range(columns):
            j = int(columns // 2 <= b < columns - 1)
            current = np.float32(weight * test[a, 0] * source[b, 0])
            charge = np.float32(weight * test[a, 1] * source[b, 1])
            for m in range(size):
                block[a, b, m] += current * kernels[0, i, j, m] + charge * kernels[1, i, j, m]
