from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom, norm

import pacbound
from tests.conftest import EXAMPLES, assert_refused, cli

FRAUD = f"threshold '{EXAMPLES / 'fraud.csv'}' --prediction score"


def draw(rng, n):
    """Half are positive. A score is the normal distribution function of N(2, 1) or N(0, 1)."""
    label = rng.integers(2, size=n)
    return {"label": label, "prediction": norm.cdf(rng.normal(2 * label) - 1)}


def holds(threshold, min_recall=0, min_precision=0, max_false_positive_rate=1):
    recall, false = norm.sf(norm.ppf(threshold) + 1 - np.array([2, 0]))
    precision = recall / (recall + false)
    return recall >= min_recall and precision >= min_precision and false <= max_false_positive_rate


@pytest.mark.parametrize(
    "limits",
    [
        {"min_recall": 0.8},
        {"max_false_positive_rate": 0.2},
        {"min_precision": 0.75},
        {"min_recall": 0.6, "min_precision": 0.6, "max_false_positive_rate": 0.4},
    ],
)
def test_the_limits_hold_at_the_threshold_that_the_data_chose(limits):
    rng = np.random.default_rng(0)
    found = [pacbound.threshold(**draw(rng, 200), **limits, delta=0.2).threshold for _ in range(60)]
    found = [threshold for threshold in found if threshold is not None]
    assert len(found) > 40
    assert sum(not holds(threshold, **limits) for threshold in found) <= binom.isf(0.01, 60, 0.2)


def test_recall_takes_the_highest_score_that_is_proved_and_does_not_round_it():
    rows = draw(np.random.default_rng(1), 300)
    positives = np.sort(rows["prediction"][rows["label"] == 1])
    misses = np.flatnonzero(binom.cdf(range(len(positives)), len(positives), 0.1) <= 0.05)[-1]
    record = pacbound.threshold(**rows, min_recall=0.9)
    assert record.threshold == positives[misses]
    assert repr(float(positives[misses])) in record.statement
    assert record.recall == 1 - misses / len(positives)
    assert record.precision == rows["label"][rows["prediction"] >= record.threshold].mean()


def test_validate_sees_the_same_rows_at_that_threshold():
    found = cli(f"{FRAUD} --min-recall 85% --json").json
    line = FRAUD.replace("threshold", "validate", 1) + " --metric recall --min 85% --json"
    again = cli(line, "--threshold", found["threshold"]).json
    assert (again["verdict"], again["estimate"]) == ("pass", pytest.approx(found["recall"]))


def test_missing_scores_count_against_every_limit():
    rows = {"label": [1] * 60 + [0] * 60, "prediction": [0.9] * 59 + [None] * 2 + [0.1] * 59}
    for limit in ({"min_recall": 0.95}, {"max_false_positive_rate": 0.05}):
        assert pacbound.threshold(**rows, **limit).verdict == "inconclusive"
        assert pacbound.threshold(**rows, **limit, missing="drop").verdict == "pass"


def test_with_no_threshold_it_says_what_can_be_proved():
    ran = cli(f"{FRAUD} --min-recall 99.9% --json")
    assert (ran.code, ran.json["threshold"], ran.json["verdict"]) == (3, None, "inconclusive")
    offered = ran.json["advice"].split()[-1].rstrip(".")
    assert cli(f"{FRAUD} --min-recall {offered}").code == 0
    assert cli(f"{FRAUD} --min-recall {float(offered[:-1]) + 0.1:.1f}%").code == 3


@pytest.mark.parametrize("simultaneous", ["true", "false"])
def test_in_a_gate_it_always_shares_delta(simultaneous, write):
    write("r.csv", (EXAMPLES / "fraud.csv").read_text())
    check = 'command = "threshold"\nfile = "r.csv"\nprediction = "score"\nmin_recall = 0.8\n'
    checks = "".join(f'[[check]]\nname = "{name}"\n{check}' for name in "abcde")
    gate = cli("gate --json", write("g.toml", f"simultaneous = {simultaneous}\n{checks}")).json
    alone, shared = (
        cli(f"{FRAUD} --min-recall 0.8 --delta {delta} --json").json for delta in (0.05, 0.01)
    )
    assert gate["checks"][0]["threshold"] == shared["threshold"] < alone["threshold"]


def test_the_picture_shows_both_rates_and_the_proved_region(write):
    line = f"{FRAUD} --min-recall 80% --max-false-positive-rate 10% --json --plot p.svg"
    chosen = cli(line).json["threshold"]
    picture = Path("p.svg").read_text(encoding="utf-8")
    for label in ("observed recall", "observed precision", "proved", "chosen threshold"):
        assert f">{label}<" in picture
    assert repr(chosen) in picture


@pytest.mark.parametrize(
    ("more", "mention"),
    [("", "--min-recall"), ("--min-recall 0", "anything would pass"), ("--min-recall 90", "90%")],
)
def test_refusals(more, mention):
    assert_refused(cli(f"{FRAUD} {more}"), mention)
