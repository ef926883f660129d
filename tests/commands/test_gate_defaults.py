"""A gate's [defaults], and its advisory checks."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

import pacbound
from tests.conftest import assert_refused, cli

ROWS = "task,truth,guess,p,ms\n" + "".join(
    f"{n // 2},{'spam' if n % 2 else 'ham'},{'spam' if n % 2 else 'ham'},{n % 2},{n}\n"
    for n in range(400)
)
DEFAULTS = """
[defaults]
command = "validate"
file = "r.csv"
label = "truth"
prediction = "guess"
positive = "spam"
max-risk = "5%"
"""
COUNTS = "errors = 1\nsamples = 999"


def gate(write, defaults, *checks, flags=""):
    write("r.csv", ROWS)
    write("pacbound.toml", defaults + "".join(f"\n[[check]]\n{check}" for check in checks))
    return cli(f"gate --json {flags}")


def test_each_check_takes_the_defaults_that_fit_it(write):
    ran = gate(
        write,
        DEFAULTS,
        "",
        'metric = "recall"\nmin = 0.9',
        'metric = "auc"\nprediction = "p"\nmin = 0.9',
        'metric = "p90"\nloss = "ms"\nmax = 399',
        COUNTS,
        'command = "threshold"\nprediction = "p"\nmin-recall = 0.9',
    )
    assert ran.code == 0, ran.err
    assert [set(check["inputs"]) - {"delta", "metric"} for check in ran.json["checks"]] == [
        {"file", "label", "prediction", "max_risk"},
        {"file", "label", "prediction", "positive", "min"},
        {"file", "label", "prediction", "positive", "min"},
        {"file", "loss", "max"},
        {"errors", "samples", "max_risk"},
        {"file", "label", "prediction", "positive", "min_recall"},
    ]
    assert ran.json["checks"][2]["inputs"]["prediction"] == "p"


@pytest.mark.parametrize(
    ("default", "check", "words"),
    [
        ("wher = 'task=1'", "", "did you mean where"),
        ("margin = 0.1", "", "no check takes the default 'margin'"),
        ("cluster = 'task'", COUNTS, "cannot honour the default cluster"),
        ("cluster = 'task'", "command = 'threshold'\nmin-recall = 0.5", "cannot honour"),
        ("cluster = 'task'", "metric = 'f1'\nmin = 0.5", "--cluster"),
        ("runs = 3", f"command = 'seeger'\nkl = 1\n{COUNTS}", "cannot honour the default runs"),
        ("adaptive = true\nruns = 2", "command = 'threshold'\nmin-recall = 0.5", "adaptive"),
        ("sequential = true", "command = 'threshold'\nmin-recall = 0.5", "sequential"),
        ("advisory = true", "", "every check is advisory"),
        ("adaptive = true\nruns = 2", "advisory = true", "drop advisory"),
        ("", "advisory = 'maybe'", "true or false"),
    ],
)
def test_what_cannot_be_honoured_is_refused(default, check, words, write):
    assert_refused(
        gate(write, DEFAULTS + default, "metric = 'recall'\nmin = 0.5", "", check), words
    )


def test_a_default_that_would_add_to_a_check_is_not_dropped_in_silence(write):
    defaults = DEFAULTS.replace('max-risk = "5%"', "min-precision = 0.5\nwhere = 'ms>9'")
    ran = gate(
        write, defaults, "command = 'threshold'\nprediction = 'p'\nmin-recall = 0.5\nwhere = 'ms>5'"
    )
    assert ran.json["checks"][0]["inputs"].keys() >= {"min_precision", "min_recall"}
    assert "replaces the default" in ran.json["notices"][0]


def test_an_advisory_check_is_shown_and_paid_for_but_has_no_say(write):
    advisory = "name = 'tight'\nadvisory = true\nerrors = 500\nsamples = 999"
    defaults = DEFAULTS.replace('positive = "spam"', "")
    ran = gate(write, defaults, "", advisory, flags="--junit-file r.xml --markdown-file r.md")
    assert (ran.code, [check["verdict"] for check in ran.json["checks"]]) == (0, ["pass", "fail"])
    assert [check["delta"] for check in ran.json["checks"]] == [0.025, 0.025]
    assert "every required check's limit is met. 1 advisory check did not" in ran.json["statement"]
    suite = ElementTree.parse("r.xml").find("testsuite")
    assert (suite.get("failures"), suite.get("skipped")) == ("0", "1")
    assert "fail (advisory)" in Path("r.md").read_text()
    assert pacbound.require(pacbound.gate()).verdict == "pass"
    assert gate(write, defaults, "max-risk = 0.0001", f"advisory = true\n{COUNTS}").code == 3
