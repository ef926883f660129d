"""Tails, inverses and searches that err on the safe side."""
