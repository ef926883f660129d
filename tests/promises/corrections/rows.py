"""By what one example is taken to be."""

CORRECTIONS = []
