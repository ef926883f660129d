"""The bounds on ratios and on two models' difference, beside the usual approximate ones."""

import math

import numpy as np

import pacbound
from tests.benchmarks.widths import RESAMPLES, Case, Z, classifier, table_of

SIZES = ((200, 100), (2000, 100))
HEADER = "Rows", "Width", "The other way", "Its width"


def utterances(rng, n):
    """5 to 25 words each. An utterance's own error rate is Beta(1, 19), so errors cluster."""
    words = rng.integers(5, 26, n)
    return {"numerator": rng.binomial(words, rng.beta(1, 19, n)), "denominator": words}


def entities(rng, n):
    """Documents of ten rows, of which 40% are positive. Each document has its own error rate."""
    cluster = np.arange(n) // 10
    label = rng.random(n) < 0.4
    is_wrong = rng.random(n) < rng.beta(1, 9, n // 10)[cluster]
    return {"label": label * 1, "prediction": (label ^ is_wrong) * 1, "cluster": cluster}


def _resampled_sums(rng, *columns):
    drawn = rng.integers(len(columns[0]), size=(RESAMPLES, len(columns[0])))
    return [column[drawn].sum(axis=1) for column in columns]


def bootstrap_of_ratio(rng, numerator, denominator):
    above, below = _resampled_sums(rng, numerator, denominator)
    return numerator.sum() / denominator.sum(), np.quantile(above / below, 0.95)


def bootstrap_of_entities(rng, label, prediction, cluster):
    hits, sizes = (np.bincount(cluster, one) for one in (label * prediction, label + prediction))
    above, below = _resampled_sums(rng, 2 * hits, sizes)
    return np.quantile(above / below, 0.05), 2 * hits.sum() / sizes.sum()


def ratios():
    """A ratio has one side, so a width is the distance from the estimate to the 95% bound."""

    def reach(rows, options):
        record = pacbound.validate(**rows, **options)
        if record.higher_is_better:
            return record.at_least, record.estimate
        return record.estimate, record.at_most

    cases = [
        Case(
            f"Word error rate, cap {cap}",
            {"metric": "ratio", "cap": cap},
            utterances,
            0.05,
            "bootstrap",
            bootstrap_of_ratio,
            SIZES,
        )
        for cap in (25, 250)
    ]
    of_documents = ((2000, 100), (20_000, 100))
    cases.append(
        Case(
            "F1 over documents, cap 10",
            {"metric": "f1", "cap": 10},
            entities,
            0.72 / 0.82,
            "bootstrap",
            bootstrap_of_entities,
            of_documents,
        )
    )
    yield "Metric", *HEADER
    yield from map(_without_coverage, table_of(cases, reach))


def two_scores(rng, n):
    """Two equally good models, whose noise has a correlation of 0.9."""
    rows = classifier(rng, n)
    signal = 2.5 * rows["label"]
    old = signal + 0.9 * (rows["prediction"] - signal) + math.sqrt(0.19) * rng.normal(size=n)
    return {"label": rows["label"], "new": rows["prediction"], "old": old}


def two_decisions(rng, n):
    rows = two_scores(rng, n)
    return rows | {model: (rows[model] > 1.25) * 1 for model in ("new", "old")}


def two_latencies(rng, n):
    shared = rng.normal(4, 0.5, n)
    return {model: rng.lognormal(shared, 0.1) for model in ("new", "old")}


def two_transcripts(rng, n):
    words, rate = rng.integers(5, 26, n), rng.beta(1, 19, n)
    return {"words": words, "new": rng.binomial(words, rate), "old": rng.binomial(words, rate)}


def _bootstrap_of(above, below):
    """Return the paired bootstrap of a metric that is a ratio of two sums over the rows."""

    def interval(rng, label, new, old):
        terms = [part(label, model) for model in (new, old) for part in (above, below)]
        new_above, new_below, old_above, old_below = _resampled_sums(rng, *terms)
        gains = new_above / np.maximum(new_below, 1) - old_above / np.maximum(old_below, 1)
        return np.quantile(gains, [0.025, 0.975])

    return interval


def paired_delong(rng, label, new, old):
    right = [np.greater.outer(one[label == 1], one[label == 0]) * 1 for one in (new, old)]
    gains = right[0] - right[1]
    half = Z * math.sqrt(sum(one.var(ddof=1) / len(one) for one in (gains.mean(0), gains.mean(1))))
    return gains.mean() - half, gains.mean() + half


def paired_bootstrap_of_p95(rng, new, old):
    drawn = rng.integers(len(new), size=(RESAMPLES, len(new)))
    rises = np.quantile(new[drawn], 0.95, axis=1) - np.quantile(old[drawn], 0.95, axis=1)
    return np.quantile(rises, [0.025, 0.975])


def paired_bootstrap_of_ratio(rng, words, new, old):
    rises, sizes = _resampled_sums(rng, new - old, words)
    return np.quantile(rises / sizes, [0.025, 0.975])


def comparisons():
    def interval(rows, options):
        new, old = (rows | {"result": rows[model]} for model in ("new", "old"))
        record = pacbound.compare(new, old, **options, two_sided=True)
        return record.at_least, record.at_most

    def case(name, options, draw, other, their_interval):
        return Case(name, options, draw, 0, other, their_interval, ((2000, 100),))

    classes = {"label": "label", "prediction": "result"}
    f1 = _bootstrap_of(lambda label, model: 2 * label * model, np.add)
    precision = _bootstrap_of(np.multiply, lambda label, model: model)
    edits = {"metric": "ratio", "numerator": "result", "denominator": "words", "cap": 25}
    latency = {"metric": "p95", "loss": "result"}
    cases = [
        case("F1", classes | {"metric": "f1"}, two_decisions, "bootstrap", f1),
        case("Precision", classes | {"metric": "precision"}, two_decisions, "bootstrap", precision),
        case("AUC", classes | {"metric": "auc"}, two_scores, "DeLong", paired_delong),
        case("p95", latency, two_latencies, "bootstrap", paired_bootstrap_of_p95),
        case("Word error rate", edits, two_transcripts, "bootstrap", paired_bootstrap_of_ratio),
    ]
    yield "Difference in", *HEADER
    yield from map(_without_coverage, table_of(cases, interval))


def _without_coverage(line):
    name, rows, width, _, other, its_width, _ = line
    return name, rows, width, other, its_width
