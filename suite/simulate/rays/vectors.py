"""3-vectors as tuples, which Numba keeps in registers, and the compiler's settings for this package."""

from typing import Any

from zoo.compiled import njit

compiled: Any = njit(nogil=True, error_model="numpy")
inlined: Any = njit(forceinline=True, error_model="numpy")
Vector = tuple[float, float, float]


@inlined
def at(rows: Any, row: Any) -> Vector:
    return float(rows[row, 0]), float(rows[row, 1]), float(rows[row, 2])


@inlined
def put(rows: Any, row: Any, a: Vector) -> None:
    rows[row, 0], rows[row, 1], rows[row, 2] = a


@inlined
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def times(factor: float, a: Vector) -> Vector:
    return factor * a[0], factor * a[1], factor * a[2]


@inlined
def moved(a: Vector, factor: float, b: Vector) -> Vector:
    """a + factor·b"""
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@inlined
def between(a: Vector, b: Vector, share: float) -> Vector:
    return moved(a, share, moved(b, -1.0, a))
