"""What every metric must do. A new one joins by adding its population."""

import json

import numpy as np
import pytest
from scipy.stats import binom

import pacbound
from pacbound.metrics.catalogue import NAMES
from tests.conftest import assert_refused, cli
from tests.metrics.populations import POPULATIONS, SLOW_POPULATIONS

every_metric = pytest.mark.parametrize("population", POPULATIONS.values(), ids=POPULATIONS)
with_slow_ones = pytest.mark.parametrize(
    "population", (POPULATIONS | SLOW_POPULATIONS).values(), ids=POPULATIONS | SLOW_POPULATIONS
)
SLICEABLE = {name: one for name, one in POPULATIONS.items() if "shares" not in one.options}


def figures(record):
    return [record.at_least, record.estimate, record.at_most]


def proved(record):
    return record.at_least if record.higher_is_better else record.at_most


def interval(record):
    """A side that is not bounded ends at the estimate."""
    ends = record.at_least, record.at_most
    return [record.estimate if end is None else end for end in ends]


def with_gaps(rows, population, is_missing):
    cells = zip(rows[population.result].tolist(), is_missing, strict=True)
    # Among texts, None is an empty text.
    gap = "NA" if population.options["metric"] in ("wer", "cer") else None
    return rows | {population.result: [gap if missing else cell for cell, missing in cells]}


def as_csv(rows):
    lines = [rows, *zip(*rows.values(), strict=True)]
    return "".join(",".join("NA" if c is None else str(c) for c in line) + "\n" for line in lines)


def as_flags(options):
    words = (np.ravel([value]).tolist() for value in options.values())
    return [
        word for key, value in zip(options, words, strict=True) for word in (f"--{key}", *value)
    ]


def test_every_name_has_a_population():
    covered = {population.options["metric"] for population in POPULATIONS.values()}
    examples = {"p95": "p80", "pass@K": "pass@2", "pass^K": "pass^2"}
    assert {examples.get(name, name) for name in NAMES} <= covered


@every_metric
@pytest.mark.parametrize("has_gaps", [False, True])
def test_both_sides_cover_the_truth(population, has_gaps):
    """A large delta makes misses common enough that few trials would show too many."""
    rng, delta, too_high, too_low = np.random.default_rng(0), 0.3, 0, 0
    trials = 36
    for trial in range(trials):
        rows = population.draw(rng, 40)
        if has_gaps:  # Results go missing by their value, so dropping them would mislead.
            values = np.unique(rows[population.result], return_inverse=True)[1] * (-1) ** trial
            rows = with_gaps(rows, population, (values >= values.mean()) & (rng.random(40) < 0.3))
        record = pacbound.validate(**rows, **population.options, delta=delta)
        too_high += record.at_least is not None and record.at_least > population.truth
        too_low += record.at_most is not None and record.at_most < population.truth
    assert max(too_high, too_low) <= binom.isf(0.01, trials, delta)


@with_slow_ones
def test_the_estimate_is_the_textbook_one_and_the_bounds_close_in(population):
    rows = population.draw(np.random.default_rng(1), 2000)
    record = pacbound.validate(**rows, **population.options)
    assert record.estimate == pytest.approx(population.estimate(**rows), abs=1e-12)
    low, high = interval(record)
    assert low <= record.estimate <= high < low + 0.16 * max(1, population.truth)
    assert (low < record.estimate < high) == population.has_both_sides
    assert proved(record) != record.estimate
    assert record.higher_is_better == population.higher_is_better
    assert ("at least" if population.higher_is_better else "at most") in record.statement


@with_slow_ones
def test_missing_results_only_widen_the_bounds(population):
    rng = np.random.default_rng(2)
    rows = population.draw(rng, 200)
    whole = pacbound.validate(**rows, **population.options)
    gappy = with_gaps(rows, population, rng.random(200) < 0.1)
    record = pacbound.validate(**gappy, **population.options)
    if population.has_both_sides:
        assert record.at_least <= whole.at_least
        assert record.at_most >= whole.at_most
        assert record.at_most - record.at_least > whole.at_most - whole.at_least
    else:
        assert proved(record) != proved(whole)
        assert (proved(record) < proved(whole)) == population.higher_is_better
    assert "missing" in " ".join(record.notices)


@every_metric
def test_row_order_does_not_matter(population):
    rng = np.random.default_rng(3)
    rows = with_gaps(population.draw(rng, 200), population, rng.random(200) < 0.05)
    order = rng.permutation(200)
    shuffled = {name: [column[i] for i in order] for name, column in rows.items()}
    first, second = (pacbound.validate(**one, **population.options) for one in (rows, shuffled))
    assert figures(first) == pytest.approx(figures(second), abs=1e-12)


@every_metric
def test_library_command_line_and_gate_agree(population, write):
    rows = population.draw(np.random.default_rng(4), 400)
    record = pacbound.validate(**rows, **population.options)
    options = {name: name for name in rows} | population.options
    file = write("r.csv", as_csv(rows))
    side, other = ("min", "max") if population.higher_is_better else ("max", "min")
    step = 1e-6 if population.higher_is_better else -1e-6
    for limit, code in ((proved(record) - step, 0), (proved(record) + step, 3)):
        ran = cli("validate --json", file, *as_flags(options | {side: limit}))
        settings = options | {"name": "a", "command": "validate", "file": file, side: limit}
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
        gate = cli("gate --json", write("g.toml", "[[check]]\n" + "".join(lines)))
        assert (ran.code, gate.code) == (code, code), (ran.err, gate.err)
        for fields in (ran.json, gate.json["checks"][0]):
            found = [fields[name] for name in ("at_least", "estimate", "at_most")]
            assert found == pytest.approx(figures(record), abs=1e-9)
    assert ran.json["advice"]
    value = cli("validate --format value", file, *as_flags(options))
    assert float(value.out) == pytest.approx(proved(record), abs=1e-9)
    assert_refused(cli("validate", file, *as_flags(options | {other: 0.5})), f"use --{side}")


@pytest.mark.parametrize("population", SLICEABLE.values(), ids=SLICEABLE)
def test_slices_and_runs_share_delta(population):
    rng = np.random.default_rng(5)
    first, second = population.draw(rng, 120), population.draw(rng, 120)
    if "cluster" in second:
        second["cluster"] += 1000
    both = {name: np.concatenate([first[name], second[name]]) for name in first}
    sliced = pacbound.validate(**both, **population.options, by=["a"] * 120 + ["b"] * 120)
    halved = pacbound.validate(**first, **population.options, delta=0.025)
    chosen = pacbound.validate(**first, **population.options, runs=2)
    own = next(one for one in sliced.slices if one.name == "a")
    assert figures(own) == pytest.approx(figures(halved), abs=1e-9)
    assert figures(chosen) == pytest.approx(figures(halved), abs=1e-9)
