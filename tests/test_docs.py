import re
from pathlib import Path

import pytest

import suite
from docs import api
from docs.model_table import PAGE, counted, described
from suite.plugin.trial_run import made_up_data
from tests.built_ins import NETWORKS
from zoo.registry import lookup

ROOT = Path(__file__).parents[1]


def test_the_plugin_tutorial_runs(here, command):
    page = (ROOT / "docs/plugins.md").read_text()
    files = dict(re.findall(r"Save this as `(.+?)`:\n\n```python\n(.*?)```", page, re.DOTALL))
    for name, code in files.items():
        (here / name).write_text(code)
    lines = re.findall(r"^zoo (.*)", page, re.MULTILINE)
    assert len(files["my_net.py"].splitlines()) < 20 and len(lines) == 5
    for line in lines:
        done = command(line)
        assert done.code == 0, (line, done.out, done.err)
    assert "my-net:width=16" in command("leaderboard").out


def test_the_experiments_page_runs(here, command):
    """With a small model, one epoch, one seed, and fewer trials and folds."""
    data = made_up_data()
    data.meta["elevation"] = 15 + 2 * data.meta["day"]
    suite.save_dataset(data.changed(hrrp=abs(data.hrrp[:, :1]), points=None), "my-data.npz")
    page = (ROOT / "docs/experiments.md").read_text().replace("cnn", "cnn:width=4,depth=1")
    for large, small in [
        ("seeds 3", "seeds 1"),
        ("seeds = 3", "seeds = 1"),
        ("trials 20", "trials 2"),
        ("kfold:5", "kfold:2"),
    ]:
        page = page.replace(large, small)
    for name, text in re.findall(r"Save this as `(.+?)`:\n\n```toml\n(.*?)```", page, re.DOTALL):
        (here / name).write_text(text)
    lines, run = re.findall(r"^zoo (.*)", page, re.MULTILINE), ""
    for line in lines:
        done = command(line.replace("RUN", run) + " --epochs 1" * line.startswith(("bench", "run")))
        assert done.code == 0, (line, done.err)
        run = re.findall(r"Stored in \S*?(\w{16})", done.out)[0] if line.startswith("bench") else run
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], {})
    assert len(lines) > 15 and "OSCR" in (here / "table2.tex").read_text()
    assert "unknown" in (here / "answers.csv").read_text()


def test_the_api_page_is_current_and_describes_every_name():
    assert api.PAGE.read_text("utf-8") == api.page(), "Run python docs/api.py"
    assert all(thing.__doc__ for thing in api.public().values())


def test_the_model_table_is_current():
    page, stale = PAGE.read_text(), "Run python docs/model_table.py"
    assert all(described(lookup(*network)) in page for network in NETWORKS), stale
    assert described(lookup("fuse", "bica")) + counted(lookup("fuse", "bica")) in page, stale


@pytest.mark.parametrize(
    "page",
    [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("results/*.md"))],
    ids=lambda page: page.name,
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
