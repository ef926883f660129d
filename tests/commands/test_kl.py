import json
import pickle
import zipfile
from pathlib import Path

import mpmath
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from mpmath import mpf
from safetensors.numpy import save_file
from scipy import integrate, stats

import pacbound
from tests import oracle
from tests.conftest import assert_refused, cli


def divergence(mean, std, prior_mean, prior_std, order=None):
    options = {"prior_mean": prior_mean, "prior_std": prior_std, "order": order}
    return pacbound.kl(posterior_mean=mean, posterior_std=std, **options)


@pytest.mark.parametrize("order", [1, 1.5, 2, 7])
@pytest.mark.parametrize("std", [0.2, 1.55])
def test_against_numerical_integration(order, std):
    q, p = stats.norm(0.4, std), stats.norm(-0.3, 1.5)
    if order == 1:
        expected = integrate.quad(
            lambda x: q.pdf(x) * (q.logpdf(x) - p.logpdf(x)), -30, 30, points=[0]
        )[0]
    else:
        moment = integrate.quad(
            lambda x: np.exp(order * q.logpdf(x) + (1 - order) * p.logpdf(x)), -60, 60, points=[0]
        )
        expected = np.log(moment[0]) / (order - 1)
    assert divergence(0.4, std, -0.3, 1.5, order).divergence == pytest.approx(expected, rel=1e-7)


@given(
    st.floats(-12, 1),
    st.booleans(),
    st.sampled_from([0.0, 1e-9, 3.0]),
    st.sampled_from([1, 2, 1.25]),
)
def test_rounded_up_even_next_to_the_prior(exponent, wider, mean, order):
    std = 0.75 * (1 + 10**exponent) ** (1 if wider else -1)
    q, p, d, a = mpf(std), mpf(0.75), mpf(mean), mpf(order)
    v = a * p**2 + (1 - a) * q**2
    assume(v > 0.001)
    expected = mpmath.log(p / q) + (q**2 + d**2) / (2 * p**2) - mpf(1) / 2
    if order > 1:
        expected = mpmath.log(p / q) + mpmath.log(p**2 / v) / (2 * (a - 1)) + a * d**2 / (2 * v)
    oracle.assert_just_above(divergence([mean], [std], 0, 0.75, order).divergence, expected)


def test_every_format_gives_the_same_parts(write):
    rng = np.random.default_rng(0)
    # Small multiples of 1/8 are exact in every float type. One tensor spans several pieces.
    means = {"w": rng.integers(-16, 16, (300, 250)) / 8, "b": np.array([0.5, -1.0])}
    np.savez("prior.npz", **{name: np.flip(mean) for name, mean in means.items()})
    np.savez_compressed(
        "a.npz", **{name: np.asfortranarray(mean, ">f4") for name, mean in means.items()}
    )
    save_file({name: mean.astype(np.float16) for name, mean in means.items()}, "b.safetensors")
    header, data = {"__metadata__": {}}, b""
    for name, mean in means.items():
        raw = (mean.astype(np.float32).view(np.uint32) >> 16).astype("<u2").tobytes()
        header[name] = {
            "dtype": "BF16",
            "shape": mean.shape,
            "data_offsets": [len(data), len(data + raw)],
        }
        data += raw
    text = json.dumps(header).encode()
    write("c.safetensors", len(text).to_bytes(8, "little") + text + data)
    expected = {name: np.square(mean - np.flip(mean)).sum() / 8 for name, mean in means.items()}
    for name in ("a.npz", "b.safetensors", "c.safetensors"):
        line = f"kl --posterior-mean {name} --posterior-std 2 --prior-mean prior.npz --prior-std 2"
        result = cli(line, "--json").json
        assert (result["tensors"], result["parameters"]) == (pytest.approx(expected), 75_002)
        assert (
            float(cli(line, "--format", "value").out)
            == result["divergence"]
            >= sum(expected.values())
        )


def test_a_number_stands_for_every_weight(write):
    np.save("m.npy", np.zeros(70_000))
    assert divergence("m.npy", 1, 0, 2).divergence == pytest.approx(70_000 * (np.log(2) - 3 / 8))


@pytest.mark.parametrize(
    ("std", "mentions"),
    [
        ({"w": np.ones(4)}, ["'w'", "(4,)", "(3,)"]),
        ({"v": np.ones(3)}, ["'v'", "absent"]),
        ({"w": np.array([1, 0, 1.0])}, ["'w'", "not positive"]),
        ({"w": np.array([1, np.nan, 1])}, ["'w'", "NaN"]),
        ({"w": np.array([1, None, 1])}, ["pickled"]),
        ({"w": np.full(3, 2.0)}, ["'w'", "infinite", "--order"]),
    ],
)
def test_bad_tensors_are_refused_by_name(std, mentions, write):
    np.savez("mean.npz", w=np.zeros(3))
    np.savez("std.npz", **std)
    line = "kl --posterior-mean mean.npz --posterior-std std.npz --prior-mean 0 --prior-std 1"
    assert_refused(cli(line, "--order", 2), *mentions)


def test_bad_files(write):
    write("old.pt", pickle.dumps({"w": 1}))
    with zipfile.ZipFile("new.pt", "w") as archive:
        archive.writestr("model/data.pkl", pickle.dumps({}))
    np.save("whole.npy", np.ones(99))
    save_file({"w": np.ones(99)}, "whole.safetensors")
    for name in ("npy", "safetensors"):
        write(f"cut.{name}", Path(f"whole.{name}").read_bytes()[:-8])
    line = "kl --posterior-std 1 --prior-mean 0 --prior-std 1 --posterior-mean"
    for name in ("old.pt", "new.pt"):
        assert_refused(cli(line, name), name, "pickled", "save_file")
    for name in ("cut.npy", "cut.safetensors"):
        assert_refused(cli(line, name), name, "cut off")
    assert_refused(cli(line, "nan"), "--posterior-mean nan")
