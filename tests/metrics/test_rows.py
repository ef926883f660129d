"""Rows that are repeated, lost or put in the wrong class must not earn a metric its pass."""

import json

import pytest

import pacbound
from tests.conftest import assert_refused, cli


def inspect_log(values):
    samples = [
        {
            "id": sample,
            "epoch": epoch,
            "scores": {"s": {"value": value}},
            "metadata": {"y": sample % 2},
        }
        for sample in range(200)
        for epoch, value in enumerate(values, 1)
    ]
    return json.dumps(
        {"status": "success", "eval": {"task": "t", "dataset": {}}, "samples": samples}
    )


@pytest.mark.parametrize(
    "line",
    [
        "validate r --metric p95 --loss s",
        "validate r --metric auc --label metadata.y --prediction s",
        "validate r --metric precision --label metadata.y --prediction s",
        "validate r --metric f1 --label metadata.y --prediction s",
        "threshold r --min-recall 0.5 --label metadata.y --prediction s",
    ],
)
def test_repeats_in_a_log_are_averaged_only_for_a_mean(line, write):
    write("r", inspect_log([1, 0, 0]))
    assert_refused(cli(line), "--where epoch=1")
    assert cli(f"{line} --where epoch=1").code == 0
    recall = cli("validate r --metric recall --label metadata.y --prediction s --json").json
    assert (recall["samples"], recall["estimate"]) == (100, pytest.approx(1 / 3))


def test_repeated_ids_do_not_average_a_tail_away():
    table = {"id": [*range(60)] * 100, "ms": [1000] * 60 + [10] * 5940}
    with pytest.raises(pacbound.FileError, match="repeated-ids"):
        pacbound.validate(table, loss="ms", metric="p95", max=100)
    table["ms"] = [10] * 6000
    assert pacbound.validate(table, loss="ms", metric="p95", max=100).verdict == "pass"


@pytest.mark.parametrize(
    ("label", "prediction", "positive"),
    [
        ([1] * 9 + [0] * 200, [1] * 9 + [90] * 200, 1),
        ([2] * 9 + [1] * 200, [1] * 9 + [0] * 200, 2),
        (["spam"] + ["ham"] * 200, ["spam"] + ["timeout"] * 200, "spam"),
        (["yes"] * 9 + ["no", False, True] * 99, ["yes"] * 9 + ["no", True, False] * 99, "yes"),
    ],
)
def test_what_is_not_the_positive_label_is_not_always_a_negative(label, prediction, positive):
    options = {"metric": "specificity", "min": 0.98, "positive": positive}
    with pytest.raises(pacbound.FileError, match="stray-labels"):
        pacbound.validate(label=label, prediction=prediction, **options)
    trusted = pacbound.validate(label=label, prediction=prediction, trust="stray-labels", **options)
    assert trusted.verdict == "pass"


@pytest.mark.parametrize("name", [lambda task, attempt: f"{task}-{attempt}", lambda _, n: n])
def test_a_row_that_comes_twice_is_not_a_second_attempt(name):
    rows = [(task, name(task, n), n % 2) for task in range(200) for n in range(2)]

    def verdict(rows):
        table = dict(zip(("task_id", "id", "correct"), zip(*rows, strict=True), strict=True))
        return pacbound.validate(table, metric="pass^2", cluster="task_id", min=0.1).verdict

    assert verdict(rows) == "fail"
    with pytest.raises(pacbound.FileError, match="two attempts"):
        verdict(rows * 5)


def test_questions_of_subtasks_are_not_attempts_at_one_task(write):
    row = {"doc": {}, "target": "a", "arguments": {}, "resps": [], "filtered_resps": []}
    for subtask in range(2):
        rows = (
            row | {"doc_id": i, "doc_hash": f"{subtask}-{i}", "metrics": ["acc"], "acc": subtask}
            for i in range(50)
        )
        write(f"logs/samples_{subtask}.jsonl", "\n".join(map(json.dumps, rows)))
    assert_refused(cli("validate logs --metric pass@2 --cluster doc_id"), "only 1 attempt")


def test_clusters_do_not_hide_ids_that_groups_share():
    rows = [(g, f"{g}{i // 2}", i, 1) for g in ("en", "fr") for i in range(200)]
    names = ("language", "doc_id", "question_id", "correct")
    table = dict(zip(names, zip(*rows, strict=True), strict=True))
    with pytest.raises(pacbound.FileError, match="shared-ids"):
        pacbound.validate(table, macro="language", cluster="doc_id", max=0.5)


def test_groups_that_are_one_number_are_not_merged():
    with pytest.raises(pacbound.FileError, match=r"'3.10' and '3.1'"):
        pacbound.validate(loss=[0, 1, 0], gap=["3.1", "3.10", "3.9"])
    assert len(pacbound.validate(loss=[0, 1, 0], gap=["1", "1.0", "2"]).groups) == 2


@pytest.mark.parametrize(
    "options", [{"gap": "label"}, {"metric": "balanced-accuracy"}, {"metric": "macro-f1"}]
)
def test_dropping_missing_results_does_not_drop_a_group(options):
    table = {"label": ["a", "b", "c"], "prediction": ["a", "b", None]}
    with pytest.raises(pacbound.FileError, match=r"no result in the (group|class) 'c'"):
        pacbound.validate(table, missing="drop", **options)


def test_a_slice_that_lacks_a_class_is_named():
    labels, slices = ["a", "b", "c", "a", "b"], ["x", "x", "x", "y", "y"]
    record = pacbound.validate(label=labels, prediction=labels, by=slices, metric="macro-f1")
    assert "3 classes" not in record.statement
    assert "'y', lack a class" in record.notices[0]


@pytest.mark.parametrize(
    ("text", "more", "mention"),
    [
        ("v\n90%\n", "--metric p95 --loss v --max 80", "--range 0 1"),
        ("v\n90%\n", "--metric p95 --loss v --max 80 --range 0 1", "anything"),
        ("v\n20\n", "--metric p5 --score v --min 90%", "without %"),
        ("v\n20\n", "--metric p5 --score v --min 90% --range 0 100", "without %"),
        ("label,pred\n0,90%\n", "--metric specificity --threshold 50", "with % too"),
        ("g,score\na,0\nb,0\n", "--gap g --range 0 2 --max 1 --adaptive --runs 2", "--score"),
    ],
)
def test_a_limit_is_in_the_units_of_the_column(text, more, mention, write):
    assert_refused(cli("validate", write("r", text), *more.split()), mention)
