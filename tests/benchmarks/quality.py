"""Error against the mpmath oracle, and the examples that a guarantee takes."""

import math
import random
import warnings

import mpmath
from scipy.stats import beta, binomtest
from statsmodels.stats.proportion import proportion_confint

import pacbound
from pacbound.numerics.search import first_true
from tests import oracle

PROGRAMS = {
    "pacbound": lambda k, n, delta: pacbound.validate(errors=k, samples=n, delta=delta).bound,
    "scipy `beta.isf`": lambda k, n, delta: beta.isf(delta, k + 1, n - k),
    "scipy `binomtest`": lambda k, n, delta: (
        binomtest(k, n, alternative="less").proportion_ci(1 - delta).high
    ),
    "statsmodels": lambda k, n, delta: proportion_confint(k, n, 2 * delta, "beta")[1],
}
CASES = 300


def exact_bound(k, n, delta, near):
    def excess(p):
        return oracle.log_binomial_tail(k, n, p) - mpmath.log(delta)

    near = mpmath.mpf(near)
    return mpmath.findroot(excess, (near * (1 - 1e-9), near), tol=1e-50, verify=False)


def accuracy():
    rng, errors = random.Random(0), {name: [] for name in PROGRAMS}
    while len(errors["pacbound"]) < CASES:
        n = int(10 ** rng.uniform(1, 12))
        case = int((n / 2) ** rng.random()), n, rng.choice([0.05, 0.01, 1e-6, 1e-30, 1e-300])
        if (ours := PROGRAMS["pacbound"](*case)) > 0.999:
            continue
        exact = exact_bound(*case, ours)
        for name, program in PROGRAMS.items():
            with warnings.catch_warnings(action="ignore"):
                errors[name].append(float(program(*case) / exact - 1))
    yield (
        "Program",
        "Too low",
        "Too low by over 1e-10",
        "No number",
        "Lowest error",
        "Highest error",
    )
    for name, found in errors.items():
        finite = [error for error in found if math.isfinite(error)]
        counts = sum(e < 0 for e in finite), sum(e < -1e-10 for e in finite), CASES - len(finite)
        yield name, *map(str, counts), f"{min(finite):.1e}", f"{max(finite):.1e}"


def tightness():
    def two_binomials(worse, better, n):
        """Each at half of delta, for models that are both wrong on 1% more."""
        new, old = (
            pacbound.validate(errors=k + n // 100, samples=n, delta=0.025) for k in (worse, better)
        )
        return new.bound - old.lower_bound

    def paired(worse, better, n):
        return pacbound.compare(worse=worse, better=better, samples=n).bound

    yield "Guarantee", "pacbound", "The other way", "Its examples", "Ratio"
    for risk, limit in ((0, 0.01), (0.02, 0.03), (0.1, 0.12), (0.4, 0.45)):
        ours, theirs = (
            _fewest(
                lambda n, method=method, risk=risk: (
                    pacbound.validate(errors=math.ceil(risk * n), samples=n, method=method).bound
                ),
                limit,
            )
            for method in ("binomial", "hoeffding")
        )
        claim = f"Error at most {limit:.0%}, observing {risk:.0%}"
        yield claim, f"{ours:,}", "Hoeffding", f"{theirs:,}", f"{theirs / ours:.1f}x"
    for share in (0, 0.01, 0.05):
        ours, theirs = (
            _fewest(lambda n, bound=bound, share=share: bound(*[round(share * n)] * 2, n), 0.01)
            for bound in (paired, two_binomials)
        )
        claim = f"At most 1 point worse, disagreeing on {2 * share:.0%}"
        yield claim, f"{ours:,}", "two binomial bounds", f"{theirs:,}", f"{theirs / ours:.1f}x"


def _fewest(bound_at, limit):
    return first_true(lambda n: bound_at(n) <= limit, 1, 10**9)
