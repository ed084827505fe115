"""Tables as people and spreadsheets save them."""

import numpy as np
import pandas as pd
import pytest

from suite.data.importing import ImportOptions, import_dataset, import_samples
from suite.data.importing.formats import tables
from suite.data.recipe import Recipe
from tests.suite.data.importing.writers import assert_same, frame, synthetic
from zoo.errors import ZooError

T = synthetic(["2S1", "737", "cargo ship", "坦克"], each=4, cells=24)
FRAME = frame(T)
CSV = FRAME.to_csv(index=False)
CELLS = FRAME.iloc[:, 2:]


def read(tmp_path, text, encoding="utf-8", **options):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    return import_dataset(tmp_path / "t.csv", ImportOptions(**options)).dataset


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_csv(sep=";", decimal=",", index=False),
        FRAME.to_csv(decimal=",", index=False),
        FRAME.to_csv(sep=" ", index=False),
        FRAME.to_csv(sep="|", quoting=1),
        FRAME.to_csv(index_label=False),
        FRAME.reset_index(names="Unnamed: 0").assign(snr=T.label * 1.5, note="").to_csv(),
        FRAME.iloc[:, ::-1].to_csv(index=False),
        FRAME.rename(columns=str.upper).to_csv(index=False),
        FRAME.rename(columns={"label": "类别", "azimuth": "方位角 (°)"}).to_csv(index=False),
        FRAME.set_axis(["Class", "Aspect (deg)", *np.arange(24) * 0.25 - 3], axis=1).to_csv(index=False),
        FRAME.assign(azimuth=np.radians(T.aspect)).rename(columns={"azimuth": "az_rad"}).to_csv(),
        FRAME.T.to_csv(header=False),
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
        CSV.replace("\n", ",,\n"),
        CSV.replace(",", " , "),
        "".join(f",{line}\n" for line in CSV.splitlines()),
        CSV.replace("\n", "\n\n,,,\n"),
        "sep=,\nTrial of 3 May, 2024\n\n" + CSV + "\nExported by the radar\n",
        "# " + CSV + "# the end\n",
        CSV.replace("\n", "\n,deg" + ",V" * 24 + "\n", 1),
        FRAME[:8].to_csv(index=False) + FRAME[8:].to_csv(index=False),
        CSV.replace("cargo ship", "Cargo Ship ", 1),
    ],
    ids=range(23),
)
def test_variants_give_the_same_dataset(text, tmp_path):
    assert_same(read(tmp_path, text), T, "names aspect")


@pytest.mark.parametrize(
    "text",
    [
        FRAME.drop(columns="azimuth").to_csv(header=False, index=False),
        CELLS.assign(y=T.names).to_csv(header=False),
        CELLS.set_axis(range(24), axis=1).assign(vehicle=T.names).to_csv(),
    ],
    ids=range(3),
)
def test_text_labels_need_no_heading(text, tmp_path):
    assert_same(read(tmp_path, text), T)


def test_numbered_headings_are_not_a_sample(tmp_path):
    table = pd.DataFrame(np.column_stack([T.hrrp, T.label]))
    assert_same(read(tmp_path, table.to_csv(index=False)), T, "")
    assert_same(read(tmp_path, table.to_csv()), T, "")


def test_an_option_means_a_numbered_heading_and_a_recipe_the_position(tmp_path):
    text = pd.DataFrame(np.column_stack([T.aspect, T.label, T.hrrp])).to_csv(index=False)
    with pytest.raises(ZooError, match=r"column 1 has.*--angle-column 1:1"):
        read(tmp_path, text)
    assert_same(read(tmp_path, text, angle_column="1:1"), T, "aspect")
    dataset = read(tmp_path, text, angle_column=0, label_column=1)
    assert_same(dataset, T, "aspect")
    assert dataset.recipe.files[0].label == "2"


@pytest.mark.parametrize("headed", [False, True])
@pytest.mark.parametrize("spelling", ["{},0", "{}.0", "{}.000e+00", "({}+0j)"])
def test_whole_labels_as_programs_write_them(spelling, headed, tmp_path):
    table = CELLS.assign(label=[spelling.format(n) for n in T.label])
    text = table.to_csv(sep=";", decimal="," if "," in spelling else ".", header=headed, index=False)
    assert read(tmp_path, text).classes == ["0", "1", "2", "3"]


LONG = synthetic(["NA", "None", "007", "1.10"], each=40, cells=24)
LONG_CSV = frame(LONG).to_csv(index=False)


@pytest.mark.parametrize(
    ("text", "regular", "lines"),
    [
        (LONG_CSV, True, (2, 161)),
        ("\ufeffTitle\n\n" + LONG_CSV.replace("\n", ",\r\n") + "\n", True, (4, 163)),
        (LONG_CSV.replace("\n", "\r"), True, (2, 161)),
        (LONG_CSV.replace("\n007", "\n\n007", 1), True, (2, 162)),
        (frame(LONG).to_csv(sep=";", decimal=",", index=False), True, (2, 161)),
        (LONG_CSV.replace(",", "  "), True, (2, 161)),
        ('"A title\nof two lines"\n' + LONG_CSV, False, (4, 163)),
        (frame(LONG).assign(note=["two\nlines"] + [""] * 159).to_csv(index=False), False, (2, 162)),
        (LONG_CSV.replace("\n1.10", "\n# a comment\n1.10", 1), False, (2, 162)),
        (LONG_CSV.replace("\n1.10", f"\n{LONG_CSV.splitlines()[0]}\n1.10", 1), False, (2, 162)),
        (LONG_CSV + "END\n", False, (2, 161)),
    ],
    ids=range(11),
)
def test_long_tables_go_through_pandas_where_they_are_regular(text, regular, lines, tmp_path, monkeypatch):
    if regular:
        monkeypatch.delattr(tables, "_any_body")
    dataset = read(tmp_path, text)
    assert_same(dataset, LONG, "names aspect")
    assert dataset.source[[0, -1]].tolist() == [f"t.csv line {line}" for line in lines]


