import math
import re

import pytest

import pacbound
from tests import oracle
from tests.conftest import assert_refused, cli

BOUNDED = {"risk": 1.4, "kl": 30, "samples": 10_000, "range": (1, 6)}


def test_seegers_bound_is_on_the_scaled_loss():
    record = pacbound.log_loss(method="seeger", **BOUNDED)
    exact = 1 + 5 * oracle.kl_inverse(0.08, (30 + math.log(200 / 0.05)) / 10_000)
    oracle.assert_just_above(record.bound, exact)
    assert (record.method, record.psi) == ("seeger", None)


def test_draws_and_priors_are_paid_for_by_both_methods():
    paying = {"mc_samples": 500, "priors": 8, **BOUNDED}
    share = oracle.kl_inverse(0.08, math.log(100) / 500)
    nats = 30 + math.log(8 / 0.04)
    seeger = pacbound.log_loss(method="seeger", **paying)
    oracle.assert_just_above(seeger.corrected_risk, 1 + 5 * share)
    exact = 1 + 5 * oracle.kl_inverse(share, (nats + math.log(200)) / 10_000)
    oracle.assert_just_above(seeger.bound, exact)
    alquier = pacbound.log_loss(tempering=0.1, **paying)
    oracle.assert_just_above(alquier.bound, 1 + 5 * share + nats / 1000 + 0.1 * 25 / 8)
    assert alquier.other_methods["seeger"] == seeger.bound


def test_the_explanation_works_out_to_the_bound():
    record = pacbound.log_loss(method="seeger", mc_samples=500, explain=True, **BOUNDED)
    names = {"ln": math.log, "klinv": oracle.kl_inverse}
    assert eval(record.explanation["with_numbers"], names) == pytest.approx(record.bound, 1e-5)


@pytest.mark.parametrize(
    ("flags", "mention"),
    [
        ("--sub-gaussian 1 --method seeger", "--range"),
        ("--psi 1 --mc-samples 100", "--range"),
        ("--range 0 5 --method seeger --tempering 0.1", "--tempering"),
        ("--range 0 5 --mc-delta 0.01", "--mc-samples"),
    ],
)
def test_refusals(flags, mention):
    assert_refused(cli(f"log-loss --risk 0.4 --kl 3 -n 100 {flags}"), mention)


def test_advice_names_seegers_bound_only_where_that_passes():
    passing, missing = (pacbound.log_loss(max_loss=limit, **BOUNDED) for limit in (1.6, 1.5))
    assert "--method seeger" in passing.advice
    assert "no result would pass by Alquier's bound" in passing.advice
    assert "seeger" not in missing.advice.lower()


@pytest.mark.parametrize("method", [{"method": "seeger"}, {"tempering": 0.02}], ids=str)
def test_the_loss_that_is_advised_is_the_most_that_passes(method):
    options = BOUNDED | method | {"max_loss": 1.45, "mc_samples": 2000}
    most = float(re.search(r"at most ([\d.]+) would", pacbound.log_loss(**options).advice)[1])
    verdicts = [pacbound.log_loss(**options | {"risk": r}).verdict for r in (most, most + 0.002)]
    assert verdicts == ["pass", "inconclusive"]


@pytest.mark.parametrize(
    ("command", "options"),
    [
        (pacbound.log_loss, {"method": "seeger", "max_loss": 1.6, **BOUNDED}),
        (pacbound.seeger, {"risk": 0.05, "kl": 100, "samples": 55_000, "max_risk": 0.1}),
    ],
    ids=["log-loss", "seeger"],
)
def test_advice_asks_for_draws_and_not_for_examples_where_draws_would_pass(command, options):
    missed = command(mc_samples=200, **options)
    draws = int(re.search(r"about ([\d,]+) draws", missed.advice)[1].replace(",", ""))
    assert missed.samples_needed is None
    verdicts = [command(mc_samples=count, **options).verdict for count in (draws, draws * 49 // 50)]
    assert verdicts == ["pass", "inconclusive"]


def test_a_check_takes_only_the_defaults_that_it_can_use(write):
    write(
        "gate.toml",
        "[defaults]\ncommand='log-loss'\nrisk=0.4\nkl=3\nsamples=9999\nmax-loss=2\n"
        "mc-samples=900\nmc-delta=0.001\ntempering=0.1\npriors=20\n"
        "[[check]]\nrange=[0,5]\nmethod='seeger'\n"
        "[[check]]\npsi=1\nwithout=['mc-samples']\n",
    )
    bounded, unbounded = (set(check.inputs) for check in pacbound.gate("gate.toml").checks)
    assert bounded - unbounded == {"range", "method", "mc_samples", "mc_delta"}
    assert unbounded - bounded == {"psi", "tempering"}
    assert "priors" in bounded & unbounded
