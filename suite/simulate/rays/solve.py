"""The echo of a conducting mesh, over direction and frequency."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from suite.data.range_profile import LIGHT_SPEED
from suite.runtime.files import Location
from suite.simulate.rays.crossings import add_crossings, find_crossings
from suite.simulate.rays.edges import find_wedges
from suite.simulate.rays.fringe import add_edges
from suite.simulate.rays.limits import check_size, warn_if_small
from suite.simulate.rays.optics import BOUNCES, add_surfaces
from suite.simulate.rays.patches import cut
from suite.simulate.rays.spectrum import Spectrum
from suite.simulate.rays.surface import Floats, Surface, read_surface
from suite.simulate.rays.tracer import Tracer
from zoo.errors import require

MAX_VALUES = 2**24  # directions times frequencies
_PATCH = 0.6  # wavelengths
_FEWEST_PATCHES = 4_000  # so that the shadows of a small target are sharp too


def mesh_scattering(
    mesh: Location | Surface,
    frequency_hz: ArrayLike,
    theta_deg: ArrayLike,
    phi_deg: ArrayLike = 0.0,
    *,
    scale: float = 1.0,
    refine: float = 1.0,
    advance: Callable[[], None] = lambda: None,
) -> NDArray[np.complex64]:
    """The monostatic amplitudes S in metres, as (*directions, vv and hh, frequencies).

    The two angles broadcast together. The scattered field is S·exp(-jkr)/r, with time exp(+jωt) and r
    measured from the mesh's origin. `scale` is the metres in a unit of the file, and `refine` shrinks the
    patches.
    """
    surface = mesh if isinstance(mesh, Surface) else read_surface(mesh, scale)
    count = np.broadcast(theta_deg, phi_deg).size * np.size(frequency_hz)
    require(
        count <= MAX_VALUES, f"{count:,} directions times frequencies are past the limit of {MAX_VALUES:,}."
    )
    axes, target = radar_axes(theta_deg, phi_deg), Target(surface, frequency_hz, refine)
    warn_if_small(surface, target.frequencies, "The mesh")
    echoes = np.empty((*axes.shape[:-2], 2, len(target.frequencies)), np.complex64)
    for index in np.ndindex(axes.shape[:-2]):
        offset = np.exp(2j * target.wavenumbers * (axes[index][0] @ surface.centre))
        echoes[index] = target.echo(axes[index]) * offset
        advance()
    return echoes


def radar_axes(theta_deg: ArrayLike, phi_deg: ArrayLike) -> Floats:
    """The unit vectors r, θ and φ, as rows (..., 3, 3)."""
    theta, phi = np.broadcast_arrays(np.radians(theta_deg), np.radians(phi_deg))
    require(
        theta.size and np.isfinite([theta, phi]).all(), "Give at least one direction, and only finite ones."
    )
    sin, cos, x, y = np.sin(theta), np.cos(theta), np.cos(phi), np.sin(phi)
    rows = np.array([[sin * x, sin * y, cos], [cos * x, cos * y, -sin], [-y, x, 0 * x]])
    return np.ascontiguousarray(np.moveaxis(rows, (0, 1), (-2, -1)))


class Target:
    """A surface made ready for a band."""

    def __init__(self, surface: Surface, frequency_hz: ArrayLike, refine: float = 1.0) -> None:
        self.surface, self.frequencies = surface, np.array(frequency_hz, np.float64).ravel()
        require(0.25 <= refine <= 16, f"refine must be from 0.25 to 16, not {refine}.")
        check_size(surface, self.frequencies)
        self.wavenumbers = 2 * math.pi * self.frequencies / LIGHT_SPEED
        wavelength, area = LIGHT_SPEED / self.frequencies.max(), surface.areas.sum()
        size = min(_PATCH * wavelength, math.sqrt(2 * area / _FEWEST_PATCHES)) / refine
        size = max(size, surface.diagonal / 20_000)  # a wire has next to no area
        self.tracer = Tracer(surface.vertices, surface.faces)
        self.patches, self.wedges = cut(surface, size), find_wedges(surface, self.tracer, size)
        self.crossings = find_crossings(surface, self.wedges, self.tracer, wavelength)
        self.spectrum = Spectrum(self.wavenumbers, -2 * surface.radius, 2 * BOUNCES * surface.radius)

    def echo(self, axes: Floats) -> NDArray[np.complex128]:
        """(vv and hh, frequencies) for a radar with these `radar_axes`, about the surface's centre."""
        histograms = self.spectrum.empty()
        add_surfaces(self.surface, self.patches, self.tracer, axes, self.spectrum, histograms[0])
        lit = self.tracer.is_clear(self.wedges.lookouts, axes[0])
        add_edges(self.wedges, lit, axes, self.spectrum, histograms[1])
        add_crossings(self.crossings, self.wedges, lit, axes, self.spectrum, histograms[2])
        return self.spectrum.amplitudes(histograms)
