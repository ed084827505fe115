import csv
import io
import json
import re
import shutil
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

import suite
from suite.data.splits import make_split
from suite.report.contents import Report
from suite.report.formats import SUFFIXES
from suite.report.papers import papers_for
from suite.report.rows import read_boards
from suite.report.table import printable
from suite.report.terminal import table_text
from tests.suite.report.commands import board, zoo
from tests.suite.report.synthetic import AWKWARD, CPU, write_awkward, write_run, write_seeds, write_varied
from zoo.specs import resolve

needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    return write_varied(tmp_path_factory.mktemp("runs"))


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return write_awkward(tmp_path_factory.mktemp("runs"))


def read_csv(text):
    return list(csv.DictReader(io.StringIO(text)))


def pdflatex(folder, name):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", name]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Float too large" not in done.stdout and "Overfull" not in done.stdout


@pytest.mark.parametrize("layout", [[], ["--pivot"]])
@pytest.mark.parametrize("name", ["table", "md", "latex"])
def test_tables_carry_every_mark_and_its_note(varied, name, layout):
    text = board(varied, "--format", name, *layout)
    plain = text.replace(r"$\approx$", "≈").replace(r"$\uparrow$", "↑").replace("\\", "")
    for mark in ("2≈", "conformer ↑") if not layout else ("≈↑ 94.2",):
        assert mark in plain
    for words in ("6.00*", "1.00 k+", "told from the best", "still improving", "tuned kernels", "aten::sort"):
        assert words in plain
    assert "multiply-accumulates" in plain and CPU in plain


def test_csv_has_a_column_for_every_mark(varied):
    lines, rows = read_csv(board(varied, "--format", "csv", "--recall")), suite.leaderboard(varied)
    for line, row in zip(lines, rows, strict=True):
        assert (line["name"], line["device"], int(line["macs"])) == (row["name"], CPU, row["cost"]["macs"])
        assert [float(line[f"f1_{end}"]) for end in ("low", "high")] == row["intervals"]["f1"]
        assert float(line["recall of cylinder"]) == row["class_recall"][1]
    assert [line["tied_with_best"] for line in lines[:3]] == ["True", "True", "False"]
    assert (lines[0]["tuned_kernels"], lines[1]["still_improving"]) == ("knn", "True")
    assert (lines[2]["uncounted"], lines[2]["robustness"]) == ("aten::sort", "")


def test_the_pivot_has_a_column_for_each_split(varied):
    header, _, best = board(varied, "--pivot", "--format", "md").splitlines()[2:5]
    assert header.startswith("| Model | Seeds | angle:9 | angle:180 | Params")
    assert best.startswith("| cnn-transformer + dgcnn + bica | 3 | **95.0 ± 0.8** | **65.0 ± 0.8** | 838 k")
    lines = {
        line["name"]: line for line in read_csv(board(varied, "--pivot", "--metric", "f1", "--format", "csv"))
    }
    for row in suite.leaderboard(varied):
        assert float(lines[row["name"]][f"{row['split']} f1"]) == row["metrics"]["f1"]


def test_papers_stand_beside_our_rows_and_change_no_rank(varied):
    text = board(varied, "--papers", "--format", "md")
    assert "Point-HRRP-Net | angle:9 | 97.51 | 97.47 | 95.0 ± 0.8 |" in text
    assert "from other data" in text and "MSDP" not in text
    rows, ours = json.loads(board(varied, "--papers", "--json")), suite.leaderboard(varied)
    assert rows[: len(ours)] == ours and rows[len(ours)]["metrics"] == {"accuracy": 0.9751, "f1": 0.9747}
    assert all(row["rank"] is None and "other data" in row["data"] for row in rows[len(ours) :])
    line = read_csv(board(varied, "--papers", "--format", "csv"))[len(ours)]
    assert (line["rank"], line["accuracy"], line["paper"]) == ("", "0.9751", "Point-HRRP-Net, section 3.2")


def test_a_run_on_the_ships_default_split_stands_beside_its_paper(tmp_path):
    split = make_split(suite.load_dataset("ships8:samples=7")).name
    write_run(tmp_path, "msdp-net", data="ships8", split=split, accuracy=0.9)
    assert re.search(r"MSDP-Net .* 80.74 ± 0.32 \| \d", board(tmp_path, "--papers", "--format", "md"))


def test_only_the_fullest_protocol_lists_the_figures_that_were_not_run(tmp_path):
    for epochs, fusers in {1: ["bica"], 2: ["bica", "add"], 3: ["experts"]}.items():
        for fuse in fusers:
            write_run(
                tmp_path, "cnn-transformer", "dgcnn", fuse, split="angle:90", overrides={"epochs": epochs}
            )
    tables = board(tmp_path, "--papers", "--format", "md").split("own figures, from other data")[1:]
    assert [re.search(r"epochs=(\d)", table)[1] for table in tables] == ["2", "1"]
    assert [table.count("| angle:") for table in tables] == [len(papers_for([])[0].figures), 1]


def test_papers_name_models_as_records_do():
    for paper in papers_for([]):
        for figure in paper.figures:
            for kind, spec in figure.model.model_dump(exclude_none=True).items():
                assert str(resolve(kind, spec)) == spec


