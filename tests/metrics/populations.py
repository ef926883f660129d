"""For every metric, a population whose true value is known exactly, and the textbook estimate."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.stats import norm


class Population(NamedTuple):
    options: dict
    #: Takes a generator and a size, and gives the columns by the name of their option.
    draw: Callable
    truth: float
    estimate: Callable
    higher_is_better: bool
    #: The column in which results can be missing.
    result: str = "prediction"
    #: Whether it is bounded from the side that proves a fail, too.
    has_both_sides: bool = True


def binary(rng, n):
    """40% are positive; 70% of those are flagged, and 20% of the others."""
    label = rng.random(n) < 0.4
    prediction = rng.random(n) < np.where(label, 0.7, 0.2)
    return {"label": label.astype(int), "prediction": prediction.astype(int)}


def classes(rng, n):
    """Three equal classes, found 90%, 70% and 50% of the time, and else taken for the next."""
    label = np.concatenate([np.arange(3), rng.integers(3, size=n - 3)])
    is_right = rng.random(n) < np.array([0.9, 0.7, 0.5])[label]
    return {"label": label, "prediction": np.where(is_right, label, (label + 1) % 3)}


def ranked(positive_share):
    def draw(rng, n):
        label = (np.arange(n) < n * positive_share).astype(int)
        return {"label": label, "prediction": rng.normal(label)}

    return draw


def tied(rng, n):
    rows = binary(rng, n)
    return rows | {"prediction": rows["prediction"] * 2.5}


def marks(rng, n):
    return {"label": rng.uniform(0, 10, n), "prediction": rng.uniform(0, 10, n)}


def attempts(rng, n):
    """Four attempts at each task, whose chance of success is uniform."""
    chance = np.repeat(rng.random(n // 4), 4)
    return {
        "score": (rng.random(len(chance)) < chance) * 1,
        "cluster": np.arange(len(chance)) // 4,
    }


def groups(option, *errors):
    def draw(rng, n):
        group = np.arange(n) % (len(errors) + 1) % len(errors)  # The first is twice as large.
        return {"loss": (rng.random(n) < np.array(errors)[group]) * 1, option: group}

    return draw


def scored_groups(rng, n):
    group = np.arange(n) % 2
    return {"score": rng.integers(0, 2 + group) / 2, "gap": group}


def utterances(rng, n):
    """One to three words, each of which is misheard one time in five."""
    sizes = rng.integers(1, 4, n)
    heard = [["x" if rng.random() < 0.2 else "a" for _ in range(size)] for size in sizes]
    return {
        "label": np.array([" ".join("a" * size) for size in sizes]),
        "prediction": np.array([" ".join(words) for words in heard]),
    }


def misheard(prediction):
    return sum(text.count("x") for text in prediction)


def amounts(rng, n):
    size = rng.integers(1, 4, n)
    return {"numerator": rng.binomial(size, 0.2), "denominator": size}


def documents(rng, n):
    """Two rows each, which are as `binary` has them and the same."""
    rows = {name: np.repeat(column, 2) for name, column in binary(rng, n // 2).items()}
    return rows | {"cluster": np.arange(n // 2 * 2) // 2}


def weighted(rng, n):
    """Half of the rows weigh 3 and err on 40%, and the others weigh 1 and err on 20%."""
    weight = rng.choice([1, 3], n)
    return {"loss": (rng.random(n) < 0.1 + weight / 10) * 1, "weight": weight}


def weighted_binary(rng, n):
    return binary(rng, n) | {"weight": rng.choice([1, 2], n)}


def weighted_recall(label, prediction, weight):
    return np.average(prediction[label == 1], weights=weight[label == 1])


def recall(label, prediction, of=1):
    return np.mean(prediction[label == of] == of)


def f1(label, prediction, of=1):
    hits = np.sum((label == of) & (prediction == of))
    return 2 * hits / (np.sum(label == of) + np.sum(prediction == of))


def over_classes(metric):
    return lambda label, prediction: np.mean([metric(label, prediction, of) for of in set(label)])


def auc(label, prediction):
    pairs = np.subtract.outer(prediction[label == 1], prediction[label == 0])
    return np.mean((np.sign(pairs) + 1) / 2)


def pairs_of_attempts(combine):
    def estimate(score, cluster):
        tasks = score.reshape(-1, 4)
        return np.mean([combine(tasks[:, i], tasks[:, j]) for i in range(4) for j in range(i)])

    return estimate


def means(values, group):
    return [values[group == one].mean() for one in set(group)]


def _metric(name, *population, **options):
    return Population({"metric": name, **options}, *population)


def _ratio(name, *population, **options):
    return _metric(name, *population, **options)._replace(has_both_sides=False)


def _of_documents(name, truth, estimate):
    def without_cluster(label, prediction, cluster):
        return estimate(label, prediction)

    return _ratio(name, documents, truth, without_cluster, True, cap=2)


def _exponential(column):
    return lambda rng, n: {column: rng.exponential(size=n)}


POPULATIONS = {
    "error": _metric(
        "error", binary, 0.24, lambda label, prediction: np.mean(label != prediction), False
    ),
    "accuracy": _metric(
        "accuracy", binary, 0.76, lambda label, prediction: np.mean(label == prediction), True
    ),
    "mean": _metric(
        "mean",
        lambda rng, n: {"score": rng.integers(1, 6, n)},
        3,
        lambda score: score.mean(),
        True,
        "score",
        range=(1, 5),
    ),
    "recall": _metric("recall", binary, 0.7, recall, True),
    "precision": _metric(
        "precision", binary, 0.7, lambda label, prediction: recall(prediction, label), True
    ),
    "specificity": _metric("specificity", binary, 0.8, lambda **rows: recall(**rows, of=0), True),
    "false-positive-rate": _metric(
        "false-positive-rate", binary, 0.2, lambda **rows: 1 - recall(**rows, of=0), False
    ),
    "f1": _metric("f1", binary, 0.7, f1, True),
    "macro-f1": _metric(
        "macro-f1", classes, (1.8 / 2.4 + 1.4 / 1.8 + 1 / 1.8) / 3, over_classes(f1), True
    ),
    "balanced-accuracy": _metric("balanced-accuracy", classes, 0.7, over_classes(recall), True),
    "auc": _metric("auc", ranked(0.5), norm.cdf(0.5**0.5), auc, True),
    "auc, few positives": _metric("auc", ranked(0.1), norm.cdf(0.5**0.5), auc, True),
    "auc, few negatives": _metric("auc", ranked(0.9), norm.cdf(0.5**0.5), auc, True),
    "auc, ties": _metric("auc", tied, 0.75, auc, True),
    **{
        f"auc by {method}": _metric(
            "auc", ranked(0.3), norm.cdf(0.5**0.5), auc, True, method=method
        )
        for method in ("kl", "two-step")
    },
    "mae": _metric(
        "mae",
        marks,
        10 / 3,
        lambda label, prediction: np.abs(label - prediction).mean(),
        False,
        range=(0, 10),
    ),
    "median error": _metric(
        "median",
        marks,
        10 - math.sqrt(50),
        lambda label, prediction: np.median(np.abs(label - prediction)),
        False,
    ),
    "p80 of a loss": _metric(
        "p80", _exponential("loss"), math.log(5), lambda loss: np.quantile(loss, 0.8), False, "loss"
    ),
    "p25 of a score": _metric(
        "p25",
        _exponential("score"),
        math.log(4 / 3),
        lambda score: np.quantile(score, 0.25),
        True,
        "score",
    ),
    "pass@2": _metric("pass@2", attempts, 2 / 3, pairs_of_attempts(np.maximum), True, "score"),
    "pass^2": _metric("pass^2", attempts, 1 / 3, pairs_of_attempts(np.minimum), True, "score"),
    **{
        f"macro of {len(errors)}": _metric(
            "error",
            groups("macro", *errors),
            np.mean(errors),
            lambda loss, macro: np.mean(means(loss, macro)),
            False,
            "loss",
        )
        for errors in [(0.1, 0.5), (0.1, 0.3, 0.6)]
    },
    **{
        f"gap of {len(errors)}": _metric(
            "error",
            groups("gap", *errors),
            np.ptp(errors),
            lambda loss, gap: np.ptp(means(loss, gap)),
            False,
            "loss",
        )
        for errors in [(0.2, 0.7), (0.1, 0.3, 0.8)]
    },
    "ratio": _ratio(
        "ratio",
        amounts,
        0.2,
        lambda numerator, denominator: numerator.sum() / denominator.sum(),
        False,
        "numerator",
        cap=3,
    ),
    "wer": _ratio(
        "wer",
        utterances,
        0.2,
        lambda label, prediction: misheard(prediction) / "".join(label).count("a"),
        False,
        cap=3,
    ),
    "cer": _ratio(
        "cer",
        utterances,
        0.4 / 3,
        lambda label, prediction: misheard(prediction) / len("".join(label)),
        False,
        cap=5,
    ),
    "f1 over documents": _of_documents("f1", 0.7, f1),
    "recall over documents": _of_documents("recall", 0.7, recall),
    "precision over documents": _of_documents(
        "precision", 0.7, lambda label, prediction: recall(prediction, label)
    ),
    "weighted error": _metric(
        "error",
        weighted,
        0.35,
        lambda loss, weight: np.average(loss, weights=weight),
        False,
        "loss",
        cap=3,
    ),
    "weighted recall": _metric("recall", weighted_binary, 0.7, weighted_recall, True, cap=2),
    "strata": _metric(
        "error",
        groups("macro", 0.1, 0.5),
        0.4,
        lambda loss, macro: np.dot(means(loss, macro), [0.25, 0.75]),
        False,
        "loss",
        shares="0=25%,1=75%",
    ),
    "macro by series": _metric(
        "error",
        groups("macro", 0.1, 0.3, 0.6),
        1 / 3,
        lambda loss, macro: np.mean(means(loss, macro)),
        False,
        "loss",
        method="series",
    ),
    "balanced accuracy by series": _metric(
        "balanced-accuracy", classes, 0.7, over_classes(recall), True, method="series"
    ),
}
#: Their bounds take a long search, so only some tests use them.
SLOW_POPULATIONS = {
    "gap in a score": _metric(
        "mean", scored_groups, 0.25, lambda score, gap: np.ptp(means(score, gap)), False, "score"
    ),
    "gap by pooled": _metric(
        "error",
        groups("gap", 0.2, 0.7),
        0.5,
        lambda loss, gap: np.ptp(means(loss, gap)),
        False,
        "loss",
        method="pooled",
    ),
}
