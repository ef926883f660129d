"""Bounds on a ratio of means, against exact tails and against enumeration."""

import math
import subprocess
import sys
from collections import Counter

import mpmath
import numpy as np
import pytest
from mpmath import mpf

from pacbound.bounds.ratios import ratio_rise_upper, ratio_upper, share_upper
from pacbound.errors import InputError
from tests.bounds.enumeration import LOG_5_PERCENT, LOG_TINY, gaffke_p, samples
from tests.oracle import log_binomial_tail

DOCUMENTS = {(0, 12): 20, (1, 9): 5, (2.5, 3): 2, (0, 0): 4, (3, 30): 1, (4, 4): 0}


def assert_is_least_rejected(bound, documents, worst, delta):
    def p_value(ratio):
        with mpmath.workdps(60):
            values = [(x - mpf(ratio) * y, count) for (x, y), count in documents]
            return gaffke_p(values, worst[0] - mpf(ratio) * worst[1])

    assert p_value(bound) <= delta < p_value(bound * (1 - 1e-8))


@pytest.mark.parametrize("delta", [0.5, 0.05, 1e-9])
def test_each_is_just_above_the_exact_root(delta):
    log_delta = math.log(delta)
    documents = DOCUMENTS.items()
    assert_is_least_rejected(ratio_upper(DOCUMENTS, 5, log_delta), documents, (5, 0), delta)
    assert_is_least_rejected(share_upper(DOCUMENTS, 5, log_delta), documents, (5, 5), delta)
    pairs = {(1, 0, 9): 6, (2, 1, 9): 1, (0, 2, 7): 3, (1, 1, 20): 30}
    rises = [((new - old, size), count) for (new, old, size), count in pairs.items()]
    assert_is_least_rejected(ratio_rise_upper(pairs, 5, log_delta), rises, (5, 0), delta)


def test_many_distinct_weights():
    weights = np.random.default_rng(1).uniform(0, 8, 60).tolist()
    documents = Counter((weight * (place < 6), weight) for place, weight in enumerate(weights))
    bound = share_upper(documents, 8, LOG_5_PERCENT)
    assert_is_least_rejected(bound, documents.items(), (8, 8), 0.05)


@pytest.mark.parametrize("log_delta", [LOG_5_PERCENT, LOG_TINY])
@pytest.mark.parametrize("errors", [0, 30])
def test_documents_of_one_row_give_the_binomial_bound(errors, log_delta):
    size = 10**12
    bound = share_upper({(1, 1): errors, (0, 1): size - errors}, 1, log_delta)
    assert log_binomial_tail(errors, size, mpf(bound)) <= log_delta
    assert log_binomial_tail(errors, size, mpf(bound) * (1 - 1e-8)) > log_delta


@pytest.mark.parametrize(("size", "log_delta"), [(1, -50), (10**12, LOG_TINY)])
def test_a_ratio_without_errors_has_a_closed_form(size, log_delta):
    # The tail is (C / (C + r y))^n.
    exact = 20 / 7 * math.expm1(-log_delta / size)
    assert exact <= ratio_upper({(0, 7): size}, 20, log_delta) <= exact * (1 + 1e-8)


def test_a_tail_far_too_small_for_the_integral():
    assert ratio_rise_upper({(0, 1, 1): 10**12, (0.4, 1, 1): 10}, 1, LOG_TINY) == 0
    assert 1 - 2e-12 < share_upper({(1 - 2e-12, 1): 10**12, (0, 0): 1}, 1, LOG_5_PERCENT) <= 1


def test_where_nothing_is_proved():
    assert ratio_upper({}, 5, LOG_5_PERCENT) is None
    assert ratio_upper({(1, 0): 50, (0, 3): 0}, 5, LOG_5_PERCENT) is None
    assert ratio_upper({(0, 1): 1}, 5, LOG_TINY) is None
    assert ratio_rise_upper({(1, 1, 0): 50}, 5, LOG_5_PERCENT) is None
    assert share_upper({}, 5, LOG_5_PERCENT) == 1
    assert share_upper({(2, 2): 50}, 5, LOG_5_PERCENT) == 1


@pytest.mark.parametrize(
    ("bound", "chances"),
    [
        (ratio_upper, {(0, 5): 0.55, (1, 1): 0.2, (4, 0): 0.25}),
        (share_upper, {(0, 3): 0.55, (1, 1): 0.2, (4, 4): 0.25}),
        (ratio_rise_upper, {(0, 1, 5): 0.55, (1, 1, 1): 0.2, (4, 0, 0): 0.25}),
    ],
)
def test_exact_coverage_with_a_document_at_the_cap(bound, chances):
    def mean(place):
        return sum(document[place] * chance for document, chance in chances.items())

    truth = (mean(0) - (mean(1) if bound is ratio_rise_upper else 0)) / mean(-1)
    missed = 0
    for documents, chance in samples(chances, 5):
        upper = bound(documents, 4, math.log(0.3))
        missed += chance * (upper is not None and upper < truth)
    assert 0.05 < missed <= 0.3


@pytest.mark.parametrize(
    ("bound", "documents", "cap", "log_delta", "cause"),
    [
        (ratio_upper, {(6, 9): 1}, 5, -3, "to the cap"),
        (ratio_upper, {(math.nan, 9): 1}, 5, -3, "numerator"),
        (ratio_upper, {(1, -1): 1}, 5, -3, "denominator"),
        (ratio_upper, {(1, 1): -1}, 5, -3, "count"),
        (ratio_upper, {(1, 1): 0.5}, 5, -3, "count"),
        (ratio_upper, {(0, 1): 1}, 0, -3, "cap"),
        (ratio_upper, {(1, 1): 1}, 5, 0.05, "ln delta"),
        (share_upper, {(2, 1): 1}, 5, -3, "use ratio_upper"),
        (ratio_rise_upper, {(1, 6, 9): 1}, 5, -3, "to the cap"),
    ],
)
def test_refusals(bound, documents, cap, log_delta, cause):
    with pytest.raises(InputError, match=cause):
        bound(documents, cap, log_delta)


def test_a_few_dozen_documents_need_no_numpy():
    code = (
        "import sys; from pacbound.bounds import paired_rates, ratios;"
        "ratios.ratio_upper({(size % 3, size): 2 for size in range(40)}, 5, -3);"
        "sys.exit('numpy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
