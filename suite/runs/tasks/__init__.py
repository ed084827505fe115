"""Tasks: what a run holds out of training, and how it is then tested. `task` is the plain one, and their
base."""

from zoo.registry import register

register(
    "task",
    "open",
    f"{__name__}.open_set:OpenSet",
    summary="As open:unknown=A+B. Those classes appear in the test alone, and are to be called unknown",
    paper="Dhamija et al. 2018",
)
register(
    "task",
    "episodes",
    f"{__name__}.episodes:Episodes",
    summary="As episodes:ways=5,shots=1,novel=A+B+…. Few-shot episodes on classes that training never saw",
    paper="Snell et al. 2017",
)
