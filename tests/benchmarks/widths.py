"""Each metric's two-sided 95% interval beside the usual approximate one, on known populations."""

import math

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


RATE = norm.sf(-1.25)
CASES = [
    ("Recall", "recall", decisions, RATE, "Wald", wald_of_recall),
    ("F1", "f1", decisions, 0.2 * RATE / (0.2 * RATE + 1 - RATE), "bootstrap", bootstrap_of_f1),
    ("AUC", "auc", classifier, norm.cdf(2.5 / 2**0.5), "DeLong", delong),
    (
        "p95",
        "p95",
        populations.POPULATIONS["p80 of a loss"].draw,
        math.log(20),
        "bootstrap",
        bootstrap_of_p95,
    ),
    (
        "Gap in error",
        "error",
        two_groups,
        0.04,
        "Wald",
        lambda rng, loss, gap: wald(loss[gap == 0], loss[gap == 1]),
    ),
]


def widths():
    yield "Metric", "Rows", "Width", "Coverage", "The other way", "Its width", "Its coverage"
    for name, metric, draw, truth, other, interval in CASES:
        for size, trials in ((100, TRIALS), (2000, TRIALS // 10)):
            rng, ours, theirs = np.random.default_rng(0), [], []
            for _ in range(trials):
                rows = draw(rng, size)
                record = pacbound.validate(**rows, metric=metric, two_sided=True)
                ours.append((record.at_least, record.at_most))
                theirs.append(interval(rng, **rows))
            has_coverage = trials == TRIALS
            summaries = [_summary(found, truth, has_coverage) for found in (ours, theirs)]
            yield name, f"{size:,}", *summaries[0], other, *summaries[1]


def _summary(intervals, truth, has_coverage):
    low, high = np.array(intervals).T
    coverage = f"{np.mean((low <= truth) & (truth <= high)):.1%}" if has_coverage else ""
    return f"{np.mean(high - low):#.3g}", coverage
