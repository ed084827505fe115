"""The benchmark."""

from suite import data  # noqa: F401
