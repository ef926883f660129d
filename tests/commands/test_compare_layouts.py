"""compare with models in one file, on different examples, and with a clear win."""

import io
import json
import sys

import numpy as np
import pytest

import pacbound
from tests.conftest import assert_refused, cli

NEW, OLD = [1] * 90 + [0] * 10, [0] * 30 + [1] * 65 + [0] * 5
LONG = "model,id,correct\n" + "".join(
    f"3.10,{n},{new}\n3.1,{n},{old}\nother,{n},1\n"
    for n, (new, old) in enumerate(zip(NEW, OLD, strict=True))
)
PAIRED = pacbound.compare(worse=5, better=30, samples=100).bound


def test_one_file_gives_what_the_counts_do_even_from_a_pipe(write, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(LONG.encode())))
    long = cli("compare - --model-column model --models 3.10,3.1 --id id --expect 300 --json").json
    assert (long["bound"], long["sources"][0]["rows_filtered"]) == (PAIRED, 200)
    assert pacbound.compare({"a": NEW, "b": OLD}, models="a,b").bound == PAIRED
    wide = pacbound.compare({"y": [1] * 100, "a": NEW, "b": OLD}, models=["a", "b"], label="y")
    assert (wide.bound, wide.notices) == (PAIRED, ())


@pytest.mark.parametrize(
    ("flags", "mention"),
    [
        ("--model-column model", "--models NEW,OLD"),
        ("--model-column model --models 3.1,3.10,other", "--models NEW,OLD"),
        ("--model-column model --models 3.1,3.1", "twice"),
        ("--model-column model --models 3.1,4", "'other'"),
        ("--models correct,CORRECT", "twice"),
        ("--models correct,id --score correct", "--score"),
        ("--models correct,id --unpaired", "share their rows"),
        ("r.csv --unpaired --trust shared-ids", "same content"),
        ("r.csv --unpaired --sequential", "--sequential"),
    ],
)
def test_bad_input(flags, mention, write):
    assert_refused(cli(f"compare {write('r.csv', LONG)} {flags}"), mention)


@pytest.mark.parametrize("row", [",100,0", "NA,NA,NA"])
def test_a_row_of_no_model_is_refused(row, write):
    write("r.csv", f"{LONG}{row}\n")
    assert_refused(cli("compare r.csv --model-column model --models 3.1,other"), "line 302")


def test_unpaired_bounds_hold_and_mirror_each_other():
    draw, misses = np.random.default_rng(0), np.zeros(2)
    for _ in range(60):
        new, old = {"correct": draw.random(30) < 0.7}, {"correct": draw.random(80) < 0.8}
        result = pacbound.compare(new, old, unpaired=True, delta=0.2)
        misses += result.bound < 0.1, result.lower_bound > 0.1
    assert misses.sum() > 0 and misses.max() <= 12
    assert pacbound.compare(old, new, unpaired=True, delta=0.2).bound == -result.lower_bound


def test_unpaired_scores_are_in_their_own_units():
    new, old = {"s": [5, 4, 5] * 30}, {"s": [3, 4] * 40}
    result = pacbound.compare(new, old, unpaired=True, score="s", range=(1, 5))
    shares = [{"s": [(x - 1) / 4 for x in one["s"]]} for one in (new, old)]
    assert result.bound == pytest.approx(
        4 * pacbound.compare(*shares, unpaired=True, score="s").bound
    )
    assert [one["estimate"] for one in result.groups] == pytest.approx([3.5, 14 / 3])


def test_unpaired_models_must_not_share_examples(write):
    line = f"compare {write('r.csv', LONG)} --model-column model --models 3.10,3.1 --unpaired"
    assert_refused(cli(line, "--margin", 0), "drop --unpaired", "--trust shared-ids")
    assert_refused(cli(line, "--cluster", "id"), "drop --unpaired")


@pytest.mark.parametrize(("task", "scorer"), [("hard", "match"), ("easy", "strict")])
def test_unpaired_logs_must_be_of_one_task_and_metric(task, scorer, write):
    def log(task, scorer, number):
        sample = {"id": number, "epoch": 1, "scores": {scorer: {"value": "C"}}}
        return json.dumps(
            {
                "version": 2,
                "status": "success",
                "eval": {"task": task, "dataset": {}},
                "plan": {},
                "samples": [sample],
            }
        )

    files = write("a.json", log("easy", "match", 1)), write("b.json", log(task, scorer, 2))
    assert_refused(cli("compare --unpaired", *files), "task" if task == "hard" else "metrics")


def test_repeats_in_one_arm_are_taken_from_that_arm_alone(write):
    write("new.csv", "id,correct\n" + "".join(f"n{n % 3},1\n" for n in range(60)))
    write("old.csv", "id,correct\n" + "".join(f"o{n},{n % 2}\n" for n in range(60)))
    assert_refused(cli("compare new.csv old.csv --unpaired --margin 0"), "repeated-ids")
    assert cli("compare new.csv old.csv --unpaired --margin 0.3").code == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "is better: its true error is lower than the baseline's by at least 15.1"),
        (
            {"metric": "accuracy"},
            "its true accuracy is higher than the baseline's by at least 15.1",
        ),
        (
            {"score": "correct"},
            "its true mean score is higher than the baseline's by at least 15.1",
        ),
        ({"where": "g=1"}, "its true error, where g=1, is lower"),
        (
            {"by": "g", "metric": "accuracy"},
            "its true accuracy in the 1 slice that was seen is higher",
        ),
        ({"two_sided": True}, "and at most 3"),
    ],
)
def test_a_clear_win_reads_as_one(options, words):
    sides = [{"correct": one, "g": [1] * 100} for one in (NEW, OLD)]
    assert (
        words.replace("15.1", f"{int(-PAIRED * 1000) / 10}")
        in pacbound.compare(*sides, **options).statement
    )
    assert "better" not in pacbound.compare(*reversed(sides), **options).statement
