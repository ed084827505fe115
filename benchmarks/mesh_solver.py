"""The mesh solver's errors against closed forms and the exact solver, and its speed on one core.

python -m benchmarks.mesh_solver [closed | bodies | speed | austin FOLDER]
"""

import sys
import time
from pathlib import Path

import numpy as np
import trimesh
from threadpoolctl import threadpool_limits

from suite.data.range_profile import LIGHT_SPEED
from suite.simulate import mesh_scattering, range_profiles, scattering
from suite.simulate.rays.solve import Target, radar_axes
from suite.simulate.rays.surface import Surface, surface_of
from suite.simulate.sats.fleet import TYPES, build
from suite.simulate.sats.passes import FREQUENCIES

BODIES = {"cylinder": [[0, 0], [0.15, 0], [0.15, 0.6], [0, 0.6]], "cone": [[0, 0], [0.15, 0], [0, 0.6]]}


def decibels(found: np.ndarray, expected: np.ndarray | float) -> np.ndarray:
    return np.abs(20 * np.log10(np.abs(found) / np.abs(expected)))


def closed() -> None:
    """Each is 20 wavelengths across, at a wavelength of 1 m."""
    corners, sphere = (
        20 * np.array([[0, 0, 0], *np.eye(3), [1, 1, 0], [1, 0, 1]]),
        trimesh.creation.icosphere(5, 10),
    )
    plate = [[0, 1, 4], [0, 4, 2]]
    cases = {
        "plate": (corners, plate, 0, 0, 400),
        "dihedral": (corners, [*plate, [0, 1, 5], [0, 5, 3]], 45, 90, 400 * np.sqrt(2)),
        "trihedral": (corners, [[0, 1, 2], [0, 2, 3], [0, 3, 1]], 54.7356, 45, 400 / np.sqrt(3)),
        "sphere": (sphere.vertices, sphere.faces, 40, 10, 5),
    }
    for name, (vertices, faces, theta, phi, expected) in cases.items():
        found = mesh_scattering(surface_of([(vertices, faces)]), LIGHT_SPEED, theta, phi)
        print(f"{name}: {decibels(found, expected).max():.2f} dB")


def bodies() -> None:
    band, theta = np.linspace(4e9, 8e9, 41), np.arange(181)
    for name, profile in BODIES.items():
        mesh = trimesh.creation.revolve(np.array(profile, float), sections=128)
        found = mesh_scattering(surface_of([(mesh.vertices, mesh.faces)]), band, theta)
        exact = scattering(profile, band, theta)
        a, b = range_profiles(found, 256), range_profiles(exact, 256)
        cosine = np.vecdot(a, b) / np.sqrt(np.vecdot(a, a) * np.vecdot(b, b))
        error = np.linalg.norm(found - exact, axis=0) / np.linalg.norm(exact, axis=0)
        for column, channel in enumerate(("vv", "hh")):
            apart = decibels(found, exact)[:, column].mean(0)
            print(
                f"{name} {channel}: {apart.mean():.2f} dB ({apart[0]:.2f} at 4 GHz), complex error "
                f"{error[column].max():.1%} at worst, cosine {cosine[:, column].mean():.3f}"
            )


def austin(folder: str) -> None:
    """Needs box.stl and aircraft.ply of the Austin RCS Benchmark Suite, and NAME_full_wave_V.txt and
    _H.txt."""
    for mesh in (Path(folder, "box.stl"), Path(folder, "aircraft.ply")):
        for column, channel in enumerate("VH"):
            hertz, theta, phi, exact = np.loadtxt(mesh.with_name(f"{mesh.stem}_full_wave_{channel}.txt")).T
            found = 10 * np.log10(4 * np.pi * np.abs(mesh_scattering(mesh, hertz[0], theta, phi)) ** 2)
            floored = np.maximum([found[:, column, 0], exact], exact.max() - 80)
            print(f"{mesh.stem} {channel}: {np.abs(np.diff(floored, axis=0)).mean():.2f} dB")


def speed() -> None:
    """A build of each type, 100 wavelengths across at the middle of the band."""
    random, times = np.random.RandomState(7), []
    for kind in TYPES:
        parts = build(kind, 100 * LIGHT_SPEED / FREQUENCIES.mean(), random)
        surface: Surface = surface_of([(part.vertices, part.faces) for part in parts])
        axes = radar_axes(np.degrees(np.arccos(random.uniform(-1, 1, 21))), random.uniform(0, 360, 21))
        with threadpool_limits(1):
            (target := Target(surface, FREQUENCIES)).echo(axes[0])
            started = time.perf_counter()
            for each in axes[1:]:
                target.echo(each)
        times.append(1e3 * (time.perf_counter() - started) / 20)
    print(f"{np.mean(times):.1f} ms a direction, from {min(times):.1f} to {max(times):.1f} by type")


if __name__ == "__main__":
    {"closed": closed, "bodies": bodies, "austin": austin, "speed": speed}[sys.argv[1]](*sys.argv[2:])
