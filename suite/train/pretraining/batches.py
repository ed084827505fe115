"""What each step of pretraining sees. It is a function of the seed and the step, so a stop loses nothing."""

from dataclasses import dataclass

import torch
from torch import Tensor

from suite.data.augment import AUGMENTATIONS, joint
from suite.data.draws import Draws
from suite.simulate.corpus.draw import Draw
from suite.simulate.corpus.episodes import episode
from suite.train.batches import Rows
from zoo.inputs import scale_profiles

TARGETS, PAIRS = 12, 4  # of an episode
VIEWS = 2 * TARGETS * PAIRS
_CHANNELS = (1,) * 8 + (2,) * 6 + (3, 4)
_CELLS = (256,) * 13 + (128, 384, 512)


@dataclass(frozen=True)
class Batches:
    """Two simulated episodes, or one and pairs of the user's `own` rows. `shape` fixes channels and cells."""

    seed: int
    solved: Tensor | None
    own: Rows | None
    shape: tuple[int, int] | None

    @property
    def simulated(self) -> int:
        return 2 if self.own is None else 1

    def at(self, *place: int) -> Tensor:
        """Scaled profiles (2·VIEWS, channels, cells). Rows 2n and 2n + 1 are a pair."""
        draw = Draw(self.seed, *place)
        channels, cells = self.shape or (sizes[draw.below(len(sizes))] for sizes in (_CHANNELS, _CELLS))
        parts = [episode(self.solved, TARGETS, PAIRS, channels, cells, draw) for _ in range(self.simulated)]
        if self.own is not None:
            rows = draw.some_of(max(len(self.own), VIEWS // 2), VIEWS // 2) % len(self.own)
            profiles = scale_profiles(self.own.take(rows.repeat_interleave(2))["hrrp"])
            draws = Draws(draw.below(2**31, VIEWS), draw.below(len(AUGMENTATIONS), VIEWS))
            parts.append(joint({"hrrp": profiles}, draws)["hrrp"])
        return scale_profiles(torch.cat(parts))
