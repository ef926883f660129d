"""The flags that give the results of two models, each on its own examples, as counts."""

from pacbound.options.call import Options
from pacbound.options.groups import SAMPLES
from pacbound.options.option import Count, IfDropped, flag
from pacbound.options.parsers import whole


def _count(least: int, metavar: str, help: str, short: str | None = None) -> Count:
    return flag(
        whole(least), metavar, help, short=short, from_column=False, if_dropped=IfDropped.HARMLESS
    )


class TwoRates(Options):
    heading = "Counts from different examples, with --unpaired"
    errors: Count = _count(0, "K", "Of the new model's N examples, those that were wrong.", "-k")
    correct: Count = _count(0, "K", "Or those that were right.")
    baseline_samples: Count = _count(1, "N", "Number of the baseline's examples.")
    baseline_errors: Count = _count(0, "K", "Those of them that were wrong.")
    baseline_correct: Count = _count(0, "K", "Or those that were right.")

    def new_counts(self) -> tuple[int, int]:
        """Return the new model's errors and examples, or refuse counts that do not give them."""
        return self._counts(TwoRates.errors, TwoRates.correct, SAMPLES)

    def baseline_counts(self) -> tuple[int, int]:
        """Return the baseline's errors and examples, or refuse counts that do not give them."""
        return self._counts(
            TwoRates.baseline_errors, TwoRates.baseline_correct, TwoRates.baseline_samples
        )

    def _counts(self, errors: Count, correct: Count, size: Count) -> tuple[int, int]:
        given = errors if self.exactly_one(errors, correct) is errors else correct
        count = self.required(given)
        samples = self.required(size)
        if count > samples:
            raise self.refusal(given, f"more than the {samples:,} examples; check it and ", size)
        return (count if given is errors else samples - count), samples
