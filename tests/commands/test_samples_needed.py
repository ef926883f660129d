import math

import numpy as np
import pytest
from scipy.stats import binom

import pacbound


@pytest.mark.parametrize(
    ("limit", "true_risk", "power", "runs"),
    [
        (0.03, 0.02, 0.8, 1),
        (0.1, 0, 0.8, 1),
        (0.5, 0.45, 0.3, 4),
        (0.9, 0.85, 0.95, 1),
        (0.2, 0.1, 0.99, 9),
    ],
)
def test_power_against_a_scan_of_every_n(limit, true_risk, power, runs):
    plan = pacbound.samples_needed(max_risk=limit, true_risk=true_risk, power=power, runs=runs)
    sizes = np.arange(1, 4 * plan.samples)
    allowed = binom.ppf(0.05 / runs, sizes, limit) - 1
    chances = binom.cdf(allowed, sizes, true_risk)
    assert plan.first_samples == sizes[chances >= power][0]
    assert plan.samples == sizes[chances < power][-1] + 1
    assert plan.allowed_errors == allowed[plan.samples - 1]
    assert plan.power == pytest.approx(chances[plan.samples - 1])


@pytest.mark.parametrize(
    ("command", "options"),
    [
        (pacbound.validate, {"errors": 7}),
        (pacbound.validate, {"errors": 7, "runs": 20, "method": "kl"}),
        (pacbound.validate, {"risk": 0.02}),
        (pacbound.validate, {"risk": 0.02, "method": "hoeffding"}),
        (pacbound.finite, {"errors": 0, "parameters": 23_000_000}),
        (pacbound.seeger, {"risk": 0.02, "kl": 500}),
        (pacbound.mcallester, {"risk": 0.02, "kl": 500, "method": "mcallester"}),
    ],
)
def test_the_answer_passes_and_the_one_before_does_not(command, options):
    n = pacbound.samples_needed(max_risk=0.03, **options).samples
    verdicts = [command(samples=size, max_risk=0.03, **options).verdict for size in (n - 1, n)]
    assert verdicts == ["inconclusive", "pass"]


def test_mcallester_gap():
    n = pacbound.samples_needed(gap=0.05, kl=100).samples
    gaps = [math.sqrt((100 + math.log(40 * math.sqrt(size))) / (2 * size)) for size in (n - 1, n)]
    assert gaps[0] > 0.05 >= gaps[1]
