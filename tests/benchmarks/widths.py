"""Each metric's two-sided 95% interval beside the usual approximate one, on known populations."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.stats import norm

import pacbound
from tests.metrics import populations

TRIALS, RESAMPLES, Z = 1000, 1000, norm.isf(0.025)


def classifier(rng, n):
    """10% are positive. The score is N(2.5, 1) for those and N(0, 1) for the others."""
    label = (rng.random(n) < 0.1) * 1
    label[:4] = 1, 1, 0, 0  # DeLong's variance needs two of each.
    return {"label": label, "prediction": rng.normal(2.5 * label)}


def decisions(rng, n):
    rows = classifier(rng, n)
    return rows | {"prediction": (rows["prediction"] > 1.25) * 1}


def two_groups(rng, n):
    group = np.arange(n) % 2
    return {"loss": (rng.random(n) < 0.02 + 0.04 * group) * 1, "gap": group}


def wald(*samples):
    """Of one mean, or of the distance between two."""
    centre = abs(samples[0].mean() - sum(one.mean() for one in samples[1:]))
    half = Z * math.sqrt(sum(one.var() / len(one) for one in samples))
    return max(centre - half, 0), centre + half


def wald_of_recall(rng, label, prediction):
    low, high = wald(prediction[label == 1])
    return low, min(high, 1)


def delong(rng, label, prediction):
    right = np.greater.outer(prediction[label == 1], prediction[label == 0])
    half = Z * math.sqrt(sum(one.var(ddof=1) / len(one) for one in (right.mean(0), right.mean(1))))
    return right.mean() - half, min(right.mean() + half, 1)


def bootstrap_of_f1(rng, label, prediction):
    cells = np.bincount(label + prediction, minlength=3)
    _, wrong, hits = rng.multinomial(len(label), cells / len(label), RESAMPLES).T
    return np.quantile(2 * hits / np.maximum(2 * hits + wrong, 1), [0.025, 0.975])


def bootstrap_of_p95(rng, loss):
    resampled = rng.choice(loss, (RESAMPLES, len(loss)))
    return np.quantile(np.quantile(resampled, 0.95, axis=1), [0.025, 0.975])


def subtasks(rng, n):
    """`n` is the number of rows in all, which `SUBTASK_SIZES` fixes."""
    group = np.repeat(np.arange(len(SUBTASK_SIZES)), SUBTASK_SIZES)
    return {"loss": (rng.random(n) < SUBTASK_ERRORS[group]) * 1, "macro": group}


def strata(rng, n):
    rows = two_groups(rng, n)
    return {"loss": rows["loss"], "macro": rows["gap"]}


def weighted(rng, n):
    """One row in five weighs 5 and errs on 20%. The others weigh 1 and err on 10%."""
    is_heavy = rng.random(n) < 0.2
    return {"loss": (rng.random(n) < 0.1 + 0.1 * is_heavy) * 1, "weight": 1 + 4 * is_heavy}


def wald_of_gap(rng, loss, gap):
    return wald(loss[gap == 0], loss[gap == 1])


def wald_of_groups(rng, loss, macro, shares=None):
    groups = [loss[macro == one] for one in np.unique(macro)]
    shares = np.full(len(groups), 1 / len(groups)) if shares is None else np.array(shares)
    centre = shares @ [one.mean() for one in groups]
    half = Z * math.sqrt(shares**2 @ [one.var() / len(one) for one in groups])
    return max(centre - half, 0), centre + half


def bootstrap_of_weighted(rng, loss, weight):
    drawn = rng.integers(len(loss), size=(RESAMPLES, len(loss)))
    return np.quantile(np.average(loss[drawn], axis=1, weights=weight[drawn]), [0.025, 0.975])


class Case(NamedTuple):
    name: str
    options: dict
    draw: Callable
    truth: float
    other: str
    interval: Callable
    #: Each number of rows, with the number of samples that are drawn.
    sizes: tuple = ((100, TRIALS), (2000, TRIALS // 10))


RATE = norm.sf(-1.25)
F1 = 0.2 * RATE / (0.2 * RATE + 1 - RATE)
AUC = norm.cdf(2.5 / 2**0.5)
EXPONENTIAL = populations.POPULATIONS["p80 of a loss"].draw
SUBTASK_SIZES = np.geomspace(100, 1500, 57).round().astype(int)
SUBTASK_ERRORS = np.random.default_rng(0).uniform(0.1, 0.5, 57)
_OF_SUBTASKS = (
    subtasks,
    SUBTASK_ERRORS.mean(),
    "Wald",
    wald_of_groups,
    ((SUBTASK_SIZES.sum(), TRIALS // 50),),
)
CASES = [
    Case("Recall", {"metric": "recall"}, decisions, RATE, "Wald", wald_of_recall),
    Case("F1", {"metric": "f1"}, decisions, F1, "bootstrap", bootstrap_of_f1),
    Case("AUC", {"metric": "auc"}, classifier, AUC, "DeLong", delong),
    Case("p95", {"metric": "p95"}, EXPONENTIAL, math.log(20), "bootstrap", bootstrap_of_p95),
    Case("Gap in error", {}, two_groups, 0.04, "Wald", wald_of_gap),
    Case("The same, `pooled`", {"method": "pooled"}, two_groups, 0.04, "Wald", wald_of_gap),
    Case("Average of 57 groups", {}, *_OF_SUBTASKS),
    Case("The same, `series`", {"method": "series"}, *_OF_SUBTASKS),
    Case(
        "Two strata",
        {"shares": "0=80%,1=20%"},
        strata,
        0.028,
        "Wald",
        partial(wald_of_groups, shares=(0.8, 0.2)),
    ),
    Case("Weighted error", {"cap": 5}, weighted, 0.28 / 1.8, "bootstrap", bootstrap_of_weighted),
]
HEADER = "Metric", "Rows", "Width", "Coverage", "The other way", "Its width", "Its coverage"


def widths():
    def interval(rows, options):
        record = pacbound.validate(**rows, **options, two_sided=True)
        return record.at_least, record.at_most

    yield HEADER
    yield from table_of(CASES, interval)


def table_of(cases, our_interval):
    for case in cases:
        for size, trials in case.sizes:
            rng, ours, theirs = np.random.default_rng(0), [], []
            for _ in range(trials):
                rows = case.draw(rng, size)
                ours.append(our_interval(rows, case.options))
                theirs.append(case.interval(rng, **rows))
            has_coverage = trials == TRIALS
            summaries = [_summary(found, case.truth, has_coverage) for found in (ours, theirs)]
            yield case.name, f"{size:,}", *summaries[0], case.other, *summaries[1]


def _summary(intervals, truth, has_coverage):
    low, high = np.array(intervals).T
    coverage = f"{np.mean((low <= truth) & (truth <= high)):.1%}" if has_coverage else ""
    return f"{np.mean(high - low):#.3g}", coverage
