"""The hypergeometric bound against exact arithmetic."""

import math
import random
from fractions import Fraction

import mpmath as mp
import pytest

from pacbound.bounds.fixed_set import fixed_set_lower, fixed_set_upper
from pacbound.numerics.hypergeometric import most_wrong


def chance(k, n, wrong, size):
    ways = math.comb(wrong, k) * math.comb(size - wrong, n - k)
    return Fraction(ways, math.comb(size, n))


@pytest.mark.parametrize("delta", ["0.05", "0.5", "0.001"])
@pytest.mark.parametrize("size", [1, 7, 20, 38])
def test_every_small_case_by_enumeration(size, delta):
    """These have exact ties with delta, which count as plausible."""
    for n in range(1, size + 1):
        tails = [Fraction(0)] * (size + 1)
        for k in range(n + 1):
            tails = [tail + chance(k, n, wrong, size) for wrong, tail in enumerate(tails)]
            exact = max(wrong for wrong, tail in enumerate(tails) if tail >= Fraction(delta))
            assert most_wrong(k, n, size, math.log(float(delta))) == exact


def test_both_sides_keep_their_confidence():
    size, n, log_delta = 60, 25, math.log(0.05)
    sides = [
        [Fraction(repr(side(k, n, size, log_delta))) for k in range(n + 1)]
        for side in (fixed_set_upper, fixed_set_lower)
    ]
    for wrong in range(size + 1):
        truth, chances = Fraction(wrong, size), [chance(k, n, wrong, size) for k in range(n + 1)]
        assert sum(p for p, upper in zip(chances, sides[0], strict=True) if upper < truth) <= 0.05
        assert sum(p for p, lower in zip(chances, sides[1], strict=True) if lower > truth) <= 0.05


def log_tail(k, n, wrong, size):
    """The last term to 60 digits, and the ratios of the others to it in 200-bit integers."""
    a, b, c, d = k, size - wrong - n + k, wrong - k, n - k
    if b < 0:
        return -mp.inf
    total = term = 1 << 200
    for j in range(min(a, b)):
        term = term * ((a - j) * (b - j)) // ((c + j + 1) * (d + j + 1))
        total += term
        if term < 1 << 130:
            break
    above = sum(mp.loggamma(x + 1) for x in (wrong, size - wrong, n, size - n))
    below = sum(mp.loggamma(x + 1) for x in (size, a, b, c, d))
    return above - below + mp.log(mp.mpf(total) / 2**200)


def large_cases():
    draw = random.Random(3)
    yield 10**10, 10**11, 10**12, math.log(0.05)
    yield 3 * 10**6, 10**7, 10**8, math.log(0.5)  # Just wide enough to be integrated.
    yield 3 * 10**6, 10**7, 10**8, -60
    for _ in range(60):
        size = draw.choice([10**12, int(10 ** draw.uniform(2, 12))])
        n = max(draw.choice([int(size ** draw.random()), size - int(size ** draw.random())]), 1)
        k = draw.choice([0, min(3, n), n - 1, int(n ** (0.7 * draw.random()))])
        yield k, n, size, draw.choice([math.log(0.05), -20, -690])


@pytest.mark.parametrize(("k", "n", "size", "log_delta"), list(large_cases()))
def test_never_low_and_within_the_promise_up_to_a_trillion(k, n, size, log_delta):
    wrong = most_wrong(k, n, size, log_delta)
    with mp.workdps(60):
        assert wrong == size or log_tail(k, n, wrong + 1, size) < log_delta
        assert log_tail(k, n, max(wrong - wrong // 10**10, k), size) >= log_delta
    assert Fraction(repr(fixed_set_upper(k, n, size, log_delta))) >= Fraction(wrong, size)
