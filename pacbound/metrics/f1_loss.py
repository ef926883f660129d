"""F1 as a loss, whether rows or documents are the examples."""


def f1_loss(share: float) -> float:
    """Return one less F1, if this share of the true or predicted positives are mistakes.

    With a share e, F1 is 2(1 - e)/(2 - e).
    """
    return share / (2 - share)
