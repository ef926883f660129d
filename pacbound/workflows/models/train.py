"""`train`: fits a network, certifies it through the public calculators, and saves both."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pacbound.errors import FileError
from pacbound.models.networks import codec
from pacbound.models.networks.compression_training import train_compression
from pacbound.models.networks.gaussian_training import train_gaussian
from pacbound.models.networks.objective import Epoch
from pacbound.models.networks.stochastic import count_errors
from pacbound.options.flags import Given, flag
from pacbound.results.certificate import Certificate
from pacbound.results.chart import Chart, Series
from pacbound.workflows import terms
from pacbound.workflows.commands import check, run
from pacbound.workflows.models import saved_model
from pacbound.workflows.models.saved_model import Network, SavedModel
from pacbound.workflows.models.training_data import TrainingData, training_data
from pacbound.workflows.saving import check_folder, save_folder, writing

MAX_WEIGHTS = 20_000_000


class _Trained(NamedTuple):
    network: Network
    files: dict[str, bytes]
    history: Sequence[Epoch]
    certificate: Certificate
    #: The options with which a calculator gives that certificate again.
    options: dict[str, Any]


def train(given: Given) -> Certificate:
    folder, method, seed = (
        given.required("out"),
        given.get("method", "gaussian"),
        given.get("seed", 0),
    )
    if method == "compression":
        given.forbid("prior_fraction", reason="a code has no prior to learn; drop it")
    if "random_labels" in given:
        given.forbid(*terms.LIMITS, reason="--random-labels proves nothing of real ones; drop one")
    terms.risk_limit(given)
    terms.total_delta(given)
    check_folder(folder, "--out")
    _check_vacant(given)
    data = training_data(given)
    widths = [data.x.shape[1], *given.get("hidden", ()), len(data.classes.names)]
    if sum(inputs * units for inputs, units in pairwise(widths)) > MAX_WEIGHTS:
        raise given.refusal("hidden", f"over {MAX_WEIGHTS:,} weights; use narrower layers")

    trained = (_gaussian if method == "gaussian" else _compressed)(given, data)
    dataset, record = data.dataset, trained.certificate
    model = SavedModel(
        trained.network, data.classes, data.scaling, dataset.features, given.get("label")
    )
    test_risk = None
    if dataset.test and data.test_classes is not None:
        test_risk = float(
            np.mean(model.predict(dataset.name, dataset.test.x, seed) != data.test_classes)
        )
    notices = list(data.notices)
    if not (record.bound or 1) < 1 - 1 / len(data.classes.names):
        notices.append("The bound is no better than chance: it shows nothing to have been learnt.")
    if "random_labels" in given:
        statement = record.statement.replace(" is at most", " on random labels is at most")
        record = replace(
            record, statement=statement, quantity=f"{record.quantity}, on random labels"
        )
    # Where the files go is left out, so that the same seed gives the same certificate.
    own = {k: v for k, v in given.echo().items() if k not in ("out", "overwrite", "plot")}
    words = [f"{flag(name)} {value}" for name, value in trained.options.items()]
    record = replace(
        record,
        command="train",
        method=method,
        assumptions=_assumptions(method, record),
        notices=notices,
        test_risk=test_risk,
        recompute=" ".join(["pacbound", record.command, *words]),
        inputs={k: v for k, v in record.inputs.items() if k != "model_file"} | own,
        chart=_chart(trained.history, record),
    )
    _check_vacant(given)
    files = trained.files | {
        saved_model.DESCRIPTION: model.description(seed),
        saved_model.CERTIFICATE: saved_model.json_bytes(record.to_dict()),
    }
    save_folder(folder, files, stale=saved_model.ALL_FILES)
    return record


def _check_vacant(given: Given) -> None:
    taken = any(os.path.lexists(os.path.join(given["out"], name)) for name in saved_model.ALL_FILES)
    if taken and "overwrite" not in given:
        raise FileError(
            f"{given['out']} already holds a model; name another folder, "
            "or add --overwrite (in a gate, overwrite = true)"
        )


def _settings(given: Given, data: TrainingData) -> dict[str, Any]:
    settings = {name: given[name] for name in ("hidden", "seed", "epochs") if name in given}
    return {
        **settings,
        "classes": len(data.classes.names),
        "delta": float(terms.total_delta(given)),
    }


def _certified(command: str, given: Given, options: dict[str, Any]) -> Certificate:
    limits = {name: given.get(name) for name in ("max_risk", "min_accuracy")}
    record: Certificate = run(check(command, options | limits))
    return record


def _gaussian(given: Given, data: TrainingData) -> _Trained:
    prior_examples = data.aside if given.get("prior_fraction") else None
    fit = train_gaussian(data.x, data.y, prior_examples=prior_examples, **_settings(given, data))
    parts = (fit.posterior.mean, fit.posterior.std, fit.prior.mean, fit.prior.std)
    tensors = dict(zip(saved_model.GAUSSIAN_FILES, parts, strict=True))
    count = count_errors(fit.posterior, data.x, data.y, seed=given.get("seed", 0))
    options = {
        "risk": count.risk,
        "kl": run(check("kl", tensors)).divergence,
        "samples": len(data.y) + len(data.aside[1]),
        "prior_samples": len(data.aside[1]),
        "mc_samples": count.draws,
        "priors": f"2^{fit.priors.bit_length()}",
        "prior_index": fit.prior_index,
        "delta": terms.total_delta(given),
    }
    files = {
        name: saved_model.npz_bytes(tensors[part])
        for part, name in saved_model.GAUSSIAN_FILES.items()
    }
    return _Trained(
        fit.posterior, files, fit.history, _certified("seeger", given, options), options
    )


def _compressed(given: Given, data: TrainingData) -> _Trained:
    fit = train_compression(data.x, data.y, image_shape=data.image_shape, **_settings(given, data))
    options = {"errors": fit.errors, "samples": len(data.y), "delta": terms.total_delta(given)}
    with writing("a temporary file"), tempfile.TemporaryDirectory() as scratch:
        path = os.path.join(scratch, saved_model.CODE)
        with open(path, "wb") as file:
            file.write(fit.code)
        record = _certified("compression", given, {**options, "model_file": path})
    options["model_file"] = saved_model.CODE
    return _Trained(
        codec.decode(fit.code), {saved_model.CODE: fit.code}, fit.history, record, options
    )


def _assumptions(method: str, record: Certificate) -> list[str]:
    paid = {
        "gaussian": "Widths, seed and the prior's scale are paid for. The Monte Carlo share of "
        "delta covers this run, not the best of several.",
        "compression": "The code is paid for, so you may tune how it is found.",
    }
    chosen = "The features, the list of classes and the rows to use were chosen beforehand."
    return [record.assumptions[0], chosen, paid[method]]


def _chart(history: Sequence[Epoch], record: Certificate) -> Chart:
    steps = range(1, len(history) + 1)
    series = [
        Series("bound, as estimated in training", steps, [epoch.bound for epoch in history]),
        Series("training error", steps, [epoch.risk for epoch in history]),
    ]
    x_label = "round of pruning" if record.bits else "epoch"
    return Chart(x_label, "error", series, [("certified bound", record.bound or 1.0)])
