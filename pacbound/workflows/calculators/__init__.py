"""The commands that work on a few numbers: from options to a record."""
