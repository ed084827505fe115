import numpy as np
import pytest

from suite.simulate.body import MAX_CORNERS, read_profile, round_tip
from zoo.errors import ZooError

CYLINDER = [[0, 0], [0.15, 0], [0.15, 0.6], [0, 0.6]]


@pytest.mark.parametrize(
    "typed",
    [
        "0,0 0.15,0 0.15,0.6 0,0.6",
        "0,0.6 0.15,0.6 0.15,0 0,0",
        "  0,0 0,0 .15,0 .15,0 15e-2,0.6 0,0.6 ",
        "0,0 0.15,0 0.15,0.6 0,0.6 0,0",
        "0.15,0.6 0,0.6 0,0 0.15,0 0.15,0.6",
        "0,0.6 0,0 0.15,0 0.15,0.6 0,0.6",
        "0, 0  0.15, 0  0.15, 0.6  0, 0.6",
        "0,0, 0.15,0, 0.15,0.6, 0,0.6",
        "0 0; 0.15 0; 0.15 0.6; 0 0.6;",
        "0\t0\r\n0.15\t0\r\n\r\n0.15\t0.6\r\n0\t0.6\r\n",
        "(0, 0), (0.15, 0), (0.15, 0.6), (0, 0.6)",
        str(CYLINDER),
        [[1e-17, 0], [0.15, 0], [0.15, 0.6], [-1e-17, 0.6]],
    ],
)
def test_every_way_to_type_a_profile_gives_the_same_corners(typed):
    assert read_profile(typed).tolist() == CYLINDER


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("0,0 0.15,0 0.15,0.6", "open at 0.15,0.6"),
        ("0,0 .1,.5 .1,0 0,.5", "crosses"),
        ("0,0 .2,0 .1,0 0,1", "crosses"),
        ("0,0 .2,0 .2,.2 .1,0 0,.3", "crosses or touches"),
        (".1,0 .2,.1 .2,0 .1,.1 .1,0", "crosses"),
        ("0,0 -.1,0 0,1", "negative"),
        ("0,0 .1,0 0,.1 .1,.2 0,.2", "touches the axis"),
        ("0,0 .1,0 0,0", "thickness"),
        ("0,0 0,1 0,2", "encloses nothing"),
        ("1,1 1,1 1,1", "encloses nothing"),
        ("0,0 0,15,0 0,0,6", "decimal points"),
        ("0 0; 0,15 0; 0 0,6", "decimal points"),
        ("0,0 15cm,0 0,60cm", "in metres"),
        ("", "corners"),
        ("0,0 nan,0 0,1", "NaN"),
        (np.ones((MAX_CORNERS + 1, 2)), "limit"),
    ],
)
def test_a_bad_profile_is_refused_with_its_cause(typed, cause):
    with pytest.raises(ZooError, match=cause):
        read_profile(typed)


def test_a_rounded_tip_is_a_tangent_paraboloid_that_keeps_the_length():
    corners = round_tip(read_profile("0,0 0.2,0 0,1"), 0.0025)
    rho, z = corners[2:].T
    assert corners[[0, 1, -1]].tolist() == [[0, 0], [0.2, 0], [0, 1]]
    np.testing.assert_allclose(rho**2, 4 * 0.0025 * (1 - z), atol=1e-15)
    assert z[0] / (0.2 - rho[0]) == pytest.approx(rho[0] / (2 * 0.0025))


@pytest.mark.parametrize(("profile", "cause"), [(CYLINDER, "cone"), ("0,0 0.2,0 0,1", "at most 0.01")])
def test_a_tip_that_cannot_be_rounded_is_refused(profile, cause):
    with pytest.raises(ZooError, match=cause):
        round_tip(read_profile(profile), 0.02)
