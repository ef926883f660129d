"""compare --unlabelled."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import beta

import pacbound
from tests.conftest import ROOT, assert_refused, cli

LINE = "compare new.csv old.csv --unlabelled"
OWN = f"{LINE} --baseline-certificate c.json"


def rate_bound(k, delta, n=1000):
    return beta.isf(delta, k + 1, n - k)


@pytest.fixture(autouse=True)
def files(write):
    """They disagree on 5 of 1,000, and each lacks one prediction."""
    write("old.csv", "g,prediction\n" + "a,1\n" * 998 + "b,NA\nb,2\n")
    write("new.csv", "g,prediction\n" + "a,1.0\n" * 993 + "a,3\n" * 5 + "b,NA\nb,NA\n")
    write("c.json", cli("validate -k 37 -n 2000 --json").out)


def test_the_rise_is_at_most_the_disagreement_and_never_fails():
    record = cli(LINE, "--json").json
    assert (record["bound"], record["lower_bound"]) == (pytest.approx(rate_bound(7, 0.05)), None)
    assert [cli(LINE, "--margin", margin).code for margin in (0.02, 0.0001)] == [0, 3]
    assert "at most 4 disagreements would pass" in cli(LINE, "--margin", "1%").words
    assert cli(LINE, "--by", "g", "--json").json["bound"] == 1
    assert pacbound.compare([1, 2] * 50, [1, 3] * 50, unlabelled=True).errors == 50
    wide = {"new": [1, 2] * 50, "old": [1, 3] * 50}
    assert pacbound.compare(wide, models="new,old", unlabelled=True).errors == 50


@pytest.mark.parametrize(
    ("flags", "delta", "left"), [("", 0.06, 0.01), ("--delta 0.1 --runs 5", 0.1, 0.01)]
)
def test_with_the_baselines_certificate_the_bounds_and_deltas_add(flags, delta, left):
    record = cli(f"{OWN} --max-risk 5% --json {flags}").json
    expected = rate_bound(37, 0.05, n=2000) + rate_bound(7, left)
    assert (record["bound"], record["delta"]) == (pytest.approx(expected), delta)
    assert sum(record["delta_spent"].values()) == pytest.approx(delta)
    assert "the new model's true error is at most" in record["statement"]
    Path("r.json").write_text(json.dumps(record))
    assert [cli("verify r.json", *more).code for more in ((), ("--no-sources",))] == [0, 0]
    Path("c.json").write_text(cli("validate -k 36 -n 2000 --json").out)
    assert cli("verify r.json").code == 1


def test_advice_is_true_and_a_record_or_a_stored_model_will_do():
    baseline = pacbound.validate(errors=37, samples=2000)
    options = {"unlabelled": True, "baseline_certificate": baseline, "max_risk": 0.035}
    most = pacbound.compare("new.csv", "old.csv", **options).allowed_errors
    verdicts = [
        pacbound.compare(np.arange(1000) < k, np.zeros(1000, bool), **options).verdict
        for k in (most, most + 1)
    ]
    assert verdicts == ["pass", "inconclusive"]
    gibbs = pacbound.ensemble({"a": [0] * 999, "b": [1] * 999}, method="gibbs")
    assert pacbound.compare("new.csv", "old.csv", **options | {"baseline_certificate": gibbs})
    assert "no room" in cli(OWN, "--max-risk", "2%").words
    stored = ROOT / "tests" / "data" / "format-1-gaussian" / "certificate.json"
    assert cli(LINE, "--baseline-certificate", stored, "--max-risk", 0.1).code == 0


@pytest.mark.parametrize(
    "line",
    [
        "validate --risk 0.02 -n 2000",
        "validate -k 1 -n 99 --population 100",
        "validate -k 1 -n 99 --max-risk 0.5 --runs 2 --adaptive",
        "validate r.csv --where g=a",
        "validate r.csv --by g",
        "validate r.csv --missing drop",
        "validate r.csv --metric recall",
        "compare --worse 1 --better 1 -n 99",
        "log-loss --risk 0.1 --kl 1 -n 999 --range 0 1",
        "samples-needed --gap 1%",
        "ensemble losses.csv --method best",
        "ensemble losses.csv --method gibbs",
    ],
)
def test_a_certificate_of_anything_but_a_plain_error_is_refused(line, write):
    write("r.csv", "g,label,prediction\na,1,1\nb,0,0\n")
    write("losses.csv", "a,b\n0.02,0.5\n")
    write("c.json", cli(line, "--json").out)
    assert_refused(cli(OWN), "c.json", "plain 0/1 error")


@pytest.mark.parametrize(
    ("line", "mention"),
    [
        (f"{OWN} --delta 0.05", "already takes 0.05"),
        (f"{OWN} --margin 1%", "--max-risk"),
        (f"{OWN} --where g=a", "--where"),
        (f"{OWN} --missing drop", "--missing"),
        (f"{LINE} --max-risk 5%", "--baseline-certificate"),
        (f"{LINE} --label g", "--label"),
        (f"{LINE} --unpaired", "--unpaired"),
        ("compare new.csv old.csv --baseline-certificate c.json", "--unlabelled"),
        ("compare --worse 1 --better 1 -n 9 --unlabelled", "files"),
    ],
)
def test_bad_input(line, mention):
    assert_refused(cli(line), mention)
