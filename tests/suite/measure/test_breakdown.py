"""Accuracy by a column of the data."""

import numpy as np
import pandas as pd
import pytest

import suite
from suite.measure.breakdown import bin_scores, binned


@pytest.mark.parametrize("seed", range(20))
def test_each_bin_scores_the_rows_within_its_edges(seed):
    random = np.random.default_rng(seed)
    values = (random.normal(size=300) * 10.0 ** random.integers(-2, 4)).round(random.integers(0, 4))
    values[random.uniform(size=300) < 0.1] = np.nan
    label, predicted = random.integers(0, 2, (2, 300))
    scores = bin_scores(binned("x", values), label, predicted, np.arange(300))
    assert sum(score.samples for score in scores) == 300
    for score in scores:
        if score.low is score.high is None:
            rows = np.isnan(values) if score.missing else values == float(score.bin)
        else:
            low, high = (
                end if edge is None else edge for edge, end in [(score.low, -np.inf), (score.high, np.inf)]
            )
            rows = (low <= values) & (values < high)
        assert (score.samples, score.accuracy) == (rows.sum(), (label == predicted)[rows].mean())


def test_a_breakdown_shows_where_a_sensor_fails(command, here, echoes):
    data, noisy = echoes(540), np.arange(540) % 2 == 1
    data.hrrp[noisy] = np.random.default_rng(1).uniform(size=data.hrrp[noisy].shape)
    data.meta["weather"] = np.where(noisy, "=rain", "clear")
    suite.save_dataset(data, "days.npz")
    run = command("bench --hrrp template --data days.npz --json").json[0]["id"]
    rain, clear = command(f"eval {run} --by weather --json").json["by"]["weather"]
    assert (rain["bin"], clear["accuracy"]) == ("=rain", 1) and rain["accuracy"] < 0.55
    assert suite.leaderboard(by="weather")[0]["by"]["weather"] == [rain, clear]
    assert "accuracy % by weather" in command("leaderboard --by weather").out
    assert command("leaderboard --by weather --out board.csv").code == 0
    assert pd.read_csv("board.csv")["accuracy at weather clear"].tolist() == [1]
    assert "'weather'" in command("leaderboard --by snr").err
