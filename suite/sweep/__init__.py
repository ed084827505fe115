"""Suites: a grid of runs, read from TOML and trained by worker processes."""
