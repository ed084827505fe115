"""The recipe, the files that it leaves out, and the further columns."""

import ast
import graphlib
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import suite.data.importing
from suite.data.importing import ImportOptions, import_dataset
from suite.data.loading import load_dataset
from suite.data.npz import read_dataset
from tests.suite.data.importing.writers import assert_same, frame, matrix_a_class, save, synthetic
from zoo.errors import ZooError

T = synthetic(each=6)
ROWS = np.arange(24)


def read(path, **options):
    return import_dataset(path, ImportOptions(**options)).dataset


def test_a_saved_recipe_can_be_edited_and_given_back(here, command):
    frame(T).assign(site=np.array(["north", "south"])[ROWS % 2]).to_csv("t.csv", index=False)
    assert command("data import t.csv --out a.npz --save-recipe r.toml").code == 0
    recipe = (here / "r.toml").read_text()
    edited = recipe.replace('label = "label"', 'label = "site"\ncell_columns = "5:44"')
    (here / "r.toml").write_text(edited.replace("cells = 48", "cells = 40"))
    assert command("data import t.csv --out b.npz --recipe r.toml").code == 0
    dataset = read_dataset(here / "b.npz")
    assert dataset.classes == ["north", "south"] and np.array_equal(dataset.hrrp[:, 0], T.hrrp[:, 2:42])
    for text, options, message in (
        (recipe, "--axis rows", "--axis cannot change a recipe"),
        (recipe.replace("aspect =", "aspekt ="), "", "aspekt"),
        (recipe.replace('"azimuth"', '"bearing"'), "", "has no 'bearing'"),
        (recipe.replace("*.csv", "*.mat"), "", r"matches no \[\[files\]\]"),
        (recipe + "[", "", "not TOML"),
    ):
        (here / "r.toml").write_text(text)
        stopped = command(f"data import t.csv --out c.npz --recipe r.toml {options}")
        assert stopped.code == 2 and re.search(message, stopped.err) and not (here / "c.npz").exists()


def test_no_recipe_leaves_its_labels_among_the_cells(tmp_path):
    recipe = read(path := save(tmp_path / "a.npy", np.column_stack([T.hrrp, T.label]))).recipe
    recipe.files[0].cell_columns = None
    assert_same(read(path, recipe=recipe), T, "")


def test_a_recipe_names_only_the_files_that_no_glob_stands_for(tmp_path):
    for row, name in enumerate(T.names):
        save(tmp_path / name / "radar" / f"{row}.npy", T.hrrp[row])
        save(tmp_path / name / "lidar" / f"{row}.npy", np.random.default_rng(row).normal(size=(20, 3)))
    save(tmp_path / "F22/lidar/6.npy", np.random.default_rng(6).normal(size=(3, 20)))
    matches = sorted(reading.match for reading in read(tmp_path).recipe.files)
    assert matches == [["*lidar/*.npy"], ["*radar/*.npy"], ["F22/lidar/6.npy"]]


def test_data_that_is_given_as_a_path_prints_its_recipe(tmp_path, capsys):
    dataset = load_dataset(matrix_a_class(T, tmp_path))
    printed = capsys.readouterr()
    assert str(dataset.recipe) in printed.err and not printed.out


@pytest.mark.parametrize("globs", [["old", "*.pkl"], ["./old/", "notes*"], ["old/*.mat", "notes.pkl"]])
def test_excluded_files_are_not_read(globs, tmp_path):
    matrix_a_class(T, tmp_path)
    save(tmp_path / "old" / "F22.mat", T.hrrp)
    (tmp_path / "notes.pkl").touch()
    with pytest.raises(ZooError, match=r"notes\.pkl.*--exclude"):
        read(tmp_path)
    imported = import_dataset(tmp_path, ImportOptions(exclude=globs))
    assert_same(imported.dataset, T)
    assert "Excluded: notes.pkl, old/F22.mat." in imported.notes
    assert_same(read(tmp_path, recipe=imported.dataset.recipe), T)


@pytest.mark.parametrize("layout", ["table", "arrays", "structs", "listing"])
def test_further_columns_become_meta(layout, tmp_path):
    meta = {"elevation": 15 + ROWS % 2 * 2, "snr_db": ROWS / 4, "site": np.array(["a", "b c"])[ROWS // 12]}
    if layout == "table":
        frame(T).assign(**meta).to_csv(tmp_path / "t.csv", index=False)
    elif layout == "arrays":
        save(tmp_path / "a.h5", {"x": T.hrrp, "label": T.names, "az": T.aspect} | meta)
    columns = pd.DataFrame({"label": T.names, "azimuth": T.aspect} | meta)
    for row, own in enumerate(columns.to_dict("records")) if layout in ("structs", "listing") else ():
        save(tmp_path / f"{row}.mat", {"s": {"echo": T.hrrp[row]} | (own if layout == "structs" else {})})
    if layout == "listing":
        columns.assign(file=[f"{row}.mat" for row in ROWS])[::-1].to_csv(tmp_path / "index.csv", index=False)
    dataset = read(tmp_path)
    assert_same(dataset, T, "names aspect")
    assert {key: values.tolist() for key, values in dataset.meta.items()} == {
        key: values.tolist() for key, values in meta.items()
    }


def test_the_package_has_no_import_cycle():
    folder, graph = Path(suite.data.importing.__file__).parent, {}
    for path in folder.rglob("*.py"):
        module = ".".join(path.relative_to(folder.parents[2]).with_suffix("").parts).removesuffix(".__init__")
        imports = [
            node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if type(node) is ast.ImportFrom
        ]
        graph[module] = {(node.module, alias.name) for node in imports for alias in node.names}
    edges = {module: {f"{a}.{b}" if f"{a}.{b}" in graph else a for a, b in graph[module]} for module in graph}
    assert len(list(graphlib.TopologicalSorter(edges).static_order())) > 20
