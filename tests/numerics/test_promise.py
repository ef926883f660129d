"""Never on the unsafe side of the exact value, and within 1e-10 of it, over the whole range."""

import math
import random

import mpmath
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mpmath import mpf

import pacbound
from pacbound.bounds.pac_bayes import xi
from pacbound.numerics.binomial import binomial_cdf
from pacbound.numerics.dirichlet import dirichlet_upper
from tests import oracle
from tests.oracle import TOLERANCE


def powers_of_ten(low, high):
    return st.floats(low, high).map(lambda exponent: float(f"{10**exponent:.6g}"))


SAMPLES = powers_of_ten(0, 12).map(int)
DELTAS = st.sampled_from([0.5, 0.05, 1e-300]) | powers_of_ten(-300, -0.31) | powers_of_ten(-6, -1)
NATS = st.just(0.0) | powers_of_ten(-6, 15) | powers_of_ten(0, 4)
RISKS = st.sampled_from([0.0, 1.0, 0.999999]) | powers_of_ten(-14, 0)


def exact(number):
    return mpf(repr(number))


@st.composite
def counts(draw):
    n = draw(SAMPLES)
    few = min(n, int(n ** draw(st.floats(0, 1))))
    return draw(st.sampled_from([0, few, n - few, int(n * draw(st.floats(0, 1)))])), n


@settings(max_examples=250)
@given(counts(), DELTAS, NATS)
def test_binomial_bounds(count, delta, log_size):
    k, n = count
    result = pacbound.finite(errors=k, samples=n, delta=delta, log_hypotheses=log_size)
    target = mpmath.log(exact(delta)) - exact(log_size)
    upper, lower = mpf(result.bound), mpf(result.lower_bound)
    if k == n:
        assert upper == 1
    else:
        assert oracle.log_binomial_tail(k, n, upper) <= target
        assert oracle.log_binomial_tail(k, n, upper / (1 + TOLERANCE)) > target
    if k == 0:
        assert lower == 0
    else:
        assert oracle.log_binomial_tail(n - k, n, 1 - lower, lower) <= target
        further = lower / (1 - TOLERANCE) + mpf("1e-322")
        assert further >= k / n or oracle.log_binomial_tail(n - k, n, 1 - further, further) > target


@settings(max_examples=300)
@given(RISKS, SAMPLES, DELTAS, NATS)
def test_kl_bounds(risk, n, delta, log_size):
    result = pacbound.finite(risk=risk, samples=n, delta=delta, log_hypotheses=log_size)
    budget, risk = (exact(log_size) - mpmath.log(exact(delta))) / n, exact(risk)
    upper, lower = mpf(result.bound), mpf(result.lower_bound)
    assert lower <= risk <= upper
    assert upper == 1 or oracle.kl(risk, upper) >= budget
    assert oracle.kl(risk, max(risk, upper / (1 + TOLERANCE))) < budget
    assert lower == 0 or oracle.kl(risk, lower) >= budget
    assert oracle.kl(risk, min(risk, lower / (1 - TOLERANCE) + mpf("1e-300"))) < budget


@given(RISKS, SAMPLES, DELTAS, NATS, powers_of_ten(-3, 14))
def test_closed_forms(risk, n, delta, kl, lambda_):
    options = {"risk": risk, "samples": n, "delta": delta}
    risk, delta, nats = exact(risk), exact(delta), exact(kl)
    for result, expected in [
        (
            pacbound.finite(**options, log_hypotheses=kl, method="hoeffding"),
            risk + mpmath.sqrt((nats + mpmath.log(2 / delta)) / (2 * n)),
        ),
        (
            pacbound.mcallester(**options, kl=kl),
            risk + mpmath.sqrt(oracle.complexity(nats, n, delta) / 2),
        ),
        (
            pacbound.catoni(**options, kl=kl, lambda_=lambda_),
            oracle.catoni(exact(lambda_), risk, nats - mpmath.log(delta), n),
        ),
    ]:
        oracle.assert_just_above(result.bound, min(1, expected))


@given(RISKS, SAMPLES, DELTAS, powers_of_ten(-3, 2), powers_of_ten(-4, 4))
def test_renyi(risk, n, delta, divergence, excess):
    order = f"{1 + excess:.10f}"
    s = mpf(order) / (mpf(order) - 1)
    moment = (4 * n) ** (-s / 2) if s <= 2 else s * mpmath.gamma(s / 2) * (2 * n) ** (-s / 2)
    expected = exact(risk) + (mpmath.exp(exact(divergence)) * moment / exact(delta)) ** (1 / s)
    result = pacbound.renyi(risk=risk, samples=n, delta=delta, divergence=divergence, order=order)
    oracle.assert_just_above(result.bound, min(1, expected))


