"""The one path from a table to examples: grading, watching, and aligning several models."""
