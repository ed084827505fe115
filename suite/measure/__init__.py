"""Scores with their intervals, and what a model costs."""
