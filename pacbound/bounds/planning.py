"""Answers "how many examples?" by searching the forward bound."""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

from pacbound import progress
from pacbound.bounds.holdout import Losses, require_known_method, upper_bound
from pacbound.numerics.binomial import binomial_cdf, binomial_upper_within
from pacbound.numerics.kl import kl_upper
from pacbound.numerics.search import first_true, last_true

MAX_SAMPLES = 10**12
_MOST_TEETH, _CLOSEST = 10_000, 1 / 200


def fewest_samples(passes: Callable[[int], bool], least: int = 1) -> int | None:
    """The first n that passes, or None if that is past the limit on samples."""
    return first_true(passes, least, MAX_SAMPLES)


def sizes_around(samples: int) -> list[int]:
    """From a quarter of n to 32 times n, evenly on a log scale."""
    sizes = (round(samples * 2 ** (step / 4)) for step in range(-8, 21))
    return sorted({min(max(size, 1), MAX_SAMPLES) for size in sizes})


class _TestFields(NamedTuple):
    """A class of their own, since a NamedTuple cannot check its arguments but a subclass can."""

    method: str
    limit: float
    log_delta: float


class Test(_TestFields):
    """A gate on an error count, seen before the examples are drawn."""

    __slots__ = ()

    def __new__(cls, method: str, limit: float, log_delta: float) -> Self:
        require_known_method(method)
        return super().__new__(cls, method, limit, log_delta)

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
        method = "kl" if self.method in ("binomial", "gaffke") else self.method

        def enough(samples: int) -> bool:
            likely = kl_upper(true_risk, -math.log1p(-power) / samples)
            return upper_bound(method, Losses(samples, likely), self.log_delta) <= self.limit

        return fewest_samples(enough)


def window(test: Test, true_risk: float, power: float, enough: int) -> tuple[int, int]:
    """No n below the first reaches the power, and every n from the second on does.

    A test that tosses a coin at the first count that does not pass can use all of delta. It is the
    most powerful one (Neyman and Pearson), so its power rises with n. The binomial test's power is
    below that by at most the chance of one count.
    """
    delta = math.exp(test.log_delta)
    if test.method != "binomial" or delta < 1e-290 or not true_risk:
        return 1, enough

    def with_coin(samples: int) -> float:
        most = test.allowed_errors(samples, math.floor(samples * test.limit))
        level, next_level, chance, next_chance = (
            binomial_cdf(errors, samples, risk)
            for risk in (test.limit, true_risk)
            for errors in (most, most + 1)
        )
        return chance + (next_chance - chance) * (delta - level) / (next_level - level)

    def likeliest_count(samples: int) -> float:
        """One more example cannot make the likeliest count likelier."""
        mode = math.floor((samples + 1) * true_risk)
        return binomial_cdf(mode, samples, true_risk) - binomial_cdf(mode - 1, samples, true_risk)

    room = 1e-8 * min(power, 1 - power) + 1e-10  # For the rounding of these chances.
    low = first_true(lambda n: with_coin(n) >= power - room, 1, enough)
    high = first_true(lambda n: with_coin(n) - likeliest_count(n) >= power + room, low or 1, enough)
    return low or 1, high or enough


def is_slow(test: Test, true_risk: float, least: int, enough: int) -> bool:
    """Whether the search of this window would take well over a second.

    It takes a few steps for each tooth, unless the true risk is far enough from the limit to
    stride over them.
    """
    rarer = min(test.limit, 1 - test.limit)
    return (enough - least) * rarer > _MOST_TEETH and test.limit - true_risk < _CLOSEST * rarer


def samples_for_power(
    test: Test, true_risk: float, power: float, least: int, enough: int
) -> tuple[int, int]:
    """The first n that reaches the power, and the n from which every larger one does.

    The power saw-tooths, so no n from `least` to `enough` may be skipped. But one more example
    allows no error more or one, which bounds the power over a stretch of n from either end of it.
    """
    last_samples = last_errors = 0

    def allowed(samples: int) -> int:
        nonlocal last_samples, last_errors
        guess = last_errors + round((samples - last_samples) * test.limit)
        last_samples, last_errors = samples, test.allowed_errors(samples, guess)
        return last_errors

    def extreme_power(near: int, far: int) -> float:
        """The most that the power can be between the two if far > near, and the least if not."""
        if test.limit <= 0.5:
            return binomial_cdf(allowed(far), near, true_risk)
        # Where errors are the commoner outcome, fixing the right answers gives the closer bound.
        return binomial_cdf(far - near + allowed(near), far, true_risk)

    def walk(start: int, direction: int, reaches: bool) -> int:
        """The first n from `start` on at which "the power is reached" is not `reaches`."""
        near, stride = start, 0
        while 1 <= near <= enough:
            far = min(max(near + direction * stride, 1), enough)
            if (extreme_power(near, far) >= power) == reaches:
                near, stride = far + direction, stride + stride // 16 + 1
                progress.report("Searching", abs(near - start), None)
            elif stride:
                stride = stride * 2 // 3
            else:
                break
        return near

    return walk(least, +1, reaches=False), walk(enough, -1, reaches=True) + 1
