"""Checks a folder that `train` wrote: its arithmetic, its weights, and its errors on the data."""

import os

import numpy as np

from pacbound.commands.audit.arithmetic import statement_problems
from pacbound.commands.audit.sources import Finder
from pacbound.commands.audit.stored import (
    NOT_AT_HAND,
    Stored,
    certificate_of,
    compared,
    difference,
    figures_in,
    finding,
    is_close,
    read_stored,
    unchecked,
)
from pacbound.commands.compression import Compression
from pacbound.commands.kl import Kl
from pacbound.commands.seeger import Seeger
from pacbound.commands.shared import Certificate, Check
from pacbound.commands.train import Train
from pacbound.errors import FileError, InputError
from pacbound.models.networks import prior, quantised, saved_model, stochastic
from pacbound.models.networks.saved_model import SavedModel
from pacbound.models.networks.training_data import TrainingData
from pacbound.results.audit import Finding

# What `train` adds to its calculator's certificate, or words in its own way.
_OF_TRAINING = ("command", "method", "assumptions", "statement", "quantity")
_OF_THE_MODEL = ("recompute", "test_risk", "sources")


def check_model(folder: str, finder: Finder) -> list[Finding]:
    model = saved_model.load_model(folder)
    stored = read_stored(os.path.join(folder, saved_model.CERTIFICATE))
    record = certificate_of(stored)
    if (record.command, record.method) != ("train", model.method):
        return [finding("", "model", ["the certificate is not that of such a model"])]
    findings = check_arithmetic(stored, "")
    name = str(record.inputs.get("data"))
    try:
        ignored = {"out", "plot", "note", "overwrite", "delta"}
        own = {key: x for key, x in record.inputs.items() if key in Train.flags.keys() - ignored}
        call = Train.parsed(own)
        findings.append(finding("", "weights", _weight_problems(folder, model, record, call)))
        if (place := finder.find(name, is_only_one=True)) is None:
            return [unchecked("", "sources", NOT_AT_HAND + name), *findings]
        return [*_recounted(model, record, call.changed(Train.data, place)), *findings]
    except (InputError, FileError) as error:
        return [*findings, finding("", "recount", [f"the same call is now refused: {error}"])]


def check_arithmetic(stored: Stored, part: str) -> list[Finding]:
    """The bound and the verdict, from the figures that `train` gave its calculator."""
    record = certificate_of(stored)
    calculator: type[Check] = Compression if record.method == "compression" else Seeger
    unrelated = {"method", "confidence", "plot", "note", "model_file"}
    inputs = {k: x for k, x in record.inputs.items() if k in calculator.flags.keys() - unrelated}
    inputs |= {"bits": record.bits} if calculator is Compression else {}
    try:
        fresh = calculator.parsed(inputs).run().to_dict()
    except InputError as error:
        return [finding(part, "bound", [f"the same call is now refused: {error}"])]
    found = compared(stored, fresh, (*_OF_TRAINING, *_OF_THE_MODEL))
    problems = found["recount"] + found["bound"] + statement_problems(record)
    if not problems and not _numbers(str(record.recompute)) <= _numbers(str(inputs)):
        problems.append("recompute has a figure that the inputs lack")
    verdict = record.verdict or "there was no limit"
    return [finding(part, "bound", problems), finding(part, "verdict", found["verdict"], verdict)]


def _numbers(text: str) -> set[float]:
    return {float(word.replace(",", "")) for word in figures_in(text.replace(", ", " "))}


def _weight_problems(folder: str, model: SavedModel, record: Certificate, call: Train) -> list[str]:
    """Whether the files have the certified size or KL, against a prior that is paid for."""
    if not isinstance(model.network, stochastic.GaussianNetwork):
        bits = 8 * os.path.getsize(os.path.join(folder, saved_model.CODE))
        return [] if bits == record.bits else [difference("bits", record.bits, bits)]
    files = {key: os.path.join(folder, name) for key, name in saved_model.GAUSSIAN_FILES.items()}
    kl = Kl.parsed(files).run().divergence
    problems = [] if is_close(record.inputs["kl"], kl) else [difference("kl", record.kl, kl)]
    centre, std = (saved_model.tensors(folder, f"prior-{part}.npz") for part in ("mean", "std"))
    scale = prior.prior_std(record.inputs["prior_index"])
    if not all(np.allclose(tensor, scale, rtol=1e-9, atol=0) for tensor in std.values()):
        problems.append("the prior's scale is not the one that prior_index pays for")
    hidden = [len(centre[f"bias{layer}"]) for layer in range(model.network.layers - 1)]
    learnt_from = record.inputs["prior_samples"] if call.prior_fraction else 0
    priors = f"2^{prior.prior_count(hidden, call.seed, learnt_from, call.epochs).bit_length()}"
    if priors != record.inputs["priors"]:
        problems.append(difference("priors", record.inputs["priors"], priors))
    if not learnt_from:
        widths = [model.network.features, *hidden, len(centre[f"bias{len(hidden)}"])]
        seeded = prior.initial_weights(widths, call.seed)
        if not all(np.allclose(centre[name], seeded[name], atol=1e-7) for name in seeded):
            problems.append("the prior's centre is not the one that the seed gives")
    return problems


def _recounted(model: SavedModel, record: Certificate, call: Train) -> list[Finding]:
    data = call.training_data()
    source = finding("", "sources", [])
    if not record.sources:
        source = unchecked("", "sources", "release 0.1.0 stored no SHA-256 of the training data")
    elif record.sources[0]["sha256"] != data.dataset.sha256:
        source = finding(
            "", "sources", [f"{data.dataset.name} has changed: its SHA-256 is another"]
        )
    return [source, finding("", "recount", _count_problems(model, record, data, call.seed))]


def _count_problems(
    model: SavedModel, record: Certificate, data: TrainingData, seed: int
) -> list[str]:
    if data.x.shape[1] != model.network.features or data.classes.names != model.classes.names:
        return ["the data has other features or classes than the model"]
    problems = []
    if record.samples != len(data.y):
        problems.append(difference("samples", record.samples, len(data.y)))
    pairs = zip(model.scaling, data.scaling, strict=True)
    if not all(np.allclose(old, new, rtol=1e-9, atol=0) for old, new in pairs):
        problems.append("the model's input scaling is not the one that the data gives")
    if isinstance(model.network, stochastic.GaussianNetwork):
        count = stochastic.count_errors(model.network, data.x, data.y, seed=seed)
        # The draws are the same, but another library may round a few of them across a boundary.
        if not is_close(record.empirical_risk, count.risk, room=5 / count.draws):
            problems.append(difference("empirical_risk", record.empirical_risk, count.risk))
        if count.draws != record.inputs["mc_samples"]:
            problems.append(difference("mc_samples", record.inputs["mc_samples"], count.draws))
    elif record.errors != (errors := quantised.count_errors(model.network, data.x, data.y)):
        problems.append(difference("errors", record.errors, errors))
    if (test := data.dataset.test) and data.test_classes is not None:
        risk = float((model.predict(data.dataset.name, test.x, seed) != data.test_classes).mean())
        if not is_close(record.test_risk, risk):
            problems.append(difference("test_risk", record.test_risk, risk))
    return problems
