"""What a gate says would pass, does."""

import random

import pytest

import pacbound


def test_the_examples_needed_include_the_priors():
    options = {"risk": 0.02, "prior_samples": 50_000, "kl": 100, "max_risk": 0.03}
    needed = pacbound.seeger(samples=60_000, **options).samples_needed
    assert pacbound.seeger(samples=needed, **options).verdict == "pass"


@pytest.mark.parametrize(
    ("command", "options", "obstacle"),
    [
        (pacbound.seeger, {"mc_samples": 1000, "max_risk": 0.03}, "--mc-samples"),
        (pacbound.catoni, {"lambda_": 1000, "max_risk": 0.05}, "--lambda"),
        (pacbound.log_loss, {"range": (0, 7), "max_loss": 1}, "--tempering"),
    ],
)
def test_an_obstacle_other_than_n_is_named(command, options, obstacle):
    assert obstacle in command(risk=0.02, samples=60_000, kl=100, **options).advice


def test_log_loss():
    options = {"risk": 0.3, "kl": 5, "range": (0, 7), "max_loss": 1, "tempering": 0.001}
    missed = pacbound.log_loss(samples=1000, **options)
    assert "no result would pass" in missed.advice
    assert pacbound.log_loss(samples=missed.samples_needed, **options).verdict == "pass"
    assert missed.other_methods["seeger"] < missed.other_methods["mcallester"] < 1


@pytest.mark.parametrize("seed", range(10))
def test_a_comparison_without_disagreements(seed):
    margin = 10 ** random.Random(seed).uniform(-7, -1)
    needed = pacbound.compare(worse=0, better=0, samples=20, margin=margin).samples_needed
    sizes = (round(0.9 * needed), needed)
    verdicts = [
        pacbound.compare(worse=0, better=0, samples=n, margin=margin).verdict for n in sizes
    ]
    assert verdicts == ["inconclusive", "pass"]


@pytest.mark.parametrize(
    "options", [{"margin": 1e-200}, {"margin": 0.01, "runs": 1e8, "adaptive": True}]
)
def test_a_hopeless_comparison_is_inconclusive(options):
    assert pacbound.compare(worse=0, better=0, samples=10**9, **options).verdict == "inconclusive"
