"""Options that several commands have in common.

A TypedDict lists its bases' keys first, and `--help` follows that order.
"""

from typing import Annotated, TypedDict

from pacbound import inputs
from pacbound.options.flags import Flag, Number, Path, switch

Samples = Annotated[Number, Flag(inputs.whole(1), "N", "Number of examples.", short="-n")]
Errors = Annotated[Number, Flag(inputs.whole(0), "K", "Examples that were wrong.", short="-k")]
Runs = Annotated[
    Number, Flag(inputs.whole(1), "H", "The test set is used for this many models in all.")
]
MaxLoss = Annotated[
    Number,
    Flag(inputs.number_or_percent, "LOSS", "Pass only if the mean loss is proved at most this."),
]
Seed = Annotated[Number, Flag(inputs.whole(0, 2**32 - 1), "SEED", "Random seed. Default 0.")]


class Observed(TypedDict, total=False):
    samples: Samples
    errors: Errors
    correct: Annotated[Number, Flag(inputs.whole(0), "K", "Examples that were right.")]
    accuracy: Annotated[Number, Flag(inputs.rate, "RATE", "Share that was right, taken as exact.")]
    risk: Annotated[Number, Flag(inputs.rate, "RATE", "Mean of any loss in [0, 1].")]


class Confidence(TypedDict, total=False):
    delta: Annotated[
        Number, Flag(inputs.delta, "RATE", "Total chance that the claim is wrong. Default 0.05.")
    ]
    confidence: Annotated[Number, Flag(inputs.confidence, "RATE", "1 - delta, such as 99%.")]


class Limit(TypedDict, total=False):
    max_risk: Annotated[
        Number, Flag(inputs.rate, "RATE", "The limit: the true risk must be proved at most this.")
    ]
    min_accuracy: Annotated[Number, Flag(inputs.rate, "RATE", "The limit, as an accuracy.")]


class Reuse(TypedDict, total=False):
    two_sided: Annotated[bool, switch("Make the upper and the lower bound hold together.")]
    runs: Runs
    adaptive: Annotated[
        bool, switch("The models of --runs react to earlier verdicts: show the verdict only.")
    ]


class ClassSize(TypedDict, total=False):
    hypotheses: Annotated[Number, Flag(inputs.size, "H", "Size of the class: 1000, 2^64, 10^400.")]
    log_hypotheses: Annotated[Number, Flag(inputs.nats, "NATS", "Natural logarithm of that size.")]
    parameters: Annotated[
        Number, Flag(inputs.whole(1, inputs.MAX_NATS), "P", "Number of stored parameters.")
    ]
    bits_per_parameter: Annotated[
        Number, Flag(inputs.positive, "BITS", "Bits in each parameter. Default 32.")
    ]


class Complexity(TypedDict, total=False):
    kl: Annotated[Number, Flag(inputs.nats, "NATS", "KL divergence of posterior from prior.")]
    kl_bits: Annotated[Number, Flag(inputs.nats, "BITS", "The same in bits.")]


class Picture(TypedDict, total=False):
    plot: Annotated[Path, Flag(inputs.path, "FILE", "Also draw a .png or .svg picture.")]
