"""The trusted grades that a judge saves, and the wrong passes that a lenient one causes."""

from bisect import bisect_left

import numpy as np

import pacbound

ROWS, SCORE = 10_000, 0.86
SAMPLES, TRIALS = 30, 500
# Past half of the rows, few are left to measure the judge's mean, and the bound widens again.
GRADES = range(10, ROWS // 2 + 1, 10)


def grades():
    rng = np.random.default_rng(0)
    truths, luck = (rng.random((SAMPLES, ROWS)) < SCORE) * 1, rng.random((SAMPLES, ROWS))
    yield "The judge agrees on", "Width", "Trusted grades alone", "With `--judge`", "Change"
    for agreement in (0.97, 0.9, 0.7):
        judges = np.where(luck < agreement, truths, 1 - truths)

        def width_with(graded, judges=judges):
            return _width(_judged(*sample, graded) for sample in zip(truths, judges, strict=True))

        for alone in (300, 1000):
            width = _width(pacbound.validate(score=truth[:alone]) for truth in truths)
            at = bisect_left(GRADES, -width, key=lambda graded: -width_with(graded))
            found = f"over {GRADES[-1]:,}", ""
            if at < len(GRADES):
                found = f"{GRADES[at]:,}", f"{GRADES[at] / alone - 1:+.0%}"
            yield f"{agreement:.0%}", f"{width:.4f}", f"{alone:,}", *found


def wrong_passes():
    """The judge accepts every right answer and 30% of the wrong ones. 300 rows are graded."""
    rng, bounds = np.random.default_rng(0), []
    for _ in range(TRIALS):
        truth = (rng.random(ROWS) < SCORE) * 1
        record = _judged(truth, truth | (rng.random(ROWS) < 0.3), 300)
        bounds.append((record.judge_alone, record.at_least, record.trusted_alone))
    yield "Score required", "The judge alone", "With `--judge`", "Trusted grades alone"
    for limit in (0.88, 0.861):
        passes = np.mean(np.array(bounds) >= limit, axis=0)
        yield f"{100 * limit:g}%", *(f"{share:.1%}" for share in passes)


def _judged(truth, judge, graded):
    """The rows are independent, so the first ones are a random subset."""
    return pacbound.validate(score=np.where(np.arange(ROWS) < graded, truth, np.nan), judge=judge)


def _width(records):
    return np.mean([one.bound - one.empirical_risk for one in records])
