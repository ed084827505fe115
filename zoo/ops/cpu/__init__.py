"""Numba kernels. An op imports its module here on first use, so other devices never load Numba."""
