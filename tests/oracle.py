"""The bounds again in 60-digit arithmetic, sharing no code with the package.

Each inverse is checked through its defining inequality, so the oracle needs no search of its own.
"""

import mpmath
from mpmath import mpf

mpmath.mp.dps = 60
TOLERANCE = mpf("1e-10")


def log_binomial_tail(k, n, p, rest=None):
    """ln P(Bin(n, p) <= k), for k < n; `rest` is 1 - p where that is too small to subtract."""
    p = mpf(p)
    rest = 1 - p if rest is None else mpf(rest)
    if rest <= 0:
        return -mpmath.inf
    log_choose = mpmath.loggamma(n + 1) - mpmath.loggamma(k + 1) - mpmath.loggamma(n - k + 1)
    log_term = log_choose + k * mpmath.log(p) + (n - k) * mpmath.log(rest)
    if min(k, n - k) <= 3000:
        total = term = mpf(1)
        for j in range(k, 0, -1):
            term *= j * rest / ((n - j + 1) * p)
            total += term
            if term < total * mpf("1e-45"):
                break
        return log_term + mpmath.log(total)
    odds = rest / p
    width = 1 / (abs(n - k - k * odds) + mpmath.sqrt(n - k + k * odds**2))
    integral = mpmath.quad(
        lambda x: (1 + x * width * odds) ** k * (1 - x * width) ** (n - k - 1),
        [0, 4, 16, min(90, 0.99 / width)],
        method="gauss-legendre",
        maxdegree=4,
    )
    return log_term + mpmath.log((n - k) * width * integral)


def kl(q, p):
    q, p = mpf(q), mpf(p)
    if (p <= 0 and q > 0) or (p >= 1 and q < 1):
        return mpmath.inf
    first = q * mpmath.log(q / p) if q else 0
    return first + ((1 - q) * (mpmath.log1p(-q) - mpmath.log1p(-p)) if q < 1 else 0)


def kl_inverse(q, budget):
    low, high = mpf(q), mpf(1)
    for _ in range(150):
        middle = (low + high) / 2
        low, high = (middle, high) if kl(q, middle) <= budget else (low, middle)
    return high


def catoni(lambda_, risk, cost, n):
    lambda_ = mpf(lambda_)
    return mpmath.expm1(-(lambda_ * risk + cost) / n) / mpmath.expm1(-lambda_ / n)


def complexity(divergence, n, delta):
    return (mpf(divergence) + mpmath.log(2 * mpmath.sqrt(n) / mpf(delta))) / n


def dirichlet_tail(counts, y):
    """P(sum D_i v_i > y) as an exact finite sum: the residues at the values above y."""
    with mpmath.workdps(400):
        offsets = {mpf(value) - mpf(y): count for value, count in counts.items()}
        total = mpf(0)
        for pole, order in offsets.items():
            if pole <= 0:
                continue
            # With z = (1 - x) / pole, expand the other factors in x and take one coefficient.
            factors = [(mpf(-1), 1)]
            front = mpf(1)
            for other, count in offsets.items():
                if other != pole:
                    front *= (1 - other / pole) ** -count
                    factors.append((other / (pole - other), count))
            sums = [sum(a * (-c) ** j for c, a in factors) for j in range(order)]
            series = [mpf(1)]
            for m in range(1, order):
                series.append(sum(sums[j] * series[m - j] for j in range(1, m + 1)) / m)
            total += front * series[-1]
        return total


def assert_just_above(value, exact):
    exact = mpf(exact)
    assert exact <= value <= exact + abs(exact) * TOLERANCE, (value, exact)


def assert_just_below(value, exact):
    assert_just_above(-value, -mpf(exact))
