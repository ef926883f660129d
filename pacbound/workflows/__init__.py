"""From files to certificates."""
