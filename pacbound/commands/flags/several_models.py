"""What `compare` and `rank` share: a metric that can be paired, and models within one file."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pacbound.commands.flags.result_columns import Results
from pacbound.commands.flags.result_files import FileOptions, metric_name
from pacbound.errors import quoted
from pacbound.metrics.mean import Mean
from pacbound.options import option, parsers
from pacbound.options.option import IfDropped, flag, repeated

if TYPE_CHECKING:
    from pacbound.examples import Reading, Role
    from pacbound.rows.stream import Examples


def _names(value: object) -> tuple[str, ...]:
    """In a list, a name may hold a comma."""
    return tuple(name.strip() for name in parsers.several(parsers.text, ",")(value))


class SeveralModels(Results, FileOptions):
    heading = "What to compare"
    metric: option.Name = flag(
        metric_name,
        "NAME",
        "error (the default), accuracy, mean, recall, specificity, false-positive-rate, mae, "
        "pass@K or pass^K.",
        if_dropped=IfDropped.HARMLESS,
    )
    models: option.Names = repeated(
        _names,
        "A,B",
        "The models in one file: their names in --model-column, or else a column for each.",
        if_dropped=IfDropped.HARMLESS,
    )
    model_column: option.Name = flag(
        parsers.text, "COL", "Column that names each row's model.", if_dropped=IfDropped.HARMLESS
    )

    def paired_mean(self) -> Mean:
        if self.metric is None:
            return Mean()
        from pacbound.metrics.catalogue import named

        metric = named(self.metric, None, is_score=False)
        if not isinstance(metric, Mean) or not metric.can_pair:
            reason = "no bound is proved on its difference; bound each model with validate"
            raise self.refusal(SeveralModels.metric, reason)
        self.check_attempts(metric)
        return metric

    def has_columns_of_scores(self) -> bool:
        is_wide = bool(self.models) and self.model_column is None
        return is_wide and self.label is None and "unlabelled" not in self.inputs()

    def models_in(
        self, file: object, files: Sequence[str], reading: "Reading"
    ) -> "dict[str, Examples]":
        """The examples of each model, by its name."""
        from pacbound.rows.models import in_columns, in_rows

        if twice := [name for name in self.models if self.models.count(name) > 1]:
            raise self.refusal(SeveralModels.models, f"{quoted(twice[0])} is named twice; drop one")
        if self.model_column is not None:
            from pacbound.rows.filters import column_of

            if any(column_of(one).casefold() == self.model_column.casefold() for one in self.where):
                raise self.refusal(Results.where, "choose the models with --models instead")
            reading = reading._replace(model_columns=[self.model_column])
            return in_rows(self.examples(file, files, reading), self.models)
        reason = "--models names the columns of results; drop it, or add --model-column"
        self.forbid(Results.prediction, Results.score, Results.loss, reason=reason)
        role: Role = "score" if self.has_columns_of_scores() else "prediction"
        columns = {**reading.columns, role: self.models[0]}
        reading = reading._replace(columns=columns, model_columns=self.models)
        return in_columns(self.examples(file, files, reading), role)
