"""The ways of typing a number, and the refusal of bad ones."""

import decimal
from fractions import Fraction

import numpy as np
import pytest

import pacbound
from tests.conftest import assert_refused, cli


def test_three_verdicts_against_three_percent():
    codes = [cli(f"validate -k {k} -n 2000 --max-risk 3%").code for k in range(46, 76)]
    assert codes == [0] * 2 + [3] * 26 + [1] * 2


@pytest.mark.parametrize(
    "line",
    [
        "-k 37 -n 2_000 --max-risk 0.03",
        "--errors 37 --samples 2,000 --min-accuracy 97%",
        "--correct 1963 -n 2e3 --max-risk 3% --confidence 95%",
        "--accuracy 0.9815 -n 2000 --max-risk 3% --delta 5%",
    ],
)
def test_spellings_agree(line):
    result = cli(f"validate {line} --json").json
    assert (result["errors"], result["limit"], result["delta"]) == (37, 0.03, 0.05)
    assert result["bound"] == pytest.approx(0.0242665303772)


@pytest.mark.parametrize(
    "size",
    ["--hypotheses 2^64", "--hypotheses 2**64", f"--hypotheses {2**64}", "--parameters 2",
     "--parameters 8 --bits-per-parameter 8", "--log-hypotheses 44.3614195558365"],
)  # fmt: skip
def test_class_sizes_agree(size):
    result = cli(f"finite -k 0 -n 1000 {size} --json").json
    assert result["bound"] == pytest.approx(1 - (0.05 / 2**64) ** 0.001, rel=1e-12)


def test_classes_too_large_for_a_float():
    expected = pacbound.finite(errors=0, samples=10**6, log_hypotheses=5000 * np.log(10)).bound
    for size in (10**5000, "10^5000", "1e5000"):
        assert pacbound.finite(errors=0, samples=10**6, hypotheses=size).bound == pytest.approx(
            expected
        )


def test_an_accuracy_is_rounded_against_each_bound():
    result = pacbound.validate(accuracy="0.98", samples=1234)
    assert result.bound == pacbound.validate(errors=25, samples=1234).bound
    assert result.lower_bound == pacbound.validate(errors=24, samples=1234).lower_bound
    assert "--errors" in result.notices[0]
    assert pacbound.validate(accuracy=0.9815, samples=2000).notices == ()


def test_two_sided_halves_delta_except_for_hoeffding():
    for method, delta in (("binomial", 0.025), ("hoeffding", 0.05)):
        both = pacbound.validate(errors=370, samples=2000, two_sided=True, method=method)
        one = pacbound.validate(errors=370, samples=2000, delta=delta, method=method)
        assert (both.bound, both.lower_bound) == pytest.approx((one.bound, one.lower_bound))


def test_python_numbers_and_a_foreign_decimal_context():
    expected = pacbound.validate(errors=37, samples=2000, max_risk=0.03)
    with decimal.localcontext(prec=2):
        result = pacbound.validate(
            correct=np.int64(1963),
            samples=2000.0,
            max_risk=Fraction(3, 100),
            delta=np.float32(0.05),
        )
    assert (result.bound, result.statement) == (expected.bound, expected.statement)


