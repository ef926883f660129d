"""Options that several commands have in common, each group with what its values come to."""

import math
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal

from pacbound.bounds.holdout import Losses
from pacbound.messages import Message
from pacbound.numerics.rounding import EXACT
from pacbound.options import lists, option, parsers
from pacbound.options.call import Options
from pacbound.options.option import Count, IfDropped, Name, Names, Real, flag, limit, names
from pacbound.options.parsers import MAX_NATS, nats, number_or_percent, positive, rate, whole

#: `validate` also takes the results themselves.
Correct = option.Option[option.Number | Iterable[object], int | None]
Nats = option.Option[option.Number | parsers.HasDivergence, Decimal | None]
Notes = option.Option[str | Sequence[str] | Mapping[str, object] | None, tuple[str, ...]]
Seed = option.Option[option.Number, int]
Size = option.Option[option.Number, parsers.Size | None]

SAMPLES: Count = flag(
    whole(1), "N", "Number of examples.", short="-n", if_dropped=IfDropped.HARMLESS
)
ERRORS: Count = flag(
    whole(0), "K", "Examples that were wrong.", short="-k", if_dropped=IfDropped.HARMLESS
)
RUNS: Count = flag(
    whole(1), "H", "The test set is used for this many models in all.", if_dropped=IfDropped.NEVER
)
SEED: Seed = option.defaulted(
    whole(0, 2**32 - 1), "SEED", "Random seed.", 0, if_dropped=IfDropped.HARMLESS
)
IGNORE: Names = names("COL", "Leave this column out.", if_dropped=IfDropped.HARMLESS)
CLASS_COLUMN: Name = flag(
    parsers.text, "COL", "A table's column of classes.", if_dropped=IfDropped.HARMLESS
)
MAX_LOSS = limit(
    number_or_percent,
    "LOSS",
    "Pass only if the mean loss is proved at most this.",
    if_dropped=IfDropped.HARMLESS,
)
TIGHTEST = "Default: the tightest that is valid for the input."
ONLY_METHOD = "The only method of this command."


class Counts(Options):
    heading = "Counts"
    samples: Count = SAMPLES
    errors: Count = ERRORS
    correct: Correct = flag(
        whole(0), "K", "Examples that were right.", if_dropped=IfDropped.HARMLESS
    )
    accuracy: Real = flag(
        rate,
        "RATE",
        "Share that was right, taken as exact.",
        exact=True,
        if_dropped=IfDropped.HARMLESS,
    )
    risk: Real = flag(
        rate,
        "RATE",
        "The observed mean of any loss that lies between 0 and 1.",
        if_dropped=IfDropped.HARMLESS,
    )

    def losses(self, samples: int) -> tuple[Losses, Losses, list[str]]:
        """Return the losses for the upper bound, those for the lower, and any notice about them.

        Refuse a call without exactly one kind of count, or with more than `samples`.
        """
        given = self.exactly_one(Counts.errors, Counts.correct, Counts.accuracy, Counts.risk)
        if self.accuracy is not None:
            return _from_accuracy(self.accuracy, samples)
        if self.risk is not None:
            losses = Losses(samples, float(self.risk))
            return losses, losses, []
        count = self.errors or self.correct or 0
        if count > samples:
            reason = f"more than the {samples:,} examples; check it and "
            raise self.refusal(given, reason, Counts.samples)
        errors = count if self.correct is None else samples - count
        losses = Losses.of_errors(errors, samples)
        return losses, losses, []


class Confidence(Options):
    heading = "Confidence"
    delta: Real = flag(
        parsers.delta,
        "RATE",
        "Total chance that the claim is wrong. Default 0.05.",
        if_dropped=IfDropped.HARMLESS,
    )
    confidence: Real = flag(
        parsers.confidence,
        "RATE",
        "How sure the claim must be, such as 99%. It is 1 - delta.",
        exact=True,
        if_dropped=IfDropped.HARMLESS,
    )

    def total_delta(self) -> Decimal:
        """Return the chance that the claim is wrong. Refuse both --delta and --confidence."""
        self.at_most_one(Confidence.delta, Confidence.confidence)
        if self.confidence is not None:
            return EXACT.subtract(1, self.confidence)
        return self.delta or Decimal("0.05")


