"""One pass of one build past both sensors.

Every draw comes from streams that NumPy has frozen, seeded by the build's own numbers. No draw depends on a
computed value, so rounding on another machine can change one view at most.
"""

from typing import Any, NamedTuple

import numpy as np

from suite.data.range_profile import complex_profiles
from suite.simulate.jobs import Arrays
from suite.simulate.rays.solve import Target
from suite.simulate.rays.surface import Floats, Surface, surface_of
from suite.simulate.sats.fleet import TYPES, build
from suite.simulate.sats.parts import rotation
from suite.simulate.scanning import MeshScanner

STEP_HZ, CELLS, POINTS, VIEWS = 40e6, 256, 128, 6
FREQUENCIES = 8e9 + STEP_HZ * np.arange(101)
SIZE_M = (1.8, 2.6)
TUMBLE_DEG = (10, 30)  # from one view to the next
SNR_DB, FADING_DB = (20, 45), 3  # of the strongest cell: for the pass, and each view's distance from that
GATE_M = 0.25
RETURNS = (8, POINTS)
RANGE_NOISE_M = (0.01, 0.1)
STRAY_SHARE = (0, 0.1)
PANEL_REFLECTANCE = (0.05, 0.6)  # beside that of the rest
_BEAMS = 2_048  # in one round


class Serial(NamedTuple):
    """What a build is known by."""

    seed: int
    label: int
    side: int
    number: int

    def stream(self, *purpose: int) -> np.random.RandomState:
        return np.random.RandomState([*self, *purpose])


class Craft(NamedTuple):
    size: float
    surface: Surface
    scanner: MeshScanner
    dark: Any  # for each of the scanner's faces


def craft_of(serial: Serial) -> Craft:
    random = serial.stream(0)
    size = random.uniform(*SIZE_M)
    parts = build(list(TYPES)[serial.label], size, random)
    surface = surface_of([(part.vertices, part.faces) for part in parts])
    firsts = np.cumsum([0, *(len(part.vertices) for part in parts)])
    faces = np.concatenate([part.faces + first for part, first in zip(parts, firsts, strict=False)])
    scanner = MeshScanner(np.concatenate([part.vertices for part in parts]) - surface.centre, faces)
    return Craft(size, surface, scanner, np.repeat([p.dark for p in parts], [len(p.faces) for p in parts]))


def observe(serials: list[Serial]) -> Arrays:
    """The profiles, clouds and conditions of each build's pass."""
    views = [view for serial in serials for view in _pass(serial)]
    return {key: np.array([view[key] for view in views]) for key in views[0]}


def _pass(serial: Serial) -> list[dict[str, Any]]:
    craft, random = craft_of(serial), serial.stream(1)
    target = Target(craft.surface, FREQUENCIES)
    axes, spin = _any_attitude(random), random.normal(size=3)
    steady = {
        "size_m": craft.size,
        "tumble_deg": random.uniform(*TUMBLE_DEG),
        "range_noise_m": _log_uniform(random, *RANGE_NOISE_M),
        "stray_share": random.uniform(*STRAY_SHARE),
        "panel_reflectance": random.uniform(*PANEL_REFLECTANCE),
    }
    snr, views = random.uniform(*SNR_DB), []
    for number in range(VIEWS):
        view: dict[str, Any] = steady | {
            "aspect_deg": np.degrees(np.arccos(np.clip(axes[0, 2], -1, 1))),
            "snr_db": snr + random.uniform(-FADING_DB, FADING_DB),
            "gate_offset_m": random.uniform(-GATE_M, GATE_M),
            "returns": round(_log_uniform(random, *RETURNS)),
        }
        view["hrrp"] = _profile(target, axes, view, serial.stream(2, number))
        view["points"] = _cloud(craft, axes, view, serial.stream(3, number))
        views.append(view)
        axes = axes @ rotation(spin, steady["tumble_deg"])
    return views


def _profile(target: Target, axes: Floats, view: dict[str, Any], random: np.random.RandomState) -> Any:
    """VV and HH, with the strongest cell at 1 before noise, so that strength tells nothing of the type."""
    late = np.exp(-2j * target.wavenumbers * view["gate_offset_m"] + 2j * np.pi * random.uniform())
    echo = complex_profiles(target.echo(axes) * late, CELLS)
    window = np.hamming(len(FREQUENCIES))
    white = (
        random.normal(size=(2, len(FREQUENCIES), 2)) @ [1, 1j] * window.sum() / np.sqrt(2 * window @ window)
    )
    noise = complex_profiles(white, CELLS) * 10 ** (-view["snr_db"] / 20)
    return (echo / np.abs(echo).max() + noise).astype(np.complex64)


def _cloud(craft: Craft, axes: Floats, view: dict[str, Any], random: np.random.RandomState) -> Any:
    """In metres about its own mean. The returns are repeated in turn, up to `POINTS`."""
    count, radius = view["returns"], craft.surface.radius
    stray = random.uniform(size=count) < view["stray_share"]
    elsewhere, error = random.uniform(-0.5, 0.5, (count, 3)) * craft.size, random.normal(size=count)
    found = np.empty((0, 3))
    while len(found) < count:
        beams, luck = random.uniform(-radius, radius, (_BEAMS, 2)), random.uniform(size=_BEAMS)
        depth, face = craft.scanner.cast(axes, beams)
        seen = (face >= 0) & (~craft.dark[face] | (luck < view["panel_reflectance"]))
        found = np.r_[found, np.c_[beams, depth][seen]]
    cloud = found[:count]
    cloud[:, 2] += view["range_noise_m"] * error
    cloud[stray] = elsewhere[stray]
    return (cloud - cloud.mean(0))[np.arange(POINTS) % count].astype(np.float32)


def _any_attitude(random: np.random.RandomState) -> Floats:
    """The radar's axes r, θ and φ in the build's frame, with every rotation equally likely."""
    radar, other = random.normal(size=(2, 3))
    radar /= np.linalg.norm(radar)
    across = np.cross(radar, other) / np.linalg.norm(np.cross(radar, other))
    return np.array([radar, np.cross(across, radar), across])


def _log_uniform(random: np.random.RandomState, low: float, high: float) -> float:
    return float(low * (high / low) ** random.uniform())
