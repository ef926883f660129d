"""The work of `batch`."""
