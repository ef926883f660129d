import pytest

import pacbound
from tests.commands.test_validate import harness_log
from tests.conftest import assert_refused, cli


def table(wrong, ids=range(100)):
    return "id,y_true,y_pred\n" + "".join(f"{i},{i % 2},{(i + (i in wrong)) % 2}\n" for i in ids)


def test_rows_are_paired_by_id_in_any_order(write):
    write("new.csv", table({1, 2, 3, 4}))
    write("old.csv", table({4, 5}, reversed(range(100))))
    result = cli("compare new.csv old.csv --id id --margin 1% --json").json
    expected = pacbound.compare(worse=3, better=1, samples=100, margin=0.01)
    for field in ("bound", "lower_bound", "worse", "better", "empirical_risk", "verdict"):
        assert result[field] == getattr(expected, field)
    assert_refused(cli("compare new.csv old.csv"), "--id")


def test_models_that_never_disagree(write):
    write("new.csv", table({1}))
    result = cli("compare new.csv new.csv --json").json
    assert result["bound"] == pytest.approx(1 - 0.05 ** (1 / 100))
    assert result["lower_bound"] == -result["bound"]
    assert "by position" in result["notices"][0]


def test_a_missing_value_counts_against_each_claim():
    new, old = {"correct": [None, 1, 1, 1, 1, 1]}, {"correct": [1, None, 1, 1, 0, 1]}
    result = pacbound.compare(new, old)
    assert result.bound == pacbound.compare(worse=1, better=1, samples=6).bound
    assert result.lower_bound == pacbound.compare(worse=0, better=2, samples=6).lower_bound
    assert pacbound.compare(new, old, missing="drop").samples == 4


def test_scores_are_compared_in_their_own_units():
    new, old = {"s": [1] * 3 + [5] * 47}, {"s": [5] * 49 + [1]}
    result = pacbound.compare(new, old, score="s", range=(1, 5), margin=1)
    assert result.bound == pytest.approx(4 * pacbound.compare(worse=3, better=1, samples=50).bound)
    assert (result.empirical_risk, result.limit, result.verdict) == (0.16, 1, "pass")
    assert pacbound.compare(new, old, loss="s", range=(1, 5)).empirical_risk == -0.16


def test_slices_and_clusters():
    shared = {"g": ["a"] * 20 + ["b"] * 20, "c": [i // 2 for i in range(40)]}
    new, old = {**shared, "correct": [0, 0] + [1] * 38}, {**shared, "correct": [1] * 40}
    result = pacbound.compare(new, old, by="g", cluster="c")
    assert [(part.samples, part.worse) for part in result.slices] == [(10, 1), (10, 0)]
    assert result.bound == pytest.approx(
        pacbound.compare(worse=1, better=0, samples=10, delta=0.025).bound
    )


def test_logs_bring_their_own_ids(write):
    write("new.jsonl", harness_log([(0, "none", 1), (1, "none", 0)]))
    write("old.jsonl", harness_log([(1, "none", 0), (0, "none", 1)]))
    result = cli("compare new.jsonl old.jsonl --json").json
    assert (result["worse"], result["better"], result["samples"]) == (0, 0, 2)
    write("other.jsonl", harness_log([(0, "none", 1), (1, "none", 0)]).replace('"t"', '"u"'))
    assert_refused(cli("compare new.jsonl other.jsonl"), "label")


@pytest.mark.parametrize(
    ("old", "flags", "mentions"),
    [
        (table({}, range(99)), "--id id", ["old.csv", "'99'"]),
        (table({}, range(101)), "--id id", ["new.csv", "'100'"]),
        (table({}, range(99)), "", ["old.csv", "99 rows"]),
        (table({}, [*range(100), 5]), "--id id", ["old.csv", "line 102", "repeated"]),
        (table({}).replace("\n7,1,1", "\n7,0,0"), "--id id", ["label", "'7'"]),
        (table({}, []), "--id id", ["old.csv"]),
    ],
    ids=range(6),
)
def test_files_of_different_examples_are_refused(old, flags, mentions, write):
    write("new.csv", table({}))
    write("old.csv", old)
    assert_refused(cli(f"compare new.csv old.csv --margin 50% {flags}"), *mentions)


def test_advice():
    result = pacbound.compare(worse=35, better=25, samples=2000, margin=0.01)
    assert "at most 31 worse" in result.advice
    verdicts = [
        pacbound.compare(worse=k, better=25, samples=2000, margin=0.01).verdict for k in (31, 32)
    ]
    assert verdicts == ["pass", "inconclusive"]
    n = result.samples_needed
    there = pacbound.compare(worse=round(n * 0.0175), better=round(n * 0.0125), samples=n)
    assert there.bound == pytest.approx(0.01, rel=0.03)


@pytest.mark.parametrize("limit", ["80%", "80% ", "80%\n"])
def test_a_percentage_is_no_limit_in_a_columns_own_units(limit):
    table, options = {"s": [40] * 500}, {"score": "s", "range": (0, 100)}
    with pytest.raises(pacbound.PacboundError, match="without %"):
        pacbound.validate(table, min_score=limit, **options)
    with pytest.raises(pacbound.PacboundError, match="without %"):
        pacbound.compare(table, table, margin=limit, **options)
