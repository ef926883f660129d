"""By how logs and other formats are read."""

CORRECTIONS = []
