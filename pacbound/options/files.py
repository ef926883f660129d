"""Options of the commands that read result files."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, TypedDict

from pacbound import inputs
from pacbound.options.calculators import TIGHTEST
from pacbound.options.flags import Flag, Number, Path, one_of, switch
from pacbound.options.shared import Confidence, Limit, MaxLoss, Observed, Picture, Reuse, Samples

#: A path, "-" for standard input, a mapping of columns, a data frame or a list of records.
Source = Path | Iterable[Any]
#: A column's name, or in place of a file the values themselves.
Column = str | Iterable[Any] | None


def _column(help: str) -> Flag:
    return Flag(inputs.name_or_data, "COL", help)


class Columns(TypedDict, total=False):
    label: Annotated[Column, _column("Column of true labels.")]
    prediction: Annotated[Column, _column("Column of predictions.")]
    score: Annotated[Column, _column("Column in which higher is better.")]
    loss: Annotated[Column, _column("Column in which lower is better.")]
    range: Annotated[
        Sequence[Number] | None,
        Flag(inputs.interval, "LO HI", "What a score or loss could be. Default 0 1."),
    ]
    threshold: Annotated[
        Number, Flag(inputs.number_or_percent, "T", "A prediction of T or more means 1.")
    ]
    ignore_case: Annotated[bool, switch("Compare labels without regard to letter case.")]
    where: Annotated[
        str | Sequence[str] | Mapping[str, Any] | None,
        Flag(inputs.conditions, "COL=VALUE", "Keep these rows only. Repeatable.", repeatable=True),
    ]
    by: Annotated[Column, _column("One bound for each value; a gate needs all to pass.")]
    no_simultaneous: Annotated[bool, switch("Give each slice's upper bound the whole delta.")]
    cluster: Annotated[Column, _column("Rows that share a value are one example, averaged.")]
    missing: Annotated[
        str | None,
        one_of("worst", "drop", "error", help="What a missing result counts as. Default worst."),
    ]
    na: Annotated[
        str | Sequence[str] | None,
        Flag(
            inputs.several(inputs.text),
            "TEXT",
            "Means missing, in place of NA, NaN, null and #N/A. Repeatable.",
            repeatable=True,
        ),
    ]


class ValidateOptions(Observed, Limit, Confidence, Reuse, Columns, Picture, total=False):
    label_file: Annotated[Source, Flag(inputs.path_or_data, "FILE", "Labels, as a .npy array.")]
    prediction_file: Annotated[
        Source, Flag(inputs.path_or_data, "FILE", "Predictions or class scores, as a .npy array.")
    ]
    min_score: Annotated[
        Number,
        Flag(inputs.number_or_percent, "SCORE", "Pass only if the mean is proved at least this."),
    ]
    max_loss: MaxLoss
    method: Annotated[str | None, one_of("binomial", "kl", "hoeffding", "gaffke", help=TIGHTEST)]


class Disagreements(TypedDict, total=False):
    samples: Samples
    worse: Annotated[Number, Flag(inputs.whole(0), "B", "Only the new model gets these wrong.")]
    better: Annotated[Number, Flag(inputs.whole(0), "C", "Only the new model gets these right.")]
    margin: Annotated[
        Number,
        Flag(inputs.number_or_percent, "M", "Pass only if the new one is proved at most M worse."),
    ]


class CompareOptions(Disagreements, Confidence, Reuse, Columns, Picture, total=False):
    id: Annotated[str | None, Flag(inputs.text, "COL", "Pair rows by this column.")]
    method: Annotated[str | None, one_of("gaffke", "kl", "hoeffding", help="Default gaffke.")]


class GateOptions(Picture, total=False):
    junit_file: Annotated[Path, Flag(inputs.path, "FILE", "Write a JUnit XML report.")]
    markdown_file: Annotated[Path, Flag(inputs.path, "FILE", "Append a Markdown report.")]
    json_file: Annotated[Path, Flag(inputs.path, "FILE", "Write a JSON report.")]


class GateSettings(Confidence, total=False):
    """The keys at the top of a gate's configuration, besides its checks."""

    simultaneous: Annotated[bool, switch("Share delta between the checks.")]


class BatchOptions(Picture, total=False):
    keep: Annotated[
        str | Sequence[str] | None,
        Flag(
            inputs.several(inputs.text),
            "COL",
            "Carry this column through, though it is named like a flag. Repeatable.",
            repeatable=True,
        ),
    ]
    simultaneous: Annotated[bool, switch("Share delta, so that all rows hold together.")]
