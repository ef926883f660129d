"""Formats that hold rows and columns: delimited text, JSON, workbooks, Parquet, memory."""
