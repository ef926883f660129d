"""The numbers that a picture shows, read back from the drawn figure."""

import math

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats import beta, binom

from tests.conftest import EXAMPLES, cli


@pytest.fixture
def drawn(write, monkeypatch):
    """Runs a line with --plot, and gives its record and the points of its lines, by label."""
    figures, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda f, *a, **k: figures.append(f) or save(f, *a, **k))

    def draw(line):
        record = cli(line.replace("{}", f"'{EXAMPLES}'"), "--json", "--plot", "p.svg").json
        lines = {}
        for curve in (curve for axes in figures[-1].axes for curve in axes.lines):
            lines.setdefault(curve.get_label(), []).append(curve.get_xydata())
        return record, lines

    return draw


@pytest.mark.parametrize("source", ["-k 30 -n 2000", "r.csv"])
def test_the_curves_are_the_bounds_at_other_sizes(source, drawn, write):
    write("r.csv", "correct\n" + "0\n" * 30 + "1\n" * 1970)
    _, lines = drawn(f"validate {source} --max-risk 3% --runs 2")
    sizes, bounds = lines["binomial"][0].T
    errors = np.ceil(30 * (sizes / 2000))
    assert (sizes.min(), sizes.max()) == (500, 64_000)
    assert bounds == pytest.approx(beta.isf(0.025, errors + 1, sizes - errors))
    textbook = errors / sizes + np.sqrt(math.log(80) / (2 * sizes))
    assert lines["hoeffding"][0][:, 1] == pytest.approx(textbook)
    assert lines["this result"][0][0] == pytest.approx([2000, beta.isf(0.025, 31, 1970)])
    assert (lines["limit"][0][0, 1], lines["observed"][0][0, 1]) == (0.03, 0.015)


def test_the_curve_of_a_pac_bayes_bound(drawn):
    _, lines = drawn("mcallester --risk 0.1 --kl 10 -n 1500 --prior-samples 500")
    sizes, bounds = lines["mcallester"][0].T
    assert bounds == pytest.approx(0.1 + np.sqrt((10 + np.log(40 * sizes**0.5)) / (2 * sizes)))


def test_the_chance_of_passing(drawn):
    _, lines = drawn("samples-needed --max-risk 20% --true-risk 10%")
    sizes, chances = lines["chance of passing"][0].T
    assert chances == pytest.approx(binom.cdf(binom.ppf(0.05, sizes, 0.2) - 1, sizes, 0.1))


def test_the_curve_of_a_plan(drawn):
    _, lines = drawn("samples-needed --max-risk 1%")
    sizes, bounds = lines["binomial"][0].T
    assert bounds == pytest.approx(1 - 0.05 ** (1 / sizes))
    assert lines["examples needed"][0].tolist() == [[299, 0.01]]


@pytest.mark.parametrize(
    ("line", "parts"),
    [
        ("validate {}/predictions.csv --by region --max-risk 8%", "slices"),
        ("batch validate {}/models.csv --max-risk 9%", "rows"),
    ],
)
def test_intervals_run_from_the_lower_to_the_upper_bound(line, parts, drawn):
    record, lines = drawn(line)
    assert len(lines["pass"]) == len(record[parts])
    for row, part in enumerate(record[parts]):
        k, n, delta = part["errors"], part["samples"], part["delta_spent"]["bound"]
        ends = beta.ppf(delta, k, n - k + 1), beta.isf(delta, k + 1, n - k)
        assert lines["pass"][row][:, 0] == pytest.approx(ends)
        assert lines["observed"][row][0] == pytest.approx([k / n, row])
        assert lines["limit"][row][0, 0] == part["limit"]


def test_a_score_is_drawn_in_its_own_units(drawn):
    record, lines = drawn("validate {}/ratings.jsonl --score rating --range 1 5 --min-score 4.2")
    ends = 5 - 4 * record["lower_bound"], record["score_lower_bound"]
    assert lines["pass"][0][:, 0] == pytest.approx(ends)
    assert lines["limit"][0][0, 0] == pytest.approx(4.2)
