"""How much of a class the background of the MSTAR profiles gives away: a random forest on their ends alone.

python -m results.mstar_control
"""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

import suite
from suite.data.splits import make_split

END = 24  # cells

if __name__ == "__main__":
    data = suite.load_dataset("mstar")
    ends = np.delete(data.hrrp[:, 0], np.s_[END:-END], axis=1)
    for name in ("angle:9", "angle:45", "angle:90"):
        split = make_split(data, name)
        forest = RandomForestClassifier(random_state=0).fit(ends[split.train], data.label[split.train])
        print(f"{name}: {forest.score(ends[split.test], data.label[split.test]):.1%}")
