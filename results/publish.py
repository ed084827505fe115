"""Write the leaderboard, the claims, and the two READMEs' tables and pictures from the records in runs/.

python -m results.publish
"""

import subprocess
import sys

import suite
from results import claims, pictures
from results.tables import HERE, RUNS, fill


def main() -> None:
    for name in ("leaderboard.md", "leaderboard.html"):
        command = ["leaderboard", "--results", RUNS, "--recall", "--papers", "--out", HERE / name]
        subprocess.run([sys.executable, "-m", "suite.cli", *command], check=True)
    rows = suite.leaderboard(RUNS)
    (HERE / "claims.md").write_text(claims.page(rows, RUNS), "utf-8")
    pictures.accuracy_by_split(rows)
    pictures.stress_curves(rows)
    for page in (HERE / "README.md", HERE.parent / "README.md"):
        fill(page, rows)


if __name__ == "__main__":
    main()
