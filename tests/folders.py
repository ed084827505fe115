from pathlib import Path


def in_results():
    """Everything in the default results folder but its lock files, which stay for good."""
    return [path for path in Path("zoo-runs").absolute().iterdir() if path.name != ".locks"]
