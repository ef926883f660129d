"""The examples that stopping early takes, and the wrong passes from looking after every row."""

import random

import numpy as np
from scipy.stats import binom

import pacbound

LIMIT, PLANNED_FOR = 0.03, 0.02
RUNS = {0: 300, 0.01: 300, 0.02: 300, 0.025: 150, 0.05: 300, 0.1: 300}
LOOKS = (100, 1000, 10_000)


def examples():
    one_plan = _plan(PLANNED_FOR)
    yield (
        "True error",
        "Runs",
        "Median",
        "80th percentile",
        "Wrong verdicts",
        "Plan for that error",
        "Plan for 2%",
        "Its chance of passing",
    )
    for risk, runs in RUNS.items():
        records = [
            pacbound.validate(score=_scores(risk, seed), stop_early=True, max_risk=LIMIT)
            for seed in range(runs)
        ]
        sizes = np.quantile([one.samples for one in records], [0.5, 0.8], method="inverted_cdf")
        wrong = sum(one.verdict != ("pass" if risk < LIMIT else "fail") for one in records)
        yield (
            f"{100 * risk:g}%",
            *(f"{count:,}" for count in (runs, *sizes, wrong)),
            f"{_plan(risk).samples:,}" if risk < LIMIT else "",
            f"{one_plan.samples:,}",
            f"{binom.cdf(one_plan.allowed_errors, one_plan.samples, risk):.1%}",
        )


def wrong_passes():
    """For a model exactly at the limit, in runs that only a pass ends."""
    chances = [list(_chances_of_a_pass(sequential)) for sequential in (True, False)]
    yield "Looks", "`--sequential`", "Fixed-size bound, topped up"
    for looks in LOOKS:
        yield f"{looks:,}", *(f"{chance[looks - 1]:.1%}" for chance in chances)


def _plan(risk):
    return pacbound.samples_needed(max_risk=LIMIT, true_risk=risk, power=0.8)


def _scores(risk, seed):
    rng = random.Random(seed)
    while True:
        yield int(rng.random() >= risk)


def _chances_of_a_pass(sequential):
    """By each look. Exact: it carries the chance of each count of errors in the runs that go on."""
    going_on, passed, allowed = np.ones(1), 0.0, -1
    for n in range(1, LOOKS[-1] + 1):
        going_on = np.convolve(going_on, [1 - LIMIT, LIMIT])
        record = pacbound.validate(errors=allowed + 1, samples=n, sequential=sequential)
        allowed += record.bound <= LIMIT
        passed += going_on[: allowed + 1].sum()
        going_on[: allowed + 1] = 0
        yield passed
