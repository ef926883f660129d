"""Options of the commands that work on weights, ensembles and training data."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Annotated, Any, TypedDict

from pacbound import inputs
from pacbound.options.files import Source
from pacbound.options.flags import Flag, Number, Path, one_of, switch
from pacbound.options.shared import Confidence, Limit, MaxLoss, Picture, Seed

#: A path, a number for every weight, an array, or a mapping of names to arrays.
Weights = Number | Path | Iterable[Any]
Ignore = Annotated[
    str | Sequence[str] | None,
    Flag(inputs.several(inputs.text), "COL", "Leave this column out. Repeatable.", repeatable=True),
]
Label = Annotated[str | None, Flag(inputs.text, "COL", "A table's column of classes.")]

_scale = inputs.real(Decimal("1e-15"), Decimal("1e15"))


def _weights(help: str) -> Flag:
    return Flag(inputs.number_path_or_data, "FILE|NUMBER", help)


class KlOptions(TypedDict, total=False):
    posterior_mean: Annotated[Weights, _weights("The trained weights.")]
    posterior_std: Annotated[Weights, _weights("Their standard deviations.")]
    prior_mean: Annotated[Weights, _weights("The prior's centre, such as the initial weights.")]
    prior_std: Annotated[Weights, _weights("Its standard deviations.")]
    order: Annotated[
        Number, Flag(inputs.real(1, 10**9), "A", "Above 1, the Renyi divergence. Default 1: KL.")
    ]


class EnsembleOptions(Limit, Confidence, Picture, total=False):
    method: Annotated[
        str | None,
        one_of("gibbs", "best", "vote", "bayes", "second-order", help="What to bound. Required."),
    ]
    min_probability: Annotated[
        Number, Flag(inputs.rate, "P", "Probabilities are clipped below at this. Default 0.001.")
    ]
    max_loss: MaxLoss
    ignore: Ignore


class RegressionOptions(Picture, total=False):
    target: Annotated[str | None, Flag(inputs.text, "COL", "The column to predict. Required.")]
    method: Annotated[str | None, one_of("bayes", "second-order", help="Default bayes.")]
    noise_std: Annotated[Number, Flag(_scale, "S", "The noise that the model assumes. Default 1.")]
    prior_std: Annotated[Number, Flag(_scale, "S", "The prior's scale. Default 1.")]
    test: Annotated[Source, Flag(inputs.path_or_data, "FILE", "Held-out rows to score the fit on.")]
    ignore: Ignore
    seed: Seed


class Training(TypedDict, total=False):
    out: Annotated[Path, Flag(inputs.path, "DIR", "Where to save the model. Required.")]
    label: Label
    method: Annotated[str | None, one_of("gaussian", "compression", help="Default gaussian.")]
    hidden: Annotated[
        int | str | Sequence[int] | None,
        Flag(inputs.several(inputs.whole(1, 10**5), ","), "WIDTH,...", "Widths of hidden layers."),
    ]
    positive: Annotated[
        int | str | Sequence[int | str] | None,
        Flag(inputs.several(inputs.text, ","), "LABEL,...", "These labels are 1, all others 0."),
    ]
    train_size: Annotated[Number, Flag(inputs.whole(2), "N", "Use the first N rows only.")]
    prior_fraction: Annotated[
        Number, Flag(inputs.rate, "F", "Learn the prior on this share, and certify on the rest.")
    ]
    random_labels: Annotated[bool, switch("Replace the labels with random ones.")]
    epochs: Annotated[Number, Flag(inputs.whole(1, 10**6), "E", "Default: set by the data's size.")]
    seed: Seed
    ignore: Ignore
    overwrite: Annotated[bool, switch("Replace a model that is already in --out.")]


class TrainOptions(Training, Limit, Confidence, Picture, total=False):
    pass


class PredictOptions(TypedDict, total=False):
    label: Label
    seed: Seed
