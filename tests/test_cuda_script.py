"""Rehearses benchmarks/cuda.sh on the CPU, so that no time on a GPU is lost to a slip in it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / "benchmarks/cuda.sh"
REPORTS = {
    "tests": {"doctor", "tests"},
    "latencies": {"latencies", "latencies-optimized"},
    "speed": {"epoch", "inference", "mamba_step", "harness", "training_step"},
    "breadth": {"components", "sizes", "main-job", "sweep"},
    "results": {"results"},
}


def rehearse(folder, stage, **settings):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    own = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    environment = own | {"REHEARSE": "1", "PATH": path, **settings}
    return subprocess.run(["bash", SCRIPT, folder, stage], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("stage", REPORTS)
def test_a_stage_can_be_stopped_and_never_does_a_step_twice(stage, tmp_path):
    stopped = rehearse(tmp_path, stage, STAGE_SECONDS="0")
    assert stopped.returncode == 1 and "Not finished" in stopped.stderr and not list(tmp_path.glob("*.txt"))
    done = rehearse(tmp_path, stage)
    assert done.returncode == 0, done.stdout + done.stderr
    assert {report.stem for report in tmp_path.glob("*.txt")} == REPORTS[stage]
    again = rehearse(tmp_path, stage)
    assert (again.returncode, again.stdout) == (0, "")