class RiskLimit(Options):
    max_risk: Real = limit(
        rate,
        "RATE",
        "Pass only if the true error, or other risk, is proved at most this.",
        if_dropped=IfDropped.HARMLESS,
    )
    min_accuracy: Real = limit(
        rate,
        "RATE",
        "Pass only if the true accuracy is proved at least this.",
        exact=True,
        if_dropped=IfDropped.HARMLESS,
    )

    def risk_limit(self) -> float | None:
        """Return the limit on a risk in [0, 1], if any. Refuse one that anything would pass."""
        given = self.at_most_one(RiskLimit.max_risk, RiskLimit.min_accuracy)
        risk = self.max_risk if self.min_accuracy is None else EXACT.subtract(1, self.min_accuracy)
        if given is None or risk is None:
            return None
        if float(risk) >= 1:
            example = "1% for one per cent" if self.max_risk else "an accuracy such as 99%"
            raise self.refusal(given, f"anything would pass this limit; write {example}")
        return float(risk)


class ClassSize(Options):
    heading = "The class of models"
    hypotheses: Size = flag(
        parsers.size,
        "H",
        "Number of models in the class: 1000, 2^64, 10^400.",
        if_dropped=IfDropped.HARMLESS,
    )
    log_hypotheses: Real = flag(
        nats, "NATS", "Natural logarithm of that number.", if_dropped=IfDropped.HARMLESS
    )
    parameters: Count = flag(
        whole(1, MAX_NATS), "P", "Number of stored parameters.", if_dropped=IfDropped.HARMLESS
    )
    bits_per_parameter: Real = flag(
        positive, "BITS", "Bits in each parameter. Default 32.", if_dropped=IfDropped.HARMLESS
    )

    def log_class_size(self) -> float:
        """Return ln |H|, which is 0 for a single model. Refuse sizes that conflict or are huge."""
        self.at_most_one(*CLASS_SIZES)
        if self.parameters is None:
            needs_parameters = Message("it describes ", ClassSize.parameters, "; add that")
            self.forbid(ClassSize.bits_per_parameter, reason=needs_parameters)
            return self.hypotheses.log if self.hypotheses else float(self.log_hypotheses or 0)
        log_size = float(self.parameters) * float(self.bits_per_parameter or 32) * math.log(2)
        if log_size > MAX_NATS:
            reason = "too large; the class's logarithm may be at most 1e15"
            raise self.refusal(ClassSize.parameters, reason)
        return log_size


CLASS_SIZES = (ClassSize.hypotheses, ClassSize.log_hypotheses, ClassSize.parameters)


class Complexity(Options):
    heading = "Complexity"
    kl: Nats = flag(
        parsers.nats_or_record,
        "NATS",
        "KL divergence of posterior from prior.",
        if_dropped=IfDropped.HARMLESS,
    )
    kl_bits: Real = flag(nats, "BITS", "The same in bits.", if_dropped=IfDropped.HARMLESS)

    def kl_nats(self) -> float:
        """Return the KL divergence in nats. Refuse a call without exactly one."""
        self.exactly_one(Complexity.kl, Complexity.kl_bits)
        return float(self.kl or 0) if self.kl_bits is None else float(self.kl_bits) * math.log(2)


class Reuse(Options):
    heading = "A test set that is used more than once"
    runs: Count = RUNS
    ledger: option.File = flag(
        parsers.path,
        "FILE",
        "Record each use of the test set here, and refuse more than --runs.",
        from_column=False,
        if_dropped=IfDropped.NEVER,
    )


class Noted(Options):
    heading = "Output"
    note: Notes = option.repeated(
        lists.notes,
        "KEY=VALUE",
        "Put a note in the record, such as a model's name or a commit.",
        if_dropped=IfDropped.HARMLESS,
    )

    def notes(self) -> dict[str, str]:
        pairs = (note.partition("=") for note in self.note)
        return {key.strip(): value for key, _, value in pairs}


class Picture(Options):
    heading = "Output"
    plot: option.File = option.output("plot", "Also draw a .png or .svg picture.")


def _from_accuracy(accuracy: Decimal, samples: int) -> tuple[Losses, Losses, list[str]]:
    """Return the most and the fewest errors that an accuracy allows, with a notice if need be."""
    correct = EXACT.multiply(accuracy, samples)
    most = samples - math.floor(correct)
    fewest = samples - math.ceil(correct)
    notices = []
    if EXACT.scaleb(samples, int(accuracy.as_tuple().exponent)) > 1:
        notices.append(
            f"The accuracy is taken as exact, which makes {most:,} wrong, but its last digit "
            "spans several counts. If it was rounded, give --errors."
        )
    elif most != fewest:
        notices.append(
            f"The accuracy lies between {fewest:,} and {most:,} errors, and the bound takes "
            f"{most:,}. Give --errors to be exact."
        )
    return Losses.of_errors(most, samples), Losses.of_errors(fewest, samples), notices