@pytest.mark.parametrize(
    ("line", "mentions"),
    [
        ("validate -k 1 -n 10 --max-risk 3", ["--max-risk 3", "3%"]),
        ("validate -k 1 -n 10 --max-risk 1", ["--max-risk 1", "1%"]),
        ("validate -k 1 -n 10 --max-risk 0.99999999999999999999", ["anything would pass"]),
        ("validate -k 1 -n 10 --min-accuracy 0", ["--min-accuracy 0"]),
        ("validate -k 1 -n 10 --max-risk ''", ["--max-risk"]),
        ("validate -k 1 -n 10 --max-risk 0,03", ["decimal point"]),
        ("validate -k 1 -n 10 --max-risk 3% --max-risk 90%", ["--max-risk", "twice"]),
        ("validate -k 1 -n 10 --max-risk 3% --min-accuracy 97%", ["--max-risk", "--min-accuracy"]),
        ("validate -k -1 -n 10", ["--errors -1"]),
        ("validate -k 11 -n 10", ["--errors 11"]),
        ("validate -k 1.5 -n 10", ["--errors 1.5"]),
        ("validate -k 1.000 -n 10000", ["--errors 1.000", "thousands"]),
        ("validate -k 1 -n 1e400", ["--samples 1e400"]),
        ("validate -k 1 -n 1e999999999999", ["--samples"]),
        ("validate -k 0 -n 0", ["--samples 0"]),
        ("validate -k 1", ["--samples"]),
        ("validate -k 1 --correct 9 -n 10", ["--errors", "--correct"]),
        ("validate -k 1 -n 10 --delta 0.95", ["--delta 0.95", "--confidence"]),
        ("validate -k 1 -n 10 --delta 0", ["--delta 0"]),
        ("validate -k 1 -n 10 --confidence 95", ["95%"]),
        ("validate -k 1 -n 10 --confidence 100%", ["--confidence"]),
        ("validate --risk 0.1 -n 10 --method binomial", ["--method binomial", "--errors"]),
        ("validate --risk 0.1 -n 10 --method gaffke", ["--method gaffke"]),
        ("validate -k 1 -n 10 --min-score 0.5", ["--min-score"]),
        ("validate -k 1 -n 10 --json --format csv", ["--json", "--format"]),
        ("validate -k 1 -n 10 --max-rsk 3%", ["--max-rsk"]),
        ("valdate", ["validate"]),
        ("finite -k 1 -n 10", ["--hypotheses"]),
        ("finite -k 1 -n 10 --hypotheses 9^9^9^9", ["--hypotheses 9^9^9^9"]),
        ("finite -k 1 -n 10 --hypotheses 10^1e20", ["--hypotheses"]),
        ("finite -k 1 -n 10 --hypotheses 0.5", ["--hypotheses 0.5"]),
        ("finite -k 1 -n 10 --hypotheses 5 --bits-per-parameter 8", ["--parameters"]),
        ("seeger -k 1 -n 10 --kl -1", ["--kl -1"]),
        ("seeger -k 1 -n 10 --kl 1 --mc-delta 0.01", ["--mc-samples"]),
        ("seeger -k 1 -n 10 --kl 1 --mc-samples 9 --mc-delta 0.05", ["--mc-delta 0.05"]),
        ("seeger -k 6 -n 10 --kl 1 --prior-samples 5", ["--errors 6"]),
        ("seeger -k 0 -n 10 --kl 1 --prior-samples 10", ["--prior-samples 10"]),
        ("seeger -k 1 -n 10 --kl 1 --constant exact --chromatic-number 2", ["--constant"]),
        ("catoni -k 1 -n 10 --kl 1 --lambda 5 --grid-ratio 2", ["--lambda", "--grid-ratio"]),
        ("catoni -k 1 -n 10 --kl 1 --grid-ratio 1", ["--grid-ratio 1"]),
        ("renyi -k 1 -n 10 --divergence 1 --order 1", ["--order 1"]),
        ("log-loss --risk 1 --kl 1 -n 10", ["--sub-gaussian"]),
        ("log-loss --risk 1 --kl 1 -n 10 --sub-gamma 1 1", ["--sub-gamma", "--tempering"]),
        ("log-loss --risk 3 --kl 1 -n 10 --range 0 2", ["--risk 3"]),
        ("log-loss --risk 1 --kl 1 -n 10 --range 0 2 --max-loss 2", ["--max-loss 2"]),
        ("compare --worse 6 --better 5 -n 10", ["--worse 6"]),
        ("compare --worse 1 --better 1 -n 10 --margin 1", ["--margin 1", "1%"]),
        ("samples-needed --max-risk 3% --risk 3%", ["--risk 3%"]),
        ("samples-needed --max-risk 3% --true-risk 4%", ["--true-risk 4%"]),
        ("samples-needed --max-risk 0", ["--max-risk 0"]),
        ("samples-needed --gap 1e-9", ["10^12"]),
        ("samples-needed --max-risk 3% --power 90%", ["--true-risk"]),
    ],
)
def test_refusal_names_the_flag_and_the_fix(line, mentions):
    assert_refused(cli(line), *mentions)


@pytest.mark.parametrize("bad", ["nan", "inf", "-inf", "NaN%", float("nan"), True, [1], "１"])
@pytest.mark.parametrize("name", ["samples", "risk", "kl", "delta", "max_risk", "priors"])
def test_only_numbers_get_in(name, bad):
    with pytest.raises(pacbound.PacboundError, match=f"^{name}="):
        pacbound.seeger(**{"samples": 100, "risk": 0.1, "kl": 1, "max_risk": 0.9, name: bad})


def test_a_misspelt_keyword_is_not_ignored():
    with pytest.raises(pacbound.PacboundError, match="'max_rsk'; did you mean max_risk"):
        pacbound.validate(errors=99, samples=100, max_rsk=0.03)


def test_compression_counts_the_bits_of_a_file(write):
    write("model.bin", b"x" * 100)
    options = "compression -k 0 -n 5000 --format value"
    assert cli(f"{options} --model-file model.bin").out == cli(f"{options} --bits 800").out
    free = float(cli(f"{options} --bits 800 --prefix-free").out)
    assert free == pytest.approx(1 - (0.05 / 2**800) ** (1 / 5000))
    write("empty.bin", b"")
    write("pointer.bin", "version https://git-lfs.github.com/spec/v1\n")
    for name in ("empty.bin", "pointer.bin", "absent.bin", "."):
        assert_refused(cli(f"{options} --model-file {name}"), name)
