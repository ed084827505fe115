import inspect

import pytest
from typer.testing import CliRunner

from suite.cli.importing import import_data
from suite.cli.main import app
from suite.data.importing import ImportOptions
from suite.data.npz import read_dataset
from tests.suite.data.importing.writers import assert_same, matrix_a_class, synthetic
from zoo.errors import ZooError


def run(*arguments):
    return CliRunner().invoke(app, ["data", "import", *map(str, arguments)], catch_exceptions=False).stdout


def test_import_says_what_it_read_and_overwrites_only_when_forced(tmp_path):
    t, out = synthetic(["[bold]a", "坦克"]), tmp_path / "out.npz"
    path = matrix_a_class(t, tmp_path / "in", turned=True)
    printed = run(path, "--out", out, "--axis", "columns")
    assert "Each column of a matrix is one profile" in printed and "[bold]a" in printed
    assert_same(read_dataset(out), t)
    out.write_bytes(b"mine")
    with pytest.raises(ZooError, match="--force"):
        run(path, "--out", out)
    assert out.read_bytes() == b"mine"
    run(path, "--out", out, "--force", "--cells", 50)
    assert read_dataset(out).hrrp.shape == (24, 1, 50)
    with pytest.raises(ZooError, match="--axis diagonal"):
        run(path, "--out", out, "--axis", "diagonal")


def test_every_option_is_on_the_command_line():
    assert set(inspect.signature(import_data).parameters) == {
        "path",
        "out",
        "force",
        "save_recipe",
        *ImportOptions.model_fields,
    }
