import math

import numpy as np
import pytest
from scipy.stats import binom

import pacbound
from pacbound.bounds.paired import difference_upper, disagreements
from tests.conftest import assert_refused, cli


@pytest.mark.parametrize(
    ("limit", "true_risk", "power", "runs"),
    [
        (0.03, 0.02, 0.8, 1),
        (0.1, 0, 0.8, 1),
        (0.5, 0.45, 0.3, 4),
        (0.9, 0.85, 0.95, 1),
        (0.2, 0.1, 0.99, 9),
        (0.5, 0.49, 0.05, 1),
        (0.03, 0.028, 0.6, 1),
    ],
)
def test_power_against_a_scan_of_every_n(limit, true_risk, power, runs):
    plan = pacbound.samples_needed(max_risk=limit, true_risk=true_risk, power=power, runs=runs)
    sizes = np.arange(1, 4 * plan.samples + 2000)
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


def test_a_plan_near_the_limit_is_exact_and_one_too_near_is_refused_with_a_safe_size():
    plan = pacbound.samples_needed(max_risk=0.03, true_risk=0.0299)
    sizes = np.arange(plan.samples - 1, plan.samples + 300)
    chances = binom.cdf(binom.ppf(0.05, sizes, 0.03) - 1, sizes, 0.0299)
    assert chances[0] < 0.8 <= chances[1:].min()
    assert_refused(cli("samples-needed --max-risk 3% --true-risk 2.9999%"), "surely enough")


@pytest.mark.parametrize(
    ("margin", "disagreement", "difference"),
    [(0.02, 0.03, 0), (0.01, 0, 0), (0, 0.02, -0.02), (0.3, 1, 0), (-0.05, 0.3, -0.2)],
)
def test_a_comparisons_chance_is_within_three_points_of_a_simulation(
    margin, disagreement, difference
):
    plan = pacbound.samples_needed(margin=margin, disagreement=disagreement, difference=difference)
    chances = (disagreement + difference) / 2, (disagreement - difference) / 2, 1 - disagreement
    draws = np.random.default_rng(0).multinomial(plan.samples, chances, 5000)
    kinds, counts = np.unique(draws[:, :2], axis=0, return_counts=True)
    bounds = [
        difference_upper("gaffke", disagreements(*kind, plan.samples), math.log(0.05))
        for kind in kinds.tolist()
    ]
    assert plan.power == pytest.approx(counts @ (np.array(bounds) <= margin) / 5000, abs=0.03)
    assert plan.power >= 0.8
    assert "approximate" in plan.notices[0]
    if not disagreement:
        assert plan.samples == math.ceil(math.log(0.05) / math.log(0.99))


@pytest.mark.parametrize(
    ("flags", "mention"),
    [
        ("--margin 1%", "--disagreement"),
        ("--max-risk 1% --disagreement 3%", "--margin"),
        ("--margin 1 --disagreement 3%", "1%"),
        ("--margin 0 --disagreement 3%", "--difference"),
        ("--margin 1% --disagreement 3% --difference -4%", "cannot differ"),
        ("--margin 1% --disagreement 3% --true-risk 2%", "--true-risk"),
        ("--margin 1e-7 --disagreement 50%", "10^12"),
        ("--margin 1e-200 --disagreement 5%", "10^12"),
    ],
)
def test_bad_plans_of_a_comparison(flags, mention):
    assert_refused(cli(f"samples-needed {flags}"), mention)


def test_mcallester_gap():
    n = pacbound.samples_needed(gap=0.05, kl=100).samples
    gaps = [math.sqrt((100 + math.log(40 * math.sqrt(size))) / (2 * size)) for size in (n - 1, n)]
    assert gaps[0] > 0.05 >= gaps[1]


def test_a_limit_of_100_per_cent_points_to_the_gap():
    assert_refused(cli("samples-needed --max-risk 100% --parameters 10200"), "--gap 100%")
