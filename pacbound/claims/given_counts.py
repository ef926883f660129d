"""Tells a calculator's call on counts from one that reads rows."""

from collections.abc import Collection


def has_counts(options: Collection[str]) -> bool:
    """Return whether these options give the examples as numbers, in place of rows.

    Every way to do so needs the number of examples, or else the true positives.
    """
    return "samples" in options or "tp" in options
