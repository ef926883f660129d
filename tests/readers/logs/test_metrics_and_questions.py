import json

import pytest

from tests.readers.logs.test_logs import (
    as_eval,
    as_json,
    harness_sample,
    inspect_header,
    inspect_sample,
    lines,
)
from tests.readers.reading import read, refusal


def harness(**metrics):
    return lines(harness_sample(n, filter="f", metrics=list(metrics), **metrics) for n in (0, 1))


def inspect(*samples, **header):
    return as_json(inspect_header([1]) | header, samples)


@pytest.mark.parametrize("name", ["wer", "CER", "word_perplexity", "brier_score", "bits_per_byte"])
def test_a_loss_is_never_the_default(name):
    for content in (
        harness(**{name: 0.9}),
        inspect(inspect_sample(1, 0, scores={name: {"value": 1}})),
    ):
        log = read(content).table.log
        assert (log.losses, log.scores, log.default_score) == ((name,), (), None)


@pytest.mark.parametrize("name, is_known", [("acc_norm", True), ("power", False), ("cert", False)])
def test_unknown_directions(name, is_known):
    log = read(harness(**{name: 1})).table.log
    assert (log.default_score, log.unknown_direction) == (name, () if is_known else (name,))


def test_a_letter_grade_shows_the_direction():
    assert read(inspect(inspect_sample(1, "C"))).table.log.unknown_direction == ()
    assert read(inspect(inspect_sample(1, 0.5))).table.log.unknown_direction == ("judge",)


def test_a_metric_that_is_an_object():
    log = read(harness(m={"acc": 1, "wer": 0})).table.log
    assert (log.scores, log.losses, log.default_score) == (("m.acc",), ("m.wer",), None)


def test_predictions_alone_are_refused_until_they_are_graded():
    assert "`--predict_only`" in refusal(harness(bypass=None))
    graded = [harness_sample(n, metrics=["bypass"], bypass=None, judge=n) for n in (0, 1)]
    assert read(lines(graded)).table.log.scores == ("judge",)


@pytest.mark.parametrize("write", [lines, json.dumps])
@pytest.mark.parametrize("key", ["doc_hash", "doc"])
def test_old_logs_may_join_subtasks_but_not_filters(write, key):
    def log(documents):
        return write([harness_sample(0, acc=1, **{key: document}) for document in documents])

    assert read(log("ab")).table.log.question == ("doc_hash" if key == "doc_hash" else None)
    assert "3 repeats the document '0', as older logs do for each filter" in refusal(log("aba"))


def question(**fields):
    result = read(inspect(inspect_sample(1, "C", **fields)))
    assert result.table.log.task == "t"
    return result.column(result.table.log.question)


def test_the_digest_depends_on_question_and_target_only():
    chat = [
        {"id": "x", "role": "system", "content": "Be brief."},
        {"id": "y", "role": "user", "content": [{"type": "text", "text": "1+1?"}]},
    ]
    plain = question(input="1+1?", target="2")
    assert question(input=chat, target=["2"], output={"model": "m"}) == plain
    assert question(input="1+2?", target="2") != plain != question(input="1+1?", target="3")
    assert question(choices=["2", "3"], target="A") == question(choices=["3", "2"], target="B")
    assert question(choices=["2", "3"], target="A") != question(choices=["2", "3"], target="B")


def test_epochs_share_a_digest():
    samples = [inspect_sample(1, "C", epoch, input=f"try {epoch}") for epoch in (2, 1)]
    result = read(as_json(inspect_header([1], epochs=2), samples))
    assert result.column("question_hash") == question(input="try 1") * 2


@pytest.mark.parametrize("write", [as_json, as_eval])
def test_early_stopping(write):
    def log(ids, stops):
        results = {"early_stopping": {"early_stops": stops}}
        return write(inspect_header(ids) | {"results": results}, [inspect_sample(1, "C")])

    assert "early stopping skipped 1" in refusal(log([1, 2], [{"id": 2, "epoch": 1}]))
    assert len(read(log([1], [])).rows) == 1


@pytest.mark.parametrize("reducer", ["max", "mean", None])
def test_reducers(reducer):
    for header in (
        inspect_header([1], epochs_reducer=[reducer]),
        {"results": {"scores": [{"reducer": reducer}]}},
        {"reductions": [{"reducer": reducer}]},
    ):
        notices = read(inspect(inspect_sample(1, "C"), **header)).notices
        assert ("reducer" in notices) == (reducer == "max")
