"""The augmentation of the protocol `robust`: other aspects of a target, and sensors that fail."""

import torch

from suite.data.augment import Batch, joint, resample
from suite.data.draws import Draws
from suite.data.rescan import FEWEST_POINTS, rescan

RESCANNED, DISTURBED, BLANK = 0.6, 0.5, 0.1  # shares of the samples; the last is for each modality
STRETCH, SHIFT = 0.15, 0.015  # the largest σ of the log of a profile's zoom, and of its shift in windows


def new_views(batch: Batch, draws: Draws) -> Batch:
    batch = dict(batch)
    if (points := batch.get("points")) is not None and points.shape[1] >= FEWEST_POINTS:
        chosen = draws.uniform("again", 1)[:, 0].abs() < RESCANNED
        if chosen.any():
            again = rescan(points[chosen], Draws(draws.keys[chosen], draws.copy[chosen]))
            batch["points"] = points.index_put((chosen,), again)
    if (hrrp := batch.get("hrrp")) is not None:
        strength = draws.uniform("strength", 1, 1).abs()
        zoom, shift = (strength * draws.normal(stream, 1, 1) for stream in ("stretch", "slip"))
        batch["hrrp"] = resample(hrrp, (STRETCH * zoom).exp(), SHIFT * hrrp.shape[2] * shift)
    disturbed = draws.uniform("disturb", 1)[:, 0].abs() < DISTURBED
    batch = joint(batch, Draws(draws.keys, draws.copy * disturbed))
    if len(batch) == 2:
        lot = draws.uniform("failure", 1, 1) / 2  # from -1/2 to 1/2, so never both
        batch["hrrp"] = torch.where(lot < BLANK - 0.5, 0, batch["hrrp"])
        batch["points"] = torch.where(lot > 0.5 - BLANK, 0, batch["points"])
    return batch