@pytest.mark.parametrize(("end", "message"), [("", "25 values"), (",1,2", "27 values"), (",x", "'x'")])
def test_bad_rows_of_long_tables_are_named(end, message, tmp_path):
    lines = LONG_CSV.splitlines()
    lines[150] = lines[150].rpartition(",")[0] + end
    with pytest.raises(ZooError, match=rf"line 151.*{message}"):
        read(tmp_path, "\n".join(lines))


def test_encodings(tmp_path):
    assert_same(read(tmp_path, CSV, "utf-16"), T)
    with pytest.raises(ZooError, match=r"t\.csv is not UTF-8.*--encoding"):
        read(tmp_path, CSV, "gbk")
    assert_same(import_dataset(tmp_path / "t.csv", ImportOptions(encoding="gbk")).dataset, T)


def test_complex_cells(tmp_path):
    echoes = (T.hrrp * np.exp(1j * np.arange(24))).astype(np.complex64)
    spelled = pd.DataFrame(echoes.astype(complex)).assign(label=T.label).to_csv()
    parts = pd.DataFrame(echoes.real).add_prefix("re_").join(pd.DataFrame(echoes.imag).add_prefix("im_"))
    matlab = spelled.replace("j)", "i").replace("(", "")
    for text in (spelled, matlab, parts.assign(label=T.label).to_csv()):
        assert np.array_equal(read(tmp_path, text).hrrp[:, 0], echoes)


def test_columns_of_split_and_sequence(tmp_path):
    dataset = read(tmp_path, FRAME.assign(Split=T.side, track_id=np.arange(16) % 2).to_csv())
    assert_same(dataset, T, "names split")
    assert dataset.sequence.tolist() == (2 * T.label + np.arange(16) % 2).tolist()
    assert dataset.source[0] == "t.csv line 2"


def test_two_label_columns(tmp_path):
    assert_same(read(tmp_path, FRAME.assign(class_id=T.label).to_csv()), T)
    text = FRAME.assign(category=T.label // 2).to_csv()
    with pytest.raises(ZooError, match=r"'label'.*'category'.*--label-column"):
        read(tmp_path, text)
    assert_same(read(tmp_path, text, label_column="Label"), T)
    assert read(tmp_path, text, label_column="last").classes == ["0", "1"]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(map(repr, T.hrrp[0].tolist())),
        "\n".join(map(repr, T.hrrp[0].tolist())).replace(".", ","),
        " ".join(map(repr, T.hrrp[0].tolist())),
        "Range (m),Amplitude\n" + "".join(f"{i * 0.3:.1f},{v!r}\n" for i, v in enumerate(T.hrrp[0].tolist())),
        "".join(f"{i}  {v!r}\n" for i, v in enumerate(T.hrrp[0].tolist())),
        pd.Series(T.hrrp[0]).to_csv(),
        FRAME[:1].to_csv(),
    ],
    ids=range(7),
)
def test_one_profile(text, tmp_path):
    (tmp_path / "one.txt").write_text(text)
    assert np.array_equal(import_samples(tmp_path / "one.txt", like=Recipe(cells=24)).hrrp, T.hrrp[None, :1])


def changed(line, column, value):
    rows = [row.split(",") for row in CSV.splitlines()]
    rows[line - 1][column : column + 1] = value
    return "\n".join(map(",".join, rows))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (changed(2, 9, []), "line 2 has 25 values"),
        (changed(17, 9, []), "line 17 has 25 values"),
        (changed(5, 9, ["1", "2"]), "line 5 has 27 values"),
        (changed(5, 9, ["0.1x"]), "line 5, column 10: '0.1x'"),
        (changed(2, 25, ["oops"]), "line 2, column 26: 'oops'"),
        (changed(5, 9, [""]), "line 5 has an empty cell"),
        (changed(5, 9, ["NaN"]), "line 5 has an empty cell or NaN"),
        (
            "#DIV/0!" + CELLS.assign(y=T.label).to_csv(header=False, index=False).lstrip("0123456789."),
            "line 1 has",
        ),
        (changed(5, 1, [""]), "line 5: 'azimuth' is empty"),
        (changed(5, 0, [""]), "line 5 has no label"),
        (changed(5, 0, ["2S7"]), "line 5 is the only sample of class '2S7'"),
        (CSV.splitlines()[0], "no table of numbers"),
        (CELLS.to_csv(), "no labels.*--label-column"),
    ],
    ids=range(13),
)
def test_bad_rows_are_named(text, message, tmp_path):
    with pytest.raises(ZooError, match=rf"t\.csv.*{message}"):
        read(tmp_path, text)


def test_workbooks(tmp_path):
    path = tmp_path / "book.xlsx"

    def write(**sheets):
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"About": ["Measured in 2024"]}).to_excel(book, sheet_name="Notes")
            for title, table in sheets.items():
                table.to_excel(book, sheet_name=title, startrow=2, startcol=1, index=False)
                book.book[title]["A1"] = "Range profiles"
        return path

    test = T.side == "test"
    assert_same(import_dataset(write(Train=FRAME[~test], Test=FRAME[test])).dataset, T, "names aspect test")
    with pytest.raises(ZooError, match=r"raw, clean.*--variable"):
        import_dataset(write(raw=FRAME[:8], clean=FRAME))
    assert_same(import_dataset(path, ImportOptions(variable="clean")).dataset, T)
