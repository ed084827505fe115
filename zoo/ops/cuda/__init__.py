"""CUDA kernels. Each checks itself against the plain form on a device before it is used there."""
