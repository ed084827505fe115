"""Write the leaderboard, the claims, and the pages' tables and pictures from the records in runs/.

python -m results.publish
"""

import subprocess
import sys

import suite
from results import claims, pictures
from results.tables import HERE, PAGES, RUNS, fill
from suite.runs.store import PREDICTIONS, Run

COMPACT_PAST = 2**14  # bytes of predictions


def main() -> None:
    for file in RUNS.glob(f"*/{PREDICTIONS}"):
        if file.stat().st_size > COMPACT_PAST:
            Run.open(file.parent).compact()
    for name in ("leaderboard.md", "leaderboard.html"):
        command = ["leaderboard", "--results", RUNS, "--recall", "--papers", "--out", HERE / name]
        subprocess.run([sys.executable, "-m", "suite.cli", *command], check=True)
    rows = suite.leaderboard(RUNS)
    (HERE / "claims.md").write_text(claims.page(rows, RUNS), "utf-8")
    pictures.accuracy_by_split(rows)
    pictures.stress_curves(rows)
    pictures.accuracy_by_labels(rows)
    for page in PAGES:
        fill(page, rows)


if __name__ == "__main__":
    main()
