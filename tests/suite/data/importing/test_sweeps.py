import numpy as np
import pytest

from suite.data.importing import ImportOptions, import_dataset, import_samples
from suite.data.range_profile import LIGHT_SPEED, range_profiles
from suite.data.recipe import Recipe
from suite.simulate.pec3 import SOLVED, pec3
from tests.suite.data.importing.writers import save
from zoo.errors import ZooError

FREQUENCIES = np.linspace(4e9, 8e9, 81)
COLUMNS = [
    "Theta",
    "Phi",
    "Re(Etheta)",
    "Im(Etheta)",
    "Re(Ephi)",
    "Im(Ephi)",
    "RCS(Theta)",
    "RCS(Phi)",
    "RCS(Total)",
]


def ffe(thetas, e_theta, e_phi=None):
    """Fields are (views, frequencies)."""
    lines = ["##File Type: Far field", "##File Format: 7", "** exported for a test", ""]
    for f, frequency in enumerate(FREQUENCIES):
        for view, theta in enumerate(thetas):
            a, b = e_theta[view, f], 0j if e_phi is None else e_phi[view, f]
            values = (theta, 0, a.real, a.imag, b.real, b.imag, 1, 1, 2)
            lines += [
                f"#Frequency:   {frequency:.8E}",
                f"#Incident Wave Direction: ({theta:g}, 0)",
                "#  " + "  ".join(f'"{name}"' for name in COLUMNS),
                "  ".join(f"{value:.8E}" for value in values),
                "",
            ]
    return "\n".join(lines)


def touchstone(*parameters, form="RI"):
    columns = [FREQUENCIES / 1e9]
    for s in parameters:
        degrees = np.angle(s, deg=True)
        columns += {"RI": [s.real, s.imag], "DB": [20 * np.log10(abs(s) + 1e-30), degrees]}[form]
    rows = (" ".join(f"{value:.10g}" for value in row) for row in np.column_stack(columns))
    return f"! measured at 20 °C\n# GHz S {form} R 50\n" + "\n".join(rows) + "\n"


def scatterer(cell, amplitude=1.0):
    metres = (cell - 256) * LIGHT_SPEED / (2 * 50e6) / 512
    return amplitude * np.exp(-4j * np.pi * FREQUENCIES * metres / LIGHT_SPEED)


@pytest.mark.parametrize("suffix", [".ffe", ".s1p"])
def test_a_simulated_sweep_gives_the_simulators_profiles(suffix, tmp_path):
    simulated, thetas = pec3(), [0, 40, 90, 175]
    with np.load(SOLVED) as solved:
        fields = solved["fields"][:, :, 0].astype(complex)
    for name, sweeps in zip(simulated.classes, fields, strict=True):
        if suffix == ".ffe":
            (tmp_path / f"{name}.ffe").write_text(ffe(thetas, sweeps[thetas]))
        for theta in thetas if suffix == ".s1p" else ():
            text = touchstone(sweeps[theta], form="DB" if theta else "RI")
            (tmp_path / f"{name}_az{theta}.s1p").write_text(text, "latin-1")
    dataset = import_dataset(tmp_path).dataset
    assert dataset.hrrp.shape == (12, 1, 512) and dataset.sequence is None
    for profile, label, aspect in zip(dataset.hrrp, dataset.label, dataset.aspect_deg, strict=True):
        own = (simulated.label == simulated.classes.index(dataset.classes[label])) & (
            simulated.aspect_deg == aspect
        )
        np.testing.assert_allclose(profile, simulated.hrrp[own][0], atol=2e-6 * profile.max())


def test_field_components_become_channels(tmp_path):
    path = tmp_path / "a.ffe"
    path.write_text(ffe([0], scatterer(200)[None], scatterer(300, 0.5)[None]).upper())
    hrrp = import_samples(path).hrrp[0]
    assert hrrp.argmax(1).tolist() == [200, 300]
    np.testing.assert_allclose(hrrp.max(1), [1, 0.5], rtol=1e-5)
    assert import_samples(path, ImportOptions(channels="Ephi"), like=Recipe(cells=256)).hrrp.argmax() == 150
    with pytest.raises(ZooError, match="--channels"):
        import_samples(path, like=Recipe(cells=512, channel_count=1))


def test_the_user_chooses_among_ports(tmp_path):
    path = tmp_path / "a.s2p"
    path.write_text(touchstone(*map(scatterer, (110, 210, 120, 220))))
    with pytest.raises(ZooError, match=r"S11, S12, S21, S22.*--channels"):
        import_samples(path)
    assert import_samples(path, ImportOptions(channels="S21")).hrrp.argmax() == 210
    path.write_text(touchstone(*(scatterer(210, amplitude) for amplitude in (0, 1, 0, 0))))
    assert import_samples(path).hrrp.argmax() == 210


def test_sweeps_in_arrays(tmp_path):
    sweeps = np.stack([scatterer(cell) for cell in range(200, 210)])
    path = save(tmp_path / "a.mat", {"E": sweeps, "freq": FREQUENCIES})
    with pytest.raises(ZooError, match="--domain frequency"):
        import_samples(path)
    hrrp = import_samples(path, ImportOptions(domain="frequency")).hrrp[:, 0]
    np.testing.assert_allclose(hrrp, range_profiles(sweeps, 512), atol=1e-6)


def test_an_analysers_table(tmp_path):
    path, sweep = tmp_path / "a.csv", scatterer(200)
    text = "Freq(Hz),S21(REAL),S21(IMAG)\n" + "".join(
        map("{},{},{}\n".format, FREQUENCIES, sweep.real, sweep.imag)
    )
    path.write_text(text)
    assert import_samples(path).hrrp.argmax() == 200
    np.testing.assert_allclose(
        import_samples(path, ImportOptions(domain="range")).hrrp[0, 0], sweep, atol=1e-6
    )
    path.write_text(text.replace("\n4000000000.0", "\nabout 4 GHz"))
    with pytest.raises(ZooError, match="line 2, column 1: 'about 4 GHz' is not a number"):
        import_samples(path)


WHOLE_FFE, WHOLE_S1P = ffe([0, 1], np.stack([scatterer(200)] * 2)), touchstone(scatterer(200))


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        (".ffe", WHOLE_FFE[:-40], "line .* cut short"),
        (".ffe", WHOLE_FFE[: WHOLE_FFE.rindex("#Frequency")], "80 of 81 frequencies"),
        (".s1p", WHOLE_S1P[: WHOLE_S1P.rindex("\n8 ")], "80 frequencies"),
        (".s1p", WHOLE_S1P.replace("\n5 ", "\n5.02 "), "not evenly spaced"),
        (".s1p", WHOLE_S1P.replace("#", "!"), "option line"),
    ],
    ids=range(5),
)
def test_damaged_sweeps_are_named(suffix, text, message, tmp_path):
    (tmp_path / f"a{suffix}").write_text(WHOLE_FFE if suffix == ".ffe" else WHOLE_S1P)
    (tmp_path / f"b{suffix}").write_text(text)
    with pytest.raises(ZooError, match=rf"b\{suffix}.*{message}"):
        import_samples(tmp_path)
