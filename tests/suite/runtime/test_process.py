"""Threads, forks, suspended processes, old terminals and folders that cannot be written."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from filelock import Timeout

import suite
import zoo
from suite.runs.store import Store
from suite.runtime.idle import busy, idle
from zoo import compiled

ROOT = Path(__file__).parents[3]
pytestmark = pytest.mark.usefixtures("here")


def start(code, *arguments, **environment):
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | environment
    return subprocess.Popen([sys.executable, "-c", code, *arguments], env=environment, stdout=subprocess.PIPE)


def output(code, *arguments, **environment):
    with start(code, *arguments, **environment) as process:
        printed = process.stdout.read()
    assert process.returncode == 0
    return printed


def test_benches_in_threads_train_the_weights_that_they_would_alone(tiny, echoes):
    def weights(dropout, results):
        return suite.bench(f"tiny:dropout={dropout}", data=echoes(), epochs=8, results=results)[0][
            "weights_sha256"
        ]

    alone = [weights(dropout, "alone") for dropout in (0.2, 0.3, 0.4)]
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(weights, (0.2, 0.3, 0.4), ["together"] * 3)) == alone


FORK = """
import os, signal, torch, zoo
torch.set_num_threads(2)
model, x = zoo.create_model("transformer", num_classes=3, hrrp_length=64).eval(), torch.rand(64, 64)
expected = model(x)
if not os.fork():
    signal.alarm(60)
    print(torch.allclose(model(x), expected, atol=1e-4), flush=True)
    os._exit(0)
os.wait()
"""


def test_a_model_runs_in_a_forked_child():
    assert output(FORK) == b"True\n"


SUSPENDED = """
import os, signal
from suite.runtime.idle import busy, idle
from suite.runs.store import Store
with Store("runs").claim("abc"), {doing}():
    os.kill(os.getpid(), signal.SIGSTOP)
    print(flush=True)
    signal.pause()
"""


@pytest.mark.parametrize("doing", ["busy", "idle"])
def test_nobody_waits_for_a_suspended_process(doing):
    with start(SUSPENDED.format(doing=doing)) as process, ThreadPoolExecutor(1) as thread:

        def work():
            with Store("runs").claim("abc"):
                for activity in (busy, idle):
                    with activity():
                        pass

        try:
            while psutil.Process(process.pid).status() != psutil.STATUS_STOPPED:
                assert process.poll() is None
                time.sleep(0.05)
            thread.submit(work).result(60)
            process.send_signal(signal.SIGCONT)
            process.stdout.readline()
            with pytest.raises(Timeout), Store("runs").claim("abc", wait=False):
                pass
        finally:
            process.kill()
    work()  # nor for one that was killed


def test_a_lock_keeps_its_file():
    """Deleted, it would let the next process lock a new one while a waiter locks the old."""
    with Store("runs").claim("abc"):
        (lock,) = (path for path in Path("runs").rglob("*") if path.is_file())
    assert lock.exists()


def test_a_terminal_that_is_not_utf8_gets_the_result(echoes):
    suite.save_dataset(echoes(classes=["驱逐舰", "b", "🚢"]), "ships.npz")
    line = "zoo bench --hrrp template --data ships.npz"
    script = f"""
import contextlib, sys
from suite.cli.main import main
for sys.argv in ({line.split()}, {[*line.split(), "--json"]}):
    with contextlib.suppress(SystemExit):
        main()
    print("=====")
"""
    table, records, _ = output(script, PYTHONIOENCODING="cp1252").decode("cp1252").split("=====")
    assert "Accuracy %" in table and "--------" in table
    assert json.loads(records)[0]["classes"] == ["驱逐舰", "b", "🚢"]


def test_a_bench_needs_no_cache(data_file, monkeypatch):
    Path("home").touch()  # nothing can be made below a file, even by root
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("home/cache").absolute()))
    assert suite.bench("template", data=data_file)[0]["metrics"]["accuracy"] > 0.9


def test_kernels_compile_with_nowhere_to_cache_them(monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)
    monkeypatch.setattr(compiled, "_cache_for", compiled._cache_for.__wrapped__)
    kernel = compiled.njit()(lambda x: x + 1)
    assert kernel(1) == 2 and kernel.stats.cache_path is None


def test_a_kernel_follows_an_edit_to_its_helper():
    header = "from zoo.compiled import njit\n"
    Path("kernel.py").write_text(
        header + "from helper import value\n@njit()\ndef run():\n    return value()\n"
    )
    script, printed = "import kernel; print(kernel.run(), len(kernel.run.stats.cache_hits))", []
    for value in (1, 1, 22):
        Path("helper.py").write_text(header + f"@njit()\ndef value():\n    return {value}\n")
        printed.append(output(script))
    assert printed == [b"1 0\n", b"1 1\n", b"22 0\n"]


def test_the_version(command):
    assert command("--version").out == f"hrrp-zoo {zoo.__version__}\n"
