"""A file for each command: its options, its help, and a short `run` or `prove`."""
