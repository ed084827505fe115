import re
import subprocess
import sys
from importlib.metadata import EntryPoint

import pytest
import torch

import zoo
from zoo import ZooError, plugins
from zoo.fingerprint import source_files
from zoo.registry import lookup
from zoo.specs import resolve


@pytest.mark.parametrize(
    ("kind", "spec", "message"),
    [
        ("hrrp", "confomer", "Did you mean 'conformer'?"),
        ("hrrp", "Conformer", "Did you mean 'conformer'?"),
        ("hrrp", "dgcnn", "'dgcnn' is of kind pc"),
        ("points", "dgcnn", "Unknown kind"),
        ("pc", "dgcnn:kk=3", "Did you mean 'k'?"),
        ("pc", "dgcnn:k=0", "greater than 0"),
        ("pc", "dgcnn:k=many", "Bad value 'many' for the option 'k'"),
        ("pc", "dgcnn:k", "write name:key=value"),
        ("pc", "dgcnn:k=3,k=4", "set twice"),
        ("fuse", "bica:heads=7", "heads must divide"),
        ("hrrp", "conformer:length=7", "set by the classifier"),
    ],
)
def test_a_bad_spec_names_its_cause(kind, spec, message):
    with pytest.raises(ZooError, match=re.escape(message)):
        zoo.create(kind, spec)


def test_options_come_from_the_spec_or_keywords_and_defaults_are_left_out():
    assert zoo.create("pc", "dgcnn:k=16").k == zoo.create("pc", "dgcnn", k=16).k == 16
    assert str(resolve("fuse", "bica: heads=4 , depth=3")) == "bica:heads=4"
    assert str(resolve("pc", "dgcnn:k=20")) == "dgcnn"


def test_options_without_annotations_take_the_type_of_their_default():
    zoo.register(
        "hrrp", "loose", lambda size=1, rate=0.5, on=False, word="a", free=None: (size, rate, on, word, free)
    )
    assert zoo.create("hrrp", "loose:size=3,rate=1e-2,on=True,word=7,free=4") == (3, 0.01, True, "7", 4)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({}, "Name an encoder"),
        ({"hrrp": "cnn", "fuse": "bica"}, "add --pc"),
        ({"hrrp": "cnn", "pc": "dgcnn"}, "need a fuser"),
        ({"hrrp": "template", "pc": "dgcnn", "fuse": "add"}, "HRRP alone"),
    ],
)
def test_parts_that_make_no_model(parts, message):
    with pytest.raises(ZooError, match=message):
        zoo.create_model(**parts, num_classes=3)


def test_a_model_takes_inputs_in_any_units():
    torch.manual_seed(0)
    model = zoo.create_model("conformer", "dgcnn:k=4", "concat", num_classes=3, hrrp_length=40).eval()
    hrrp, points = torch.rand(2, 1, 40), torch.rand(2, 12, 3)
    expected = model(hrrp=hrrp, points=points)
    for profiles in (
        hrrp[:, 0],
        hrrp * 1e-15,
        hrrp.double() * 30 - 80,
        torch.polar(hrrp, 6 * torch.rand_like(hrrp)),
    ):
        torch.testing.assert_close(
            model(hrrp=profiles, points=points.double() * 9 + 4e6), expected, atol=1e-4, rtol=1e-4
        )
    assert model(hrrp=hrrp * 0, points=points * 0).isfinite().all()
    for inputs, message in [
        ({"hrrp": hrrp}, "needs point clouds"),
        ({"hrrp": hrrp[..., 1:], "points": points}, "shape"),
    ]:
        with pytest.raises(ZooError, match=message):
            model(**inputs)


def test_a_clash_names_both_owners(tiny):
    rival = tiny.with_name("rival.py")
    rival.write_text(tiny.read_text())
    with pytest.raises(ZooError, match=r"both tiny\.py and rival\.py"):
        zoo.load_plugin(rival)
    with pytest.raises(ZooError, match=r"both tiny\.py and rival\.py"):
        zoo.create("hrrp", "tiny")
    with pytest.raises(ZooError, match="both hrrp-zoo and "):
        zoo.register("pc", "dgcnn")(torch.nn.Identity)


def test_a_broken_installed_plugin_is_listed_and_stops_nothing(here, monkeypatch, command):
    (here / "sound_plugin.py").write_text("import zoo\nzoo.register('pc', 'sound', 'torch.nn:Identity')")
    (here / "cracked_plugin.py").write_text("import no_such_library")
    monkeypatch.syspath_prepend(here)
    points = [EntryPoint(name, f"{name}_plugin", "zoo.plugins") for name in ("cracked", "sound")]
    monkeypatch.setattr(plugins, "entry_points", lambda group: points)
    monkeypatch.setattr(plugins, "_discovered", False)
    listing = command("list pc")
    assert listing.code == 0 and re.search(r"cracked +ModuleNotFoundError.*no_such_library", listing.out)
    assert {"dgcnn", "sound"} <= set(zoo.names("pc"))
    with pytest.raises(ZooError, match="cracked failed to load"):
        zoo.create("pc", "cracked")


def test_a_plugins_digest_covers_the_files_that_it_imports(here):
    digests = []
    (here / "net.py").write_text(
        "import zoo, net_parts\nzoo.register('hrrp', 'net', lambda: net_parts.WIDTH)"
    )
    for width in (1, 2, 1):
        (here / "net_parts.py").write_text(f"WIDTH = {width}")
        for name in [name for name in sys.modules if name.startswith(("zoo.plugin_", "net_parts"))]:
            del sys.modules[name]
        zoo.load_plugin("net.py")
        digests.append(lookup("hrrp", "net").source)
    assert digests[0] == digests[2] != digests[1]


def test_an_installed_plugins_source_is_its_own_distribution(here, monkeypatch):
    for name, code in {"placed": "import its_parts, a_library", "its_parts": "", "a_library": ""}.items():
        (here / f"{name}.py").write_text(code)
    (here / "placed-1.dist-info").mkdir()
    (here / "placed-1.dist-info/RECORD").write_text(
        "its_parts.py,,\nplaced.py,,\nplaced-1.dist-info/RECORD,,\n"
    )
    monkeypatch.syspath_prepend(here)
    assert [file.name for file in source_files(["placed"])] == ["placed.py", "its_parts.py"]


def test_help_and_names_import_no_torch_and_zoo_never_imports_suite():
    script = """
import sys, zoo.plugins
zoo.plugins.entry_points = lambda group: []
assert "conformer" in zoo.names("hrrp") and "suite" not in sys.modules
from suite.cli.main import app
app(["--help"], standalone_mode=False)
app(["list"], standalone_mode=False)
assert not {"torch", "numpy", "numba"} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
