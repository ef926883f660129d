"""Refuses the files of Delta Lake and Iceberg tables, of which only a log tells what is current."""

import glob
import os
from collections.abc import Iterable

from pacbound.errors import FileError
from pacbound.saving import path_and_parents


def refuse_lake_files(files: Iterable[str]) -> None:
    """Refuse files that lie at any depth of such a table's folder."""
    folders = {os.path.realpath(folder) for folder in set(map(os.path.dirname, files))}
    around = {above for folder in folders for above in path_and_parents(folder)}
    for folder in sorted(around):
        if os.path.isdir(os.path.join(folder, "_delta_log")):
            raise _refusal(folder, "a Delta Lake", "deltalake")
        if glob.glob("*.metadata.json*", root_dir=os.path.join(folder, "metadata")):
            raise _refusal(folder, "an Iceberg", "pyiceberg")


def _refusal(folder: str, kind: str, library: str) -> FileError:
    problem = f"is {kind} table, whose files may hold rows that were since replaced or deleted"
    fix = f"read it with Spark or {library}, and save its rows as one Parquet file elsewhere"
    return FileError(
        f"{folder} {problem}: {fix}", without_data=f"a folder of results {problem}: {fix}"
    )
