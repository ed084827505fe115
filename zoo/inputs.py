"""The default input step. Datasets hold values as read, so scaling travels with the weights."""

from torch import Tensor


def scale_profiles(hrrp: Tensor) -> Tensor:
    """(B, C, L) or (B, L), real or complex -> (B, C, L) in [0, 1].

    A sample's channels share one minimum and maximum, which keeps the ratio between polarisations.
    """
    hrrp = hrrp.abs() if hrrp.is_complex() else hrrp
    hrrp = hrrp.unsqueeze(1) if hrrp.dim() == 2 else hrrp
    hrrp = hrrp - hrrp.amin((1, 2), keepdim=True)
    return divide(hrrp, hrrp.amax((1, 2), keepdim=True))


def scale_clouds(points: Tensor) -> Tensor:
    """(B, N, 3) -> the same, with the bounding box centred and its longest side 1."""
    low, high = points.amin(1, keepdim=True), points.amax(1, keepdim=True)
    return divide(points - (low + high) / 2, (high - low).amax(2, keepdim=True))


def peak_of(values: Tensor) -> Tensor:
    """The largest magnitude in each sample, with the dimensions kept."""
    return values.abs().amax(tuple(range(1, values.dim())), keepdim=True)


def divide(values: Tensor, span: Tensor) -> Tensor:
    # No epsilon: echoes in watts can be 1e-15. Only a flat sample needs another divisor.
    return values / (span + (span == 0))