@pytest.mark.parametrize(
    ("tail", "psi"),
    [
        ({"range": (-1, 3)}, mpf(1000) * mpf("0.01") * 16 / 8),
        ({"sub_gaussian": 2}, mpf(1000) * mpf("0.01")),
        ({"sub_gamma": (2, 5)}, mpf(1000) * mpf("0.01") / mpf("0.5")),
        ({"psi": 7}, 7),
    ],
)
@pytest.mark.parametrize("risk", ["-0.9", "2.5"])
def test_log_loss(tail, psi, risk):
    result = pacbound.log_loss(risk=risk, kl=200, samples=1000, tempering=0.1, **tail)
    oracle.assert_just_above(result.bound, mpf(risk) + (200 + mpmath.log(20) + psi) / 100)


def test_all_adjustments_combine():
    result = pacbound.seeger(
        errors=300,
        samples=12_000,
        prior_samples=2000,
        kl=40,
        mc_samples=50_000,
        priors=12,
        prior_index=7,
        chromatic_number=2.5,
    )
    risk = oracle.kl_inverse(mpf("0.03"), mpmath.log(100) / 50_000)
    delta = mpf("0.04") / 12 * 6 / (mpmath.pi * 7) ** 2
    oracle.assert_just_above(
        result.bound, oracle.kl_inverse(risk, oracle.complexity(40, 4000, delta))
    )
    assert (result.samples, result.empirical_risk) == (10_000, 0.03)
    assert result.delta_spent["bound"] == pytest.approx(float(delta))
    assert result.delta_spent["monte_carlo"] == pytest.approx(0.01)


@pytest.mark.parametrize("n", [1, 2, 100, 5000, 10**6, 10**6 + 1])
def test_exact_constant(n):
    # Ramanujan's Q function, through the incomplete gamma function.
    expected = mpmath.exp(n) * mpmath.gammainc(n + 1, n) / mpf(n) ** n
    oracle.assert_just_above(xi(n), expected)
    bound = pacbound.seeger(risk=0.1, kl=1, samples=n, constant="exact").bound
    oracle.assert_just_above(bound, oracle.kl_inverse("0.1", (1 + mpmath.log(20 * expected)) / n))


def test_best_lambda_is_where_catoni_meets_seeger():
    result = pacbound.catoni(risk=0.1, kl=10, samples=1000)
    cost = 1000 * oracle.complexity(10, 1000, "0.05")
    at = [oracle.catoni(result.lambda_ * step, mpf("0.1"), cost, 1000) for step in (0.99, 1, 1.01)]
    oracle.assert_just_above(result.bound, at[1])
    assert at[1] < min(at[0], at[2])
    assert pacbound.catoni(risk=0, kl=10, samples=1000).to_dict()["lambda"] is None


@pytest.mark.parametrize(("risk", "ratio"), [("0", "2"), ("0.2", "1.0001"), ("0.7", "1.5")])
def test_catoni_grid_finds_the_infimum(risk, ratio):
    result = pacbound.catoni(risk=risk, kl=50, samples=5000, grid_ratio=ratio)

    def bound(u):
        paid = mpf(ratio) * (50 + mpmath.log(20) + 2 * mpmath.log(2 + u / mpmath.log(ratio)))
        return oracle.catoni(mpmath.exp(u), mpf(risk), paid, 5000)

    start = min((mpf(step) / 20 for step in range(1, 260)), key=bound)
    best = mpmath.findroot(lambda u: mpmath.diff(bound, u), (start - 0.01, start + 0.01))
    oracle.assert_just_above(result.bound, bound(best))


@pytest.mark.parametrize("seed", range(40))
def test_dirichlet_quantile_against_residues(seed):
    rng = random.Random(seed)
    values = [rng.random() ** rng.choice([1, 8]) for _ in range(rng.choice([1, 2, 5, 45]))]
    weights = {value: rng.choice([1, 2, 20]) if len(values) < 9 else 1 for value in values}
    # One huge count, which is what makes a straight path of integration oscillate.
    weights |= {-0.5: int(10 ** rng.uniform(0, 12)), 1.0: rng.choice([1, 3])}
    delta = rng.choice([0.5, 0.05, 1e-6, 1e-200])
    y = dirichlet_upper(weights, math.log(delta))
    assert oracle.dirichlet_tail(weights, y) <= delta
    assert y - 1e-8 < -0.5 or oracle.dirichlet_tail(weights, y - 1e-8) > delta


@given(counts(), DELTAS)
def test_gaffke_on_two_values_is_the_binomial_bound(count, delta):
    k, n = min(count[0], count[1] - 1), count[1]
    binomial = pacbound.validate(errors=k, samples=n, delta=delta).bound
    gaffke = dirichlet_upper({0.0: n - k, 1.0: k + 1}, math.log(delta))
    assert binomial - 1e-13 <= gaffke <= binomial + 1e-8


@pytest.mark.parametrize("k", [-1, 0, 20, 410, 450, 490, 999, 1000])
def test_binomial_cdf_on_both_sides_of_the_mean(k):
    p = mpf("0.45")
    expected = sum(math.comb(1000, j) * p**j * (1 - p) ** (1000 - j) for j in range(k + 1))
    assert binomial_cdf(k, 1000, 0.45) == pytest.approx(float(expected), rel=1e-11, abs=0)
