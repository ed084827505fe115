"""The mesh solver against closed forms and the exact solver, and meshes as people export them."""

import io

import numpy as np
import pytest
import trimesh

from suite.data.range_profile import LIGHT_SPEED
from suite.simulate import mesh_scattering, range_profiles, scattering
from suite.simulate.rays.surface import read_surface, surface_of
from zoo import ZooError

HERTZ = 10e9
K = 2 * np.pi * HERTZ / LIGHT_SPEED
X, Y, Z = np.eye(3)


def sheet(one, other, corner=0 * Z):
    return np.array([corner, corner + one, corner + one + other, corner + other]), [[0, 1, 2], [0, 2, 3]]


def surface(*meshes):
    return surface_of([(mesh.vertices, mesh.faces) for mesh in meshes])


def revolved(profile):
    return surface(trimesh.creation.revolve(np.array(profile, float), sections=96))


def decibels(found, expected):
    return np.abs(20 * np.log10(np.abs(found) / np.abs(expected)))


def error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def test_a_plate_has_the_amplitude_and_phase_of_physical_optics():
    found = mesh_scattering(surface_of([sheet(0.4 * X, 0.3 * Y, 0.013 * Z)]), HERTZ, 0)
    assert error(found, np.full((2, 1), -1j * K * 0.12 / (2 * np.pi) * np.exp(2j * K * 0.013))) < 0.03


def test_a_dihedral_has_its_peak_and_turns_one_polarisation_over():
    (vv,), (hh,) = mesh_scattering(
        surface_of([sheet(0.3 * X, 0.4 * Z), sheet(0.3 * Y, 0.4 * Z)]), HERTZ, 90, 45
    )
    assert decibels(np.array([vv, hh]), K * np.sqrt(2) * 0.12 / (2 * np.pi)).max() < 0.5
    assert abs(vv / hh + 1) < 0.1


def test_a_trihedral_has_its_peak():
    corner = surface_of([(0.5 * np.array([0 * Z, X, Y, Z]), [[0, 1, 2], [0, 2, 3], [0, 3, 1]])])
    found = mesh_scattering(corner, HERTZ, np.degrees(np.arccos(3**-0.5)), 45)
    assert decibels(found, K * 0.25 / np.sqrt(3) / (2 * np.pi)).max() < 0.5


def test_a_large_sphere_has_its_optical_cross_section_and_no_edges():
    found = mesh_scattering(surface(trimesh.creation.icosphere(5, 0.3)), HERTZ, [10, 77], [5, 200])
    assert decibels(found, 0.15).max() < 0.5


@pytest.mark.parametrize(
    "profile, cosine",
    [([[0, 0], [0.15, 0], [0.15, 0.6], [0, 0.6]], 0.99), ([[0, 0], [0.2, 0], [0, 0.35]], 0.97)],
)
def test_bodies_of_revolution_agree_with_the_exact_solver(profile, cosine):
    band, theta = np.linspace(4e9, 5.5e9, 11), np.arange(0, 181, 2)
    found, exact = mesh_scattering(revolved(profile), band, theta, 1), scattering(profile, band, theta)
    assert decibels(found, exact).mean() < 2 and error(found, exact) < 0.1
    a, b = range_profiles(found, 64), range_profiles(exact, 64)
    assert (np.vecdot(a, b) / np.sqrt(np.vecdot(a, a) * np.vecdot(b, b))).mean() > cosine


def test_what_is_hidden_gives_no_echo():
    box = trimesh.creation.box([0.4, 0.3, 0.2])
    theta, phi = np.random.default_rng(0).uniform(0, 180, (2, 12))
    alone = mesh_scattering(surface(box), HERTZ, theta, phi)
    assert (
        error(mesh_scattering(surface(box, trimesh.creation.box([0.1] * 3)), HERTZ, theta, phi), alone) < 0.01
    )


@pytest.mark.parametrize("seed", range(3))
def test_moving_a_mesh_and_turning_it_with_the_radar_changes_only_the_phase(seed):
    random, mesh = np.random.default_rng(seed), trimesh.creation.box([0.3, 0.2, 0.25])
    (theta, phi, turn), shift = random.uniform(10, 170, 3), random.uniform(-50, 50, 3)
    before = mesh_scattering(surface(mesh), HERTZ, theta, phi)
    mesh.apply_transform(trimesh.transformations.rotation_matrix(np.radians(turn), Z)).apply_translation(
        shift
    )
    sight = trimesh.util.spherical_to_vector(np.radians([[phi + turn, theta]]))[0]
    assert (
        error(
            mesh_scattering(surface(mesh), HERTZ, theta, phi + turn), before * np.exp(2j * K * sight @ shift)
        )
        < 0.03
    )


@pytest.mark.parametrize("suffix", ["stl", "STL", "obj", "ply", "off", "glb"])
def test_a_mesh_as_people_export_it_gives_the_clean_echo(tmp_path, suffix):
    """In millimetres, with unmerged corners, mixed winding, a face twice and one with no area."""
    box = trimesh.creation.box([0.4, 0.3, 0.2])
    triangles = 1000 * np.r_[box.triangles, box.triangles[:1], np.zeros((1, 3, 3))]
    triangles[::3] = triangles[::3, ::-1]
    soup = trimesh.Trimesh(
        triangles.reshape(-1, 3), np.arange(3 * len(triangles)).reshape(-1, 3), process=False
    )
    soup.export(path := tmp_path / f"box.{suffix}", suffix.lower())
    expected = mesh_scattering(surface(box), HERTZ, [30, 90], [20, 40])
    assert error(mesh_scattering(path, HERTZ, [30, 90], [20, 40], scale=0.001), expected) < 0.01


