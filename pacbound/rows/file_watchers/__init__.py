"""Watchers of one file, which also see cells that play no part in its examples."""
