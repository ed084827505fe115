"""A body of revolution, given by the (ρ, z) corners of its profile in metres."""

import re

import numpy as np
from numpy.typing import ArrayLike, NDArray

from zoo.errors import ZooError, require

MAX_CORNERS = 5_000
EXAMPLE = '"0,0 0.15,0 0.15,0.6 0,0.6"'
Corners = NDArray[np.float64]


def read_profile(profile: str | ArrayLike) -> Corners:
    """Checked corners (N, 2), anticlockwise in the (ρ, z) plane, whichever way they were given.

    They run from the axis to the axis or, for a ring, end where they start.
    """
    corners = _numbers(_pairs(profile) if isinstance(profile, str) else profile)
    tolerance = 1e-9 * np.ptp(corners, axis=0).max()
    corners[np.abs(corners[:, 0]) <= tolerance, 0] = 0  # sin(π) is not quite 0
    worst = corners[corners[:, 0].argmin()]
    require(worst[0] >= 0, f"The corner {_text(worst)} has a negative ρ. Give the half with ρ ≥ 0, as ρ,z.")
    corners = corners[np.r_[True, np.abs(np.diff(corners, axis=0)).max(1) > tolerance]]
    require(
        len(corners) >= 3 and corners[:, 0].any(),
        f"The profile encloses nothing. It needs at least three different corners, as in {EXAMPLE}.",
    )
    if np.abs(corners[0] - corners[-1]).max() <= tolerance:
        corners[-1] = corners[0]
    corners = _off_axis(corners)
    _check_simple(corners, tolerance)
    rho, z = corners.T
    return corners if ((rho[1:] + rho[:-1]) * np.diff(z)).sum() > 0 else corners[::-1].copy()


def round_tip(corners: Corners, focal_length: float, pieces: int = 24) -> Corners:
    """Replace the conical nose by a paraboloid with the same apex, and a cone that is tangent to it."""
    radius, height = corners[-2, 0], corners[-1, 1] - corners[-2, 1]
    require(
        corners[-1, 0] == 0 and height > 0, "Only a profile whose upper end is a cone has a tip to round."
    )
    largest = radius**2 / (4 * height)
    require(focal_length <= largest, f"The tip's focal length can be at most {largest:.3g} m on this cone.")
    slope = 2 * height / (radius * (1 + np.sqrt(1 - focal_length / largest)))
    rho = 2 * focal_length * np.sinh(np.linspace(np.arcsinh(slope), 0, pieces + 1))
    return read_profile(np.r_[corners[:-1], np.c_[rho, corners[-1, 1] - rho**2 / (4 * focal_length)]])


def centred(corners: Corners) -> Corners:
    """The same body with z = 0 at mid-length."""
    return corners - [0, (corners[:, 1].min() + corners[:, 1].max()) / 2]


def distance_to_piece(points: Corners, start: Corners, end: Corners) -> NDArray[np.float64]:
    """From points to straight pieces; all three are (..., 2) and broadcast."""
    step, offset = end - start, points - start
    along = (offset * step).sum(-1) / np.maximum((step**2).sum(-1), 1e-300)
    return np.linalg.norm(offset - along.clip(0, 1)[..., None] * step, axis=-1)


def _pairs(text: str) -> list[list[str]]:
    """Corners are set apart by brackets, semicolons or lines, or else by the space after each ρ,z."""
    text = text.replace("−", "-")
    text = re.sub(r"([^,\s;()\[\]]\s?,\s*[^,\s;()\[\]]+),?\s+", r"\1;", text)
    return [pair for part in re.split(r"[;()\[\]\n]", text) if (pair := part.replace(",", " ").split())]


def _numbers(pairs: ArrayLike) -> Corners:
    problem = f"Write the profile as ρ,z corners in metres, with decimal points, as in {EXAMPLE}."
    try:
        corners = np.array(pairs, np.float64)
    except (ValueError, TypeError):
        raise ZooError(problem) from None
    require(corners.ndim == 2 and corners.shape[1] == 2 and corners.size, problem)
    require((np.abs(corners) < 1e9).all(), "The profile holds NaN, infinity or a length past 1e9 m.")
    require(len(corners) <= MAX_CORNERS, f"{len(corners):,} corners are past the limit of {MAX_CORNERS:,}.")
    return corners


def _off_axis(corners: Corners) -> Corners:
    """Drop pieces that run along the axis: they close a drawing, but are no surface."""
    closed = (corners[0] == corners[-1]).all()
    if closed and corners[:, 0].all():
        return corners
    if closed:
        corners = np.roll(corners[:-1], -corners[:, 0].argmin(), axis=0)
        corners = np.r_[corners, corners[:1]]
    for end in corners[[0, -1]]:
        require(
            end[0] == 0,
            f"The profile is open at {_text(end)}. Start and end it on the axis (add 0,{end[1]:g}), "
            "or repeat the first corner to close a ring.",
        )
    outside = np.flatnonzero(corners[:, 0])
    corners = corners[outside[0] - 1 : outside[-1] + 2]
    pinch = corners[1 + corners[1:-1, 0].argmin()]
    require(pinch[0] > 0, f"The profile touches the axis at {_text(pinch)}, between its ends. Give one body.")
    require(corners[0, 1] != corners[-1, 1], "The profile starts and ends at one point: give it a thickness.")
    return corners


def _check_simple(corners: Corners, tolerance: float) -> None:
    start, end = corners[:-1], corners[1:]
    low, high = np.minimum(start, end) - tolerance, np.maximum(start, end) + tolerance
    overlap = (low[:, None, 0] <= high[:, 0]) & (low[:, None, 1] <= high[:, 1])
    overlap &= overlap.T
    np.fill_diagonal(overlap, False)
    for piece, (a, b) in enumerate(zip(start, end, strict=True)):
        others = np.flatnonzero(overlap[piece])
        c, d = start[others], end[others]
        crossing = (_side(a, b, c) * _side(a, b, d) < 0) & (_side(c, d, a) * _side(c, d, b) < 0)
        # A corner may lie only on the two pieces that it joins.
        crossing |= (distance_to_piece(b, c, d) <= tolerance) & (others != (piece + 1) % len(start))
        if crossing.any():
            other = others[crossing.argmax()]
            raise ZooError(
                f"The profile crosses or touches itself: the piece from {_text(a)} to {_text(b)} meets the "
                f"one from {_text(start[other])} to {_text(end[other])}. List the corners in order."
            )


def _side(start: Corners, end: Corners, point: Corners) -> NDArray[np.float64]:
    step, offset = end - start, point - start
    return step[..., 0] * offset[..., 1] - step[..., 1] * offset[..., 0]


def _text(corner: Corners) -> str:
    return f"{corner[0]:g},{corner[1]:g}"
