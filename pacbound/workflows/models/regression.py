"""`regression`: Bayesian and second-order linear regression on a table."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pacbound.errors import FileError, InputError
from pacbound.models.regression import Floats, Model, Posterior
from pacbound.numerics.rounding import show
from pacbound.options.flags import Given
from pacbound.readers.arrays.matrix import data_columns, read_matrix
from pacbound.readers.columns import position_of
from pacbound.readers.detect import open_table
from pacbound.results.chart import Chart, Series
from pacbound.results.fits import RegressionFit

MAX_FEATURES = 1000
_WITHIN = (-1e30, 1e30)


def regression(given: Given) -> RegressionFit:
    if "file" not in given:
        raise InputError("regression needs a table; run `pacbound regression FILE --target COL`")
    method, notices = given.get("method", "bayes"), list[str]()
    features, x, y = _read(given, given["file"], None, notices)
    test = _read(given, given["test"], features, notices)[1:] if "test" in given else None
    model = Model(x, y, float(given.get("noise_std", 1)), float(given.get("prior_std", 1)))
    fits = {"bayes": model.bayes()}
    if method == "second-order":
        fits[method] = model.second_order(given.get("seed", 0))
    fit = fits[method]
    tested = {name: model.log_likelihood(one, *test) for name, one in fits.items()} if test else {}
    trained = model.log_likelihood(fit, x, y)
    residual_std = math.sqrt(np.square(y - x @ fit.mean).mean())
    if residual_std > 1.5 * model.noise_std:
        notices.append(
            f"The residuals' spread is {show(residual_std)}, but the model assumes "
            f"{show(model.noise_std)}: it is misspecified, which makes the Bayes posterior too "
            f"sure. Raise --noise-std{', or try --method second-order' * (method == 'bayes')}."
        )
    rows, score = ("test", tested[method]) if test else ("training", trained)
    return RegressionFit(
        command="regression",
        method=method,
        coefficients=[*features, "(intercept)"],
        mean=fit.mean.tolist(),
        covariance=list(map(tuple, (fit.root @ fit.root.T).tolist())),
        samples=len(y),
        log_evidence=model.log_evidence(),
        elbo=model.elbo(fit),
        residual_std=residual_std,
        train_log_likelihood=trained,
        test_log_likelihood=tested.get(method),
        bayes_test_log_likelihood=tested.get("bayes"),
        statement=f"The {method} fit has a mean {rows} log-likelihood of {show(score, digits=7)}.",
        assumptions=[
            "This is a fit, not a certificate: nothing is proved about new data.",
            "The model is linear with Gaussian noise, under a Gaussian prior centred on 0.",
        ],
        notices=notices,
        inputs=given.echo(),
        chart=_chart(model, fits, features, given["target"]) if "plot" in given else None,
    )


def _read(
    given: Given, source: Any, features: Sequence[str] | None, notices: list[str]
) -> tuple[Sequence[str], Floats, Floats]:
    """The features' names, their values with a last column of ones, and the targets."""
    with open_table(source, [given.required("target")]) as table:
        target = position_of(table, given["target"], "--target")
        if features is None:
            positions = data_columns(table, given.get("ignore", ()), [target])
        else:
            positions = [position_of(table, name, "the fit") for name in features]
        if len(positions) > MAX_FEATURES:
            raise FileError(f"{table.name} has over {MAX_FEATURES:,} features; give fewer")
        matrix, _ = read_matrix(table, [*positions, target], _WITHIN)
    notices += table.notices
    x = np.column_stack([matrix[:, :-1], np.ones(len(matrix))])
    return [table.columns[position] for position in positions], x, matrix[:, -1]


def _chart(model: Model, fits: dict[str, Posterior], features: Sequence[str], target: str) -> Chart:
    """Against the one feature, or with several against the Bayes fit's prediction."""
    along = model.x[:, 0] if len(features) == 1 else model.x @ fits["bayes"].mean
    shown = np.argsort(along)[np.unique(np.linspace(0, len(along) - 1, 1000).astype(int))]
    x = along[shown].tolist()
    series = []
    for name, fit in fits.items():
        mean, variance = model.predictive(fit, model.x[shown])
        band = (1.96 * np.sqrt(variance)).tolist()
        series.append(Series(f"{name}, 95% predictive band", x, mean.tolist(), spread=band))
    series.append(Series("training rows", x, model.y[shown].tolist(), points=True))
    x_label = features[0] if len(features) == 1 else "prediction of the Bayes fit"
    return Chart(x_label, target, series, percent=False)
