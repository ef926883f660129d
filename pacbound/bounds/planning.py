"""Answers "how many examples?" by searching the forward bound."""

import math
from collections.abc import Callable
from typing import NamedTuple

from pacbound import progress
from pacbound.bounds.holdout import Losses, upper_bound
from pacbound.inputs import MAX_SAMPLES
from pacbound.numerics.binomial import binomial_cdf, binomial_upper_within
from pacbound.numerics.kl import kl_upper
from pacbound.numerics.search import first_true, last_true


def fewest_samples(passes: Callable[[int], bool], least: int = 1) -> int | None:
    """The first n that passes, or None if that is past the limit on samples."""
    return first_true(passes, least, MAX_SAMPLES)


class Test(NamedTuple):
    """A gate on an error count, seen before the examples are drawn."""

    method: str
    limit: float
    log_delta: float

    def passes(self, errors: int, samples: int) -> bool:
        if self.method == "binomial":
            return binomial_upper_within(errors, samples, self.log_delta, self.limit)
        losses = Losses.of_errors(errors, samples)
        return upper_bound(self.method, losses, self.log_delta) <= self.limit

    def allowed_errors(self, samples: int, guess: int = 0) -> int:
        """The most errors that pass, or -1."""
        return last_true(lambda errors: self.passes(errors, samples), samples, guess)

    def power(self, samples: int, true_risk: float) -> float:
        """The chance of passing."""
        return binomial_cdf(self.allowed_errors(samples), samples, true_risk)

    def surely_enough(self, true_risk: float, power: float) -> int | None:
        """An n from which on the power is reached, by Chernoff's bound on the chance of a miss."""
        method = "kl" if self.method == "binomial" else self.method

        def enough(samples: int) -> bool:
            likely = kl_upper(true_risk, -math.log1p(-power) / samples)
            return upper_bound(method, Losses(samples, likely), self.log_delta) <= self.limit

        return fewest_samples(enough)


def samples_for_power(test: Test, true_risk: float, power: float, enough: int) -> tuple[int, int]:
    """The first n that reaches the power, and the n from which every larger one does.

    The power saw-tooths, so no n up to `enough` may be skipped. But one more example allows no
    error more or one, which bounds the power over a whole stretch of n from either end of it.
    """
    limit = test.limit

    def walk(start: int, direction: int, reaches: bool) -> int:
        """The first n from `start` on at which "the power is reached" is not `reaches`."""
        samples, errors, stride = start, 0, 0
        while 1 <= samples <= enough:
            errors = test.allowed_errors(samples, errors)
            while True:
                far = min(max(samples + direction * stride, 1), enough)
                # Going up, the power is at most that with the far end's allowance at this end's n;
                # going down it is at least that. Where errors are the commoner outcome, holding
                # the number of right answers fixed gives the closer bound.
                far_errors = test.allowed_errors(far, errors + round((far - samples) * limit))
                if limit <= 0.5:
                    extreme = binomial_cdf(far_errors, samples, true_risk)
                else:
                    extreme = binomial_cdf(far - samples + errors, far, true_risk)
                if (extreme >= power) == reaches:
                    break
                if stride == 0:
                    return samples
                stride //= 2
            progress.report("Searching", abs(far - start), None)
            samples, errors, stride = far + direction, far_errors, stride + stride // 4 + 1
        return samples

    return walk(1, +1, reaches=False), walk(enough, -1, reaches=True) + 1
