"""Keeps a tensor that is being trained on out of the bounds, which work on plain floats."""

from pacbound.errors import InputError


def refuse_gradients(*values: object) -> None:
    """Raise InputError if a value carries a gradient, which a bound would drop in silence."""
    for value in values:
        if getattr(value, "requires_grad", False):
            raise InputError(
                "a value carries a gradient, which a bound would drop; give its .item(), and to "
                "train on the bound use pacbound.bounds.pac_bayes.seeger_gradient"
            )
