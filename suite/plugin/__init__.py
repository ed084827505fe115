"""For plugin authors: a scaffold to start from, and a conformance check."""