OUTLINES = {
    "dart": [[0, 0], [3, -2], [1, 0], [3, 2]],
    "ell": [[0, 0], [1, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2], [0, 1]],
    "comb": [[0, 0], [5, 0], [5, 3], [4, 3], [4, 1], [3, 1], [3, 3], [2, 3], [2, 1], [1, 1], [1, 3], [0, 3]],
}


@pytest.mark.parametrize("suffix", ["obj", "off", "ply"])
@pytest.mark.parametrize("name", OUTLINES)
def test_concave_faces_cover_their_own_area_from_any_first_corner(tmp_path, name, suffix):
    count, random = len(OUTLINES[name]), np.random.default_rng(0)
    for first in range(count):
        outline = np.roll(OUTLINES[name], first, 0)
        steps, ring = np.roll(outline, -1, 0) - outline, np.arange(count)
        area = (outline[:, 0] * steps[:, 1] - outline[:, 1] * steps[:, 0]).sum() + np.hypot(*steps.T).sum()
        turn = np.linalg.qr(random.normal(size=(3, 3)))[0] if first % 2 else np.eye(3)
        corners = np.c_[np.tile(outline, (2, 1)), np.repeat([0, 1], count)] @ turn
        walls = np.c_[ring, np.roll(ring, -1), np.roll(ring, -1) + count, ring + count]
        faces, v = [ring[::-1], *walls, ring + count], "v " * (suffix == "obj")
        header = {
            "obj": "",
            "off": f"OFF\n{2 * count} {len(faces)} 0\n",
            "ply": f"ply\nformat ascii 1.0\nelement vertex {2 * count}\n"
            + "".join(f"property float {axis}\n" for axis in "xyz")
            + f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n",
        }[suffix]
        lines = [f"{v}{x:.6f} {y:.6f} {z:.6f}" for x, y, z in corners]
        lines += [" ".join(map(str, ["f", *face + 1] if v else [len(face), *face])) for face in faces]
        (path := tmp_path / f"prism.{suffix}").write_text(header + "\n".join(lines) + "\n")
        assert read_surface(path).areas.sum() == pytest.approx(area, rel=1e-4), first


def test_a_sheet_with_a_face_on_each_side_is_one_sheet():
    corners, front = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], [[0, 1, 2], [0, 2, 3]]
    assert surface_of([(corners, [*front, [0, 3, 2], [0, 2, 1]])]).areas.sum() == pytest.approx(1)


def test_the_parts_of_a_scene_are_put_in_their_places(tmp_path):
    scene, box = trimesh.Scene(), trimesh.creation.box([1, 1, 1])
    for place in (0 * X, 3 * X):
        scene.add_geometry(box, transform=trimesh.transformations.translation_matrix(place))
    scene.export(tmp_path / "two.glb")
    found = read_surface(tmp_path / "two.glb")
    assert np.ptp(found.vertices, axis=0).tolist() == [4, 1, 1] and found.areas.sum() == pytest.approx(12)


def test_rcs_prints_every_direction_and_warns_of_a_small_target(command, here):
    trimesh.creation.box([0.4, 0.3, 0.2]).export("box.stl")
    done = command("data rcs --mesh box.stl --freq 1e9 --freq 10e9 --theta 80:90:10 --phi 0:1:0.5")
    table = np.genfromtxt(io.StringIO(done.out), delimiter=",", names=True)
    assert done.code == 0 and len(table) == 12 and "wavelengths across" in done.err
    (row,) = table[(table["frequency_hz"] == HERTZ) & (table["theta_deg"] == 90) & (table["phi_deg"] == 0)]
    assert error(row["s_hh_re"] + 1j * row["s_hh_im"], -1j * K * 0.06 / (2 * np.pi) * np.exp(0.4j * K)) < 0.05


@pytest.mark.parametrize(
    "content, cause",
    [
        ("", "empty"),
        ("v 0 0 0\nv 1 0 0\nv 0 1 0\n", "no faces"),
        ("v 0 0 0\nv 1 0 nan\nv 0 1 0\nf 1 2 3\n", "NaN"),
        ("v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n", "no area"),
        ("v 0 0 0\nv 400 0 0\nv 0 300 0\nf 1 2 3\n", "scale to 0.001"),
    ],
)
def test_a_bad_mesh_is_refused(command, here, content, cause):
    (here / "bad.obj").write_text(content)
    done = command("data rcs --mesh bad.obj --freq 10e9")
    assert (done.code, done.out) == (2, "") and cause in done.err


@pytest.mark.parametrize(
    "options", ["--phi 0:180", "--phi 0:180:0", "--theta nan", "--phi 0:1e9:1", "--scale 0"]
)
def test_bad_options_are_refused(command, here, options):
    trimesh.creation.box().export("box.stl")
    assert command(f"data rcs --mesh box.stl --freq 3e9 {options}").code == 2


def test_gigahertz_are_not_taken_for_hertz():
    with pytest.raises(ZooError, match="in hertz"):
        mesh_scattering(surface(trimesh.creation.box()), 10, 0)
