"""`mstar`, from a local server and a file made here."""

import hashlib
import os
import pickle
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest

import suite
from suite.data import mstar
from suite.data.download import PinnedFile
from suite.data.pickled_table import read_columns
from zoo import ZooError

PROFILES = np.random.default_rng(0).uniform(-1, 0, (6, 16)).astype(np.float32)
TABLE = pd.DataFrame(
    {"class_name": ["T62", "D7"] * 3, "hrrp": list(PROFILES), "azimuth_deg": np.arange(6.0)}, dtype=object
).astype({"azimuth_deg": float})
TABLE.columns = TABLE.columns.astype(object)  # as pandas 2 wrote it
CONTENT = pickle.dumps(TABLE)


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The file that a server on this machine offers as the source."""
    (path := tmp_path / "table.pkl").write_bytes(CONTENT)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/table.pkl"
        monkeypatch.setattr(mstar, "SOURCE", PinnedFile(url, hashlib.sha256(CONTENT).hexdigest()))
        yield path
        server.shutdown()


def test_it_is_downloaded_once(served):
    data = suite.load_dataset("mstar")
    assert (data.hrrp[:, 0] == PROFILES).all() and data.aspect_deg.tolist() == [*range(6)]
    assert [data.classes[label] for label in data.label] == ["T62", "D7"] * 3
    served.unlink()
    assert suite.load_dataset("mstar").digest() == data.digest()


def test_another_file_is_neither_read_nor_kept(served):
    served.write_bytes(CONTENT + b" ")
    with pytest.raises(ZooError, match="another file"):
        suite.load_dataset("mstar")
    assert not mstar.SOURCE.path.exists()


def test_without_the_source_the_error_says_where_to_put_the_file(served, command):
    served.unlink()
    done, path = command("data info mstar"), mstar.SOURCE.path
    assert done.code == 2 and str(path) in done.err
    path.parent.mkdir(parents=True)
    path.write_bytes(CONTENT[:-1])
    assert "cut short" in command("data info mstar").err
    path.write_bytes(CONTENT)
    assert command("data info mstar --json").json["samples"] == 6


def test_a_pickle_that_names_a_function_is_refused_unrun(tmp_path):
    class Folder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(ZooError, match="mkdir"):
        read_columns(pickle.dumps(Folder()))
    assert not (tmp_path / "made").exists()
