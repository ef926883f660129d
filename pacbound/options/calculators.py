"""Options of the commands that take numbers only."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated, TypedDict

from pacbound import inputs
from pacbound.options.flags import Flag, Number, Path, one_of, switch
from pacbound.options.shared import (
    ClassSize,
    Complexity,
    Confidence,
    Errors,
    Limit,
    MaxLoss,
    Observed,
    Picture,
    Reuse,
    Runs,
    Samples,
)

TIGHTEST = "Default: the tightest that is valid for the input."
ONLY = "The only method of this command."

above_one = inputs.real(Decimal("1.000000001"), inputs.MAX_NATS)


class FiniteOptions(Observed, ClassSize, Limit, Confidence, Reuse, Picture, total=False):
    method: Annotated[str | None, one_of("binomial", "kl", "hoeffding", help=TIGHTEST)]


class CompressionOptions(Observed, Limit, Confidence, Picture, total=False):
    bits: Annotated[
        Number, Flag(inputs.whole(1, inputs.MAX_NATS), "L", "Length of the model's code.")
    ]
    model_file: Annotated[Path, Flag(inputs.path, "FILE", "Take the length from this file.")]
    prefix_free: Annotated[bool, switch("No code is the start of another: the length is free.")]
    method: Annotated[str | None, one_of("binomial", "kl", help=TIGHTEST)]


class Adjustments(TypedDict, total=False):
    mc_samples: Annotated[
        Number, Flag(inputs.whole(1), "M", "The risk was estimated from M independent draws.")
    ]
    mc_delta: Annotated[
        Number, Flag(inputs.delta, "RATE", "Part of delta spent on that. Default a fifth.")
    ]
    priors: Annotated[Number, Flag(inputs.size, "J", "The prior is the best of J: 20, 2^40.")]
    prior_index: Annotated[
        Number, Flag(inputs.whole(1), "J", "The prior is the J-th of an endless list.")
    ]
    prior_samples: Annotated[
        Number,
        Flag(inputs.whole(0), "T", "T of the N examples made the prior; the risk is on the rest."),
    ]


class PacBayes(Observed, Complexity, Limit, Confidence, Adjustments, Picture, total=False):
    chromatic_number: Annotated[
        Number, Flag(inputs.real(1), "X", "Fractional chromatic number of dependent examples.")
    ]


class McAllesterOptions(PacBayes, total=False):
    method: Annotated[str | None, one_of("mcallester", help=ONLY)]


class SeegerOptions(PacBayes, total=False):
    constant: Annotated[
        str | None, one_of("maurer", "exact", help="2 sqrt(n), the default, or the smaller xi(n).")
    ]
    method: Annotated[str | None, one_of("seeger", help=ONLY)]


class CatoniOptions(PacBayes, total=False):
    lambda_: Annotated[Number, Flag(inputs.positive, "L", "A lambda fixed before the data.")]
    grid_ratio: Annotated[
        Number, Flag(above_one, "A", "Take the best lambda on a grid of ratio A.")
    ]
    method: Annotated[str | None, one_of("catoni", help=ONLY)]


class RenyiOptions(Observed, Limit, Confidence, Adjustments, Picture, total=False):
    divergence: Annotated[
        Number, Flag(inputs.nats, "NATS", "Renyi divergence of posterior from prior.")
    ]
    order: Annotated[Number, Flag(above_one, "A", "Its order, above 1. Default 2.")]
    method: Annotated[str | None, one_of("renyi", help=ONLY)]


class LogLossOptions(Complexity, Confidence, Picture, total=False):
    samples: Samples
    risk: Annotated[Number, Flag(inputs.real(), "NATS", "Mean loss of the Gibbs predictor.")]
    max_loss: MaxLoss
    tempering: Annotated[
        Number, Flag(inputs.positive, "C", "Fixed before the data. Default 1, as in Bayes' rule.")
    ]
    range: Annotated[
        Sequence[Number] | None, Flag(inputs.interval, "A B", "The loss lies in [A, B].")
    ]
    sub_gaussian: Annotated[
        Number, Flag(inputs.real(0), "S2", "The loss is sub-Gaussian with variance factor S2.")
    ]
    sub_gamma: Annotated[
        Sequence[Number] | None,
        Flag(inputs.pair(inputs.real(0)), "S2 SCALE", "The loss is sub-gamma."),
    ]
    psi: Annotated[Number, Flag(inputs.real(0), "PSI", "Your own bound on the moment term.")]
    method: Annotated[str | None, one_of("alquier", help=ONLY)]


class Question(Limit, total=False):
    gap: Annotated[Number, Flag(inputs.rate, "RATE", "When is the textbook gap at most this?")]
    errors: Errors
    risk: Annotated[Number, Flag(inputs.rate, "RATE", "The empirical risk that you expect.")]
    true_risk: Annotated[Number, Flag(inputs.rate, "RATE", "The true error that you expect.")]
    power: Annotated[
        Number, Flag(inputs.rate, "RATE", "Chance of passing at --true-risk. Default 80%.")
    ]


class SamplesNeededOptions(Question, Confidence, ClassSize, Complexity, Picture, total=False):
    runs: Runs
    method: Annotated[
        str | None, one_of("binomial", "kl", "hoeffding", "seeger", "mcallester", help=TIGHTEST)
    ]
