"""A job is one piece of training or testing that a worker can do: a whole run, a trial, or a winner's
test."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from suite.runs.experiment import carry_out
from suite.runs.plan import Plan
from suite.train.checkpoint import Checkpoint, History

Work = Callable[[Plan, torch.device, Checkpoint, Callable[[History], None]], Any]


class Job(NamedTuple):
    owner: Plan  # the run that it is for, whose id its checkpoints go by
    plan: Plan
    work: Work = carry_out
    part: str = ""  # what tells its checkpoint from those of the owner's other jobs
    label: str = ""  # such as "trial 3"