@pytest.mark.parametrize("width", [60, 80, 120])
@pytest.mark.parametrize("options", [{}, {"pivot": True, "papers": True}, {"recall": True}], ids=str)
def test_a_narrow_terminal_folds_no_number_and_loses_no_name(tmp_path, width, options):
    for split in (9, 18, 36, 45, 90, 180):
        model = ("conformer:depth=4,heads=8", "point-transformer:k=16", "efficient-attention")
        write_seeds(tmp_path, *model, seeds=2, split=f"angle:{split}", robustness=0.5, latency=1234.5)
    write_run(tmp_path, "驱逐舰" * 12)
    for table in Report(read_boards(tmp_path, {}, None), **options).tables():
        text = table_text(table, width)
        assert max(map(cell_len, text.splitlines())) <= width
        for row in table.cells:
            for cell in row[table.text_columns :]:
                assert all(piece in text for piece in re.split(r" (?=[±\[])", cell))
            assert all(word in text for word in re.findall(r"[a-z]+", " ".join(row)))


def test_awkward_names_stay_text_in_the_terminal_and_json(awkward):
    text = board(awkward, "--recall")
    assert "\x1b" not in text and all(printable(name) in text for name in AWKWARD)
    assert [row["name"] for row in json.loads(board(awkward, "--json"))] == AWKWARD


def test_awkward_names_stay_text_in_markdown(awkward):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    tokens = parser.parse(board(awkward, "--format", "md", "--recall"))
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} == {
        "text",
        "strong_open",
        "strong_close",
    }
    assert {printable(name) for name in AWKWARD} <= {
        "".join(c.content for c in children) for children in inline
    }
    assert [token.type for token in tokens].count("bullet_list_open") == 1


@pytest.mark.parametrize("layout", ["--recall", "--pivot"])
def test_awkward_names_are_no_formulas_in_csv(awkward, layout):
    lines = read_csv(board(awkward, "--format", "csv", layout))
    assert [line["name"].removeprefix("'") for line in lines] == list(map(printable, AWKWARD))
    assert not [cell for line in lines for cell in (*line, *line.values()) if cell.startswith(tuple("=+-@"))]


@needs_tex
def test_latex_compiles_alone_with_awkward_names(awkward, tmp_path):
    board(awkward, "--recall", "--papers", "--out", tmp_path / "board.tex")
    pdflatex(tmp_path, "board.tex")
    if shutil.which("pdftotext"):
        text = subprocess.check_output(["pdftotext", "-layout", "board.pdf", "-"], cwd=tmp_path).decode()
        for shown in ("<script>alert(1)</script>", "100% |", "=1+1", r"[bold]\input{x} #$", "[U+9A71]"):
            assert shown in text


@needs_tex
def test_latex_goes_into_a_paper_and_long_boards_take_several_pages(varied, tmp_path):
    for width in range(40):
        write_run(tmp_path / "runs", f"conformer:width={width}", "point-transformer", "efficient-attention")
    board(tmp_path / "runs", "--out", tmp_path / "long.tex")
    board(varied, "--pivot", "--out", tmp_path / "pivot.tex")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{graphicx}\begin{document}"
        r"\input{long}\input{pivot}\typeout{The paper goes on}\end{document}"
    )
    pdflatex(tmp_path, "paper.tex")
    assert "The paper goes on" in (tmp_path / "paper.log").read_text(errors="replace")
    assert (tmp_path / "long.tex").read_text().count("conformer:width") == 40


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_out_replaces_only_an_earlier_leaderboard(varied, tmp_path, suffix):
    out = tmp_path / f"board{suffix}"
    board(varied, "--out", out, "--pivot")
    out.write_bytes(out.read_bytes().replace(b"\n", b"\r\n"))  # as git may check it out
    assert board(varied, "--out", out) == ""
    assert out.read_text().startswith(board(varied, "--format", SUFFIXES[suffix]))
    edited = out.read_bytes().replace(b"\n", b",mine\n", 1)
    out.write_bytes(edited)
    refused = zoo("leaderboard", "--results", varied, "--out", out)
    assert refused.code == 2 and "--force" in refused.err and out.read_bytes() == edited
    board(varied, "--out", out, "--force")
    assert b"mine" not in out.read_bytes()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--format", "markdown"], "Choices: csv, html, json, latex, md, table"),
        (["--out", "board.docx"], "Set --format"),
        (["--json", "--format", "csv"], "disagree"),
        (["--pivot", "--metric", "acuracy"], "Did you mean 'accuracy'"),
        (["--pivot", "--recall"], "leave out"),
        ([], "holds no runs"),
    ],
)
def test_mistakes_are_explained(tmp_path, options, message):
    ran = zoo("leaderboard", "--results", tmp_path, *options)
    assert (ran.code, ran.out) == (2, "") and message in ran.err


def test_no_format_and_no_comparison_imports_torch(varied):
    script = """
import sys
from suite.cli.main import app
for name in "table md csv latex json html".split():
    app(["leaderboard", "--results", sys.argv[1], "--format", name, "--papers"], standalone_mode=False)
app(["compare", *sys.argv[2:]], standalone_mode=False)
assert "torch" not in sys.modules
"""
    runs = [varied / row["runs"][0] for row in suite.leaderboard(varied)[:2]]
    subprocess.run([sys.executable, "-c", script, varied, *runs], check=True, stdout=subprocess.DEVNULL)
