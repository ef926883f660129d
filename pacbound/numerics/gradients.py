"""Keeps tensors out of the bounds, which work on plain floats."""

from pacbound.errors import InputError


def plain_float(value: float) -> float:
    """Return the value as a Python float, so that no arithmetic is done in single precision.

    Raises:
        InputError: The value carries a gradient, which a bound would drop in silence.
    """
    if getattr(value, "requires_grad", False):
        raise InputError(
            "a value carries a gradient, which a bound would drop; give its .item(), and to "
            "train on the bound use pacbound.bounds.pac_bayes.seeger_gradient"
        )
    return float(value)
