"""What the nuisances of sats12 give away of the type: a random forest on each alone, scored on the test rows.

python -m results.sats12_controls
"""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

import suite
from suite.measure.scores import intervals


def controls(data: suite.Dataset) -> dict[str, np.ndarray]:
    magnitude = np.abs(data.hrrp).max(1)
    strong = magnitude > 0.3 * magnitude.max(1, keepdims=True)
    extent = strong.shape[1] - strong.argmax(1) - strong[:, ::-1].argmax(1)
    edges = np.abs(data.hrrp[..., np.r_[:8, -8:0]])
    return {
        "true size": np.c_[data.meta["size_m"]],
        "size as seen": np.c_[extent, np.ptp(data.points, axis=1).max(1)],
        "SNR": np.c_[data.meta["snr_db"]],
        "noise level as seen": np.c_[np.sqrt((edges**2).mean((1, 2)))],
        "number of returns": np.c_[[len(np.unique(cloud, axis=0)) for cloud in data.points]],
    }


if __name__ == "__main__":
    data = suite.load_dataset("sats12")
    train, test = data.split == 0, data.split == 2
    for name, seen in controls(data).items():
        forest = RandomForestClassifier(50, min_samples_leaf=50, random_state=0).fit(
            seen[train], data.label[train]
        )
        predicted = forest.predict(seen[test])
        low, high = intervals(data.label[test], predicted, data.group[test])["accuracy"]
        print(f"{name}: {(predicted == data.label[test]).mean():.1%} [{low:.1%}, {high:.1%}]")
