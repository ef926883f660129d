"""Columns of pandas, polars and pyarrow. Each is known by what it can do, and is not imported."""
