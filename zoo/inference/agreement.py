"""Whether another way to run a model computes the same function."""

from torch import Tensor

_TOLERANCE = 1e-3  # as a share of the largest logit, or of 1
_SHARE_OF_SPREAD = 0.05  # an untrained model's logits hardly move, and a constant must not pass for it
_ROUNDING = 1e-5


def check_agreement(found: Tensor, expected: Tensor, clouds: bool) -> None:
    """Raise unless the logits (samples, classes) agree.

    Rounding can swap two neighbours that are nearly tied, which moves an odd cloud a little further.
    """
    size, spread = expected.abs().max().clamp_min(1), (expected - expected[:1]).abs().max()
    allowed = (_SHARE_OF_SPREAD * spread).clamp(_ROUNDING * size, _TOLERANCE * size)
    errors = (found - expected).abs().amax(1).sort().values  # NaN sorts last, and fails
    strays = len(errors) // 4 * clouds
    if not (errors[-1 - strays] <= allowed and errors[-1] <= 20 * _TOLERANCE * size):
        raise ArithmeticError(f"its logits differ from the model's by up to {errors[-1] / size:.2g}")
