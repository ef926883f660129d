"""By how answers are worded."""

CORRECTIONS = []
