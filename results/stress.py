"""Add the missing stress curves of the entry's and the flagship's runs. A run needs its weights for that.

python -m results.stress
"""

import suite
from results.claims import FLAGSHIP
from results.tables import ENTRY, RUNS
from suite.runs.store import WEIGHTS

if __name__ == "__main__":
    for row in suite.leaderboard(RUNS, data="pec3"):
        for run in row["runs"]:
            if row["name"] in (ENTRY, FLAGSHIP) and (RUNS / run / WEIGHTS).exists():
                suite.stress(run, results=RUNS)
