"""N-way K-shot episodes on classes that training never saw.

Support comes from the training and validation sides of the split, and queries from its test side, so the leak
guard holds within an episode too. The episodes depend on the data and the split alone.
"""

from typing import Annotated

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import Field, PositiveInt
from torch import Tensor

from suite.data.splits.narrowing import shuffled_by_view
from suite.data.views import Index
from suite.runs.predictions import Predictions
from suite.runs.tasks.task import Material, Task, Tested, classes_named, numbered
from suite.runs.test import features_and_logits
from zoo.errors import require
from zoo.model import Classifier

MAX_QUERIES = 2_000_000  # over all episodes
_SHARPNESS = 10  # of the probabilities. It changes no answer
_VALUES_AT_ONCE = 2**22


class Episodes(Task):
    """By default an episode has five of the `novel` classes, or all if there are fewer."""

    def __init__(
        self,
        novel: str,
        ways: Annotated[int, Field(ge=2)] | None = None,
        shots: PositiveInt = 1,
        queries: PositiveInt = 15,
        count: PositiveInt = 600,
    ) -> None:
        self.novel, self.ways, self.shots, self.queries, self.count = novel, ways, shots, queries, count

    def held_out(self, classes: list[str]) -> list[str]:
        return classes_named(self.novel, classes)

    def check(self, material: Material) -> None:
        self._pools(material)

    def equip(self, model: Classifier) -> None:
        require(
            not model.is_classical, "Episodes need learnt features, which a classical model does not have."
        )

    def test(self, model: Classifier, material: Material) -> Tested:
        names, (way, support, query) = self.held_out(material.dataset.classes), self.draw(material)
        used = np.union1d(support, query)
        features = F.normalize(features_and_logits(model, material.take(used))[0].double(), dim=1)
        answers, step = [], max(1, _VALUES_AT_ONCE // ((support[0].size + query[0].size) * features.shape[1]))
        for start in range(0, self.count, step):
            given, asked = (
                features[np.searchsorted(used, x[start : start + step])] for x in (support, query)
            )
            answers.append((by_prototypes(given, asked.flatten(1, 2)), by_linear(given, asked.flatten(1, 2))))
        nearness, linear = (torch.cat(each) for each in zip(*answers, strict=True))
        places = torch.from_numpy(way)[:, None].expand_as(nearness)
        probability = torch.zeros(*nearness.shape[:2], len(names))
        probability.scatter_(2, places, (_SHARPNESS * nearness).softmax(2).float())
        rows, label = query.ravel(), way.repeat(query.shape[2])
        shares = {
            "linear_accuracy": (np.take_along_axis(way, linear.argmax(2).numpy(), 1).ravel() == label) * 1.0
        }
        predictions = Predictions(
            rows, label, material.split.view[rows], probability.flatten(0, 1).numpy(), shares
        )
        return Tested(
            predictions, names, {"episodes": self.count, "ways": way.shape[1], "queries": query.shape[2]}
        )

    def draw(self, material: Material) -> tuple[Index, Index, Index]:
        """For each episode: its classes (ways), its support rows (ways, shots) and its queries (ways,
        queries)."""
        (supports, tests, ways), random = self._pools(material), np.random.RandomState(0)
        way = np.array([np.sort(random.permutation(len(tests))[:ways]) for _ in range(self.count)])

        def drawn(pools: list[Index], size: int) -> Index:
            # Some more than are needed, so that there are other views to prefer.
            picks = (
                pool if len(pool) <= 64 * size else np.unique(pool[random.randint(len(pool), size=16 * size)])
                for pool in (pools[number] for number in way.ravel())
            )
            found = [shuffled_by_view(rows, material.split.view, random)[:size] for rows in picks]
            return np.array(found).reshape(*way.shape, size)

        return way, drawn(supports, self.shots), drawn(tests, min(self.queries, *map(len, tests)))

    def _pools(self, material: Material) -> tuple[list[Index], list[Index], int]:
        names, split = self.held_out(material.dataset.classes), material.split
        ways, label = self.ways or min(5, len(names)), numbered(material.dataset, names)
        require(
            2 <= ways <= len(names),
            f"Episodes of {max(ways, 2)} ways need as many novel classes, not {len(names)}.",
        )
        require(
            self.count * ways * max(self.queries, self.shots) <= MAX_QUERIES,
            f"These episodes draw more than the limit of {MAX_QUERIES:,} samples. Lower their count.",
        )
        assert split.spare is not None
        supports, tests = (
            [rows[label[rows] == n] for n in range(len(names))] for rows in (split.spare, split.test)
        )
        for name, support, test in zip(names, supports, tests, strict=True):
            require(
                len(support) >= self.shots and len(test),
                f"At {split.name}, class '{name}' has {len(support)} samples for support and "
                f"{len(test)} for queries. Episodes need {self.shots} and 1.",
            )
        return supports, tests, ways


def by_prototypes(support: Tensor, queries: Tensor) -> Tensor:
    """(E, ways, shots, D) and (E, Q, D) -> minus the squared distance to each class's mean (Snell et al.
    2017)."""
    return -torch.cdist(queries, support.mean(2)).square()


def by_linear(support: Tensor, queries: Tensor) -> Tensor:
    """Likewise the logits of a logistic regression with C = 1 (Tian et al. 2020), fitted for all episodes at
    once."""
    episodes, ways, shots, _ = support.shape
    # The weights lie in the span of the support, so a basis of that span stands in for the features.
    basis = torch.linalg.qr(support.flatten(1, 2).mT).Q
    given, label = support.flatten(1, 2) @ basis, torch.arange(ways).repeat_interleave(shots).repeat(episodes)
    weights, bias = (
        support.new_zeros(episodes, rows, ways, requires_grad=True) for rows in (basis.shape[2], 1)
    )
    optimizer = torch.optim.LBFGS(
        [weights, bias], max_iter=200, history_size=10, tolerance_grad=1e-4, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        optimizer.zero_grad()
        total = F.cross_entropy((given @ weights + bias).flatten(0, 1), label, reduction="sum")
        (total := total + weights.square().sum() / 2).backward()
        return total.detach()

    optimizer.step(loss)
    return (queries @ basis @ weights + bias).detach()
