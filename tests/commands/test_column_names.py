"""A statement names a score or a loss by its column."""

import json

import pytest

import pacbound
from tests.conftest import cli

VALUES = [0.25, 0.5] * 100


@pytest.mark.parametrize(
    ("column", "noun"),
    [
        ("cost", "mean cost"),
        ("answer relevancy", "mean answer relevancy"),
        ("Länge_cm", "mean Länge_cm"),
        ("is_wrong", "mean loss"),
        ("mean_cost", "mean of 'mean_cost'"),
        ("x", "mean of 'x'"),
        ("<b>cost</b>", "mean of '<b>cost</b>'"),
        ("cost is at most 0.01.", "mean of 'cost is at most 0.01.'"),
        ("a\nb", r"mean of 'a\nb'"),
    ],
)
def test_a_name_is_a_word_of_the_statement_or_is_quoted(column, noun):
    result = pacbound.validate({column: VALUES}, loss=column)
    assert result.statement.startswith(f"With 95% confidence the true {noun} is at most 0.")
    assert (result.quantity, result.metric) == ("true mean loss of one fixed model", "mean")
    assert "<b>" not in result.to_markdown() + result._repr_html_()


def test_an_array_has_no_name():
    assert "true mean score is" in pacbound.validate(score=VALUES).statement


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"loss": "cost"}, "true rise in mean cost is at most"),
        ({"score": "cost"}, "its true mean cost is higher than"),
        ({"loss": "cost", "metric": "mean"}, "true mean cost, less the baseline's, is"),
    ],
)
def test_a_comparison_names_it_too(options, words):
    baseline = {"cost": [value / 2 for value in VALUES]}
    assert words in pacbound.compare({"cost": VALUES}, baseline, **options).statement


def test_the_name_of_a_logs_own_metric_is_withheld_by_adaptive(write):
    rows = ({"doc_id": n, "doc": {}, "resps": [], "metrics": ["f1"], "f1": 0.5} for n in range(99))
    line = f"validate {write('samples.jsonl', chr(10).join(map(json.dumps, rows)))} --min-score 0.1"
    assert "true mean f1 is" in cli(line).words
    assert "f1" not in cli(f"{line} --adaptive --runs 2 --json").out
    assert "true mean f1 is" in cli(f"{line} --adaptive --runs 2 --score f1").words
