"""Each command's options, declared once for the library, the CLI, gate files and batch tables."""
