"""Opens the results of several models, which may have a file each or share one."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pacbound.rows.read_options import ReadOptions, Role
from pacbound.rows.result_files import ResultFiles
from pacbound.rows.sources import Source


class SeparateModels(NamedTuple):
    """Each model has results of its own."""

    options: ReadOptions
    sources: Mapping[str, Source]

    def open(self, options: ReadOptions) -> dict[str, ResultFiles]:
        return {name: source.open(options) for name, source in self.sources.items()}


class ModelsInRows(NamedTuple):
    """One column names each row's model. Without `names`, all of them are taken."""

    options: ReadOptions
    source: Source
    column: str
    names: Sequence[str]

    def open(self, options: ReadOptions) -> dict[str, ResultFiles]:
        from pacbound.rows.models import models_in_rows

        whole = self.source.open(options._replace(model_columns=[self.column]))
        return models_in_rows(whole, self.names)


class ModelsInColumns(NamedTuple):
    """Each model has a column, whose results are in this role."""

    options: ReadOptions
    source: Source
    role: Role
    names: Sequence[str]

    def open(self, options: ReadOptions) -> dict[str, ResultFiles]:
        from pacbound.rows.models import models_in_columns

        columns = {**options.columns, self.role: self.names[0]}
        whole = self.source.open(options._replace(columns=columns, model_columns=self.names))
        return models_in_columns(whole, self.role)


ModelSources = SeparateModels | ModelsInRows | ModelsInColumns
