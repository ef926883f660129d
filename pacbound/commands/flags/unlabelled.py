"""`compare --unlabelled`: what two models' predictions prove without any labels."""

import hashlib
import json
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from pacbound.bounds.budget import Budget
from pacbound.claims.claim import ALL_ERRORS, Claim
from pacbound.commands.base.check import Check
from pacbound.commands.flags.result_files import FileOptions
from pacbound.errors import FileError, InputError
from pacbound.numerics.rounding import EXACT, show_up
from pacbound.options.groups import Confidence
from pacbound.options.option import Data, IfDropped, Real, Switch, flag, limit, switch
from pacbound.options.parsers import rate, record_or_path
from pacbound.results.certificate import Certificate, FileRead, read_whole

_USUAL_REMAINDER = Decimal("0.01")
# With any of these, a certificate is about something other than the error over all examples.
_NOT_PLAIN = (
    "where",
    "by",
    "cluster",
    "macro",
    "gap",
    "population",
    "judge",
    "random_labels",
    "range",
)


class Baseline(NamedTuple):
    bound: float
    delta: Decimal
    source: FileRead


class Unlabelled(Check, FileOptions):
    heading = "Without labels"
    unlabelled: Switch = switch(
        "Bound the rise in error by how often the predictions differ.",
        if_dropped=IfDropped.HARMLESS,
    )
    baseline_certificate: Data = flag(
        record_or_path,
        "FILE",
        "The baseline's --json. The bound is then on the new model's error.",
        if_dropped=IfDropped.HARMLESS,
    )
    max_risk: Real = limit(
        rate, "RATE", "The limit on that error.", from_column=False, if_dropped=IfDropped.HARMLESS
    )

    @cached_property
    def certified(self) -> Baseline | None:
        return None if self.baseline_certificate is None else _baseline(self.baseline_certificate)

    def has_fixed_claim(self) -> bool:
        """Either model may have been chosen on the data behind a baseline's certificate."""
        return super().has_fixed_claim() and self.baseline_certificate is None

    def total_delta(self) -> Decimal:
        if self.certified and not self.has(*Confidence.flags.values()):
            return min(EXACT.add(self.certified.delta, _USUAL_REMAINDER), Decimal("0.5"))
        return super().total_delta()

    def budget(self) -> Budget:
        """The two bounds hold together, so their deltas add."""
        if not self.certified:
            return super().budget()
        total, spent = self.total_delta(), self.certified.delta
        if (left := float(EXACT.subtract(total, spent))) < 1e-300:
            raise InputError(
                f"delta is {total}, but the baseline's certificate already takes {spent}; give a "
                "larger --delta, or certify the baseline at a smaller one"
            )
        shares = {"bound": left, "baseline_certificate": float(spent)}
        return Budget.of(left)._replace(delta=float(total), spent=shares)

    def own_error_claim(self, of_rise: Claim) -> Claim:
        """The claim on the rise in error, as one on the new model's error itself."""
        assert self.certified
        if self.max_risk is not None and self.max_risk >= 1:
            raise self.refusal(
                Unlabelled.max_risk, "anything would pass; write 1% for one per cent"
            )
        figure = show_up(self.certified.bound, percent=True)
        holds = (
            f"The baseline's certificate of an error of at most {figure} holds, and is for this "
            "very baseline, a 0/1 loss and the same population."
        )
        return self.new_claim(
            of_rise.budget,
            None if self.max_risk is None else float(self.max_risk),
            "the new model's true error",
            "true error of the new model: the baseline's bound plus that on their disagreement",
            [*of_rise.assumptions, holds],
        )


def _baseline(given: object) -> Baseline:
    from pacbound.readers.records import certificate_of, read_stored

    name = given if isinstance(given, str) else "the baseline's certificate"
    try:
        stored = (
            read_stored(given)
            if isinstance(given, str)
            else json.loads(json.dumps(given, default=str))
        )
        record = certificate_of(stored) if "bound" in stored else None
        if record is None or not _is_plain_error(record):
            raise FileError(
                "it must bound one model's plain 0/1 error over all examples; give the --json of "
                "such a call"
            )
    except FileError as error:
        message = str(error) if name in str(error) else f"{name}: {error}"
        raise FileError(message, without_data=message) from None
    assert record.bound is not None
    digest = hashlib.sha256(json.dumps(stored, sort_keys=True).encode()).hexdigest()
    source = read_whole(name, "certificate", digest, rows=0)
    return Baseline(record.bound, Decimal(repr(record.delta)), source)


def _is_plain_error(record: Certificate) -> bool:
    inputs = record.inputs
    if record.bound is None or not (0 <= record.bound <= 1 and 0 < record.delta < 0.5):
        return False
    if inputs.keys() & set(_NOT_PLAIN) or inputs.get("missing") == "drop":
        return False
    if record.command in ("validate", "finite", "compression"):
        return record.errors is not None and record.metric in (None, "error", "accuracy", "mean")
    if record.command == "ensemble":
        return (
            record.errors is not None or record.method == "vote" or ALL_ERRORS in record.assumptions
        )
    if record.command == "compare":
        return "baseline_certificate" in inputs
    return record.unit == "rate" and record.command != "threshold"
