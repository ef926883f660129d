import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Literal, NamedTuple

from pacbound.claims.claim import INDEPENDENT
from pacbound.commands.compression import Compression
from pacbound.commands.kl import Kl
from pacbound.commands.seeger import Seeger
from pacbound.commands.shared import Budget, Certificate, Check, Claim, Question, function
from pacbound.errors import FileError, InputError
from pacbound.options import option
from pacbound.options.call import Options
from pacbound.options.groups import CLASS_COLUMN, IGNORE, SEED, Picture, RiskLimit, Seed
from pacbound.options.option import Choice, Count, Data, Option, Real, Switch, flag, switch
from pacbound.options.parsers import path, path_or_data, rate, several, text, whole
from pacbound.results.chart import Chart, Series
from pacbound.saving import check_folder, save_folder, writing

if TYPE_CHECKING:
    from pacbound.models.networks.objective import Epoch
    from pacbound.models.networks.saved_model import Network
    from pacbound.models.networks.training_data import TrainingData

MAX_WEIGHTS = 20_000_000
Widths = Option[int | str | Sequence[int] | None, tuple[int, ...] | None]
Labels = Option[int | str | Sequence[int | str] | None, tuple[str, ...] | None]
_PAID = {
    "gaussian": "Widths, seed and the prior's scale are paid for. The Monte Carlo share of delta "
    "covers this run, not the best of several.",
    "compression": "The code is paid for, so you may tune how it is found.",
}


class Training(Options):
    heading = "Training"
    out: option.File = flag(path, "DIR", "Where to save the model. Required.")
    label: option.Name = CLASS_COLUMN
    method: Choice[Literal["gaussian", "compression"]] = option.one_of("Default gaussian.")
    hidden: Widths = flag(several(whole(1, 10**5), ","), "WIDTH,...", "Widths of hidden layers.")
    positive: Labels = flag(several(text, ","), "LABEL,...", "These labels are 1, all others 0.")
    train_size: Count = flag(whole(2), "N", "Use the first N rows only.")
    prior_fraction: Real = flag(rate, "F", "Learn the prior on this share; certify on the rest.")
    random_labels: Switch = switch("Replace the labels with random ones.")
    epochs: Count = flag(whole(1, 10**6), "E", "Passes over the data. Default: set by its size.")
    seed: Seed = SEED
    ignore: option.Names = IGNORE
    overwrite: Switch = switch("Replace a model that is already in --out.")


class _Trained(NamedTuple):
    network: "Network"
    files: dict[str, bytes]
    history: "Sequence[Epoch]"
    certificate: Certificate
    #: The call of a public calculator that gives the certificate again.
    calculator: Check


class Train(Training, RiskLimit, Check, Picture):
    """Train a network that carries its own certificate.

    DATA is an IDX folder, an .npz with x and y, or a table with --label.
    """

    question = Question.MODELS
    usage = (
        "(echo x,y; seq -f %g,low 99; seq -f %g,high 100 199) |\n"
        "  pacbound train - --label y --method compression --out demo-model",
    )
    data: Data = option.argument(path_or_data, "The training rows.", default=None, kw_only=False)

    def claim(self, budget: Budget) -> Claim:
        if self.method == "compression":
            self.forbid(Train.prior_fraction, reason="a code has no prior to learn; drop it")
        if self.random_labels:
            reason = "--random-labels proves nothing of real ones; drop one"
            self.forbid(*self.limits(), reason=reason)
        chosen = "The features, the list of classes and the rows to use were chosen beforehand."
        assumptions = [INDEPENDENT, chosen, _PAID[self.method or "gaussian"]]
        # The calculator that certifies the network says what is bounded.
        return self.new_claim(budget, self.risk_limit(), "", "", assumptions)

    def prove(self, claim: Claim) -> Certificate:
        from pacbound.models.networks import saved_model

        check_folder(folder := self.required(Train.out), "--out")
        self._check_vacant(folder, saved_model.ALL_FILES)
        data = self.training_data()
        trained = self._compressed(data) if self.method == "compression" else self._gaussian(data)
        dataset, record = data.dataset, trained.certificate
        model = saved_model.SavedModel(
            trained.network, data.classes, data.scaling, dataset.features, self.label
        )
        if dataset.test and data.test_classes is not None:
            wrong = model.predict(dataset.name, dataset.test.x, self.seed) != data.test_classes
            record = replace(record, test_risk=float(wrong.mean()))
        notices = list(data.notices)
        if not (record.bound or 1) < 1 - 1 / len(data.classes.names):
            notices.append(
                "The bound is no better than chance: it shows nothing to have been learnt."
            )
        if self.random_labels:
            statement = record.statement.replace(" is at most", " on random labels is at most")
            quantity = f"{record.quantity}, on random labels"
            record = replace(record, statement=statement, quantity=quantity)
        calculator = trained.calculator
        words = [calculator.typed(given) for given in calculator.given()]
        # Where the files go is left out, so that the same seed gives the same certificate.
        own = self.without(Train.out, Train.overwrite, Train.plot).inputs()
        record = replace(
            record,
            command=self.command_name,
            method=model.method,
            assumptions=claim.assumptions,
            notices=notices,
            sources=[dataset.source()],
            recompute=" ".join(["pacbound", calculator.command_name, *words]),
            inputs={name: x for name, x in record.inputs.items() if name != "model_file"} | own,
            chart=_history_chart(trained.history, record),
        )
        self._check_vacant(folder, saved_model.ALL_FILES)
        files = trained.files | {
            saved_model.DESCRIPTION: model.description(self.seed),
            saved_model.CERTIFICATE: saved_model.json_bytes(self.noted(record).to_dict()),
        }
        save_folder(folder, files, stale=saved_model.ALL_FILES)
        return record

    def _check_vacant(self, folder: str, names: Sequence[str]) -> None:
        if not self.overwrite and any(os.path.lexists(os.path.join(folder, n)) for n in names):
            raise FileError(
                f"{folder} already holds a model; name another folder, "
                "or add --overwrite (in a gate, overwrite = true)"
            )

    def training_data(self) -> "TrainingData":
        from pacbound.models.networks.training_data import training_data
        from pacbound.readers.datasets import read_arrays, read_training_table

        if self.data is None:
            raise InputError("train needs data; run `pacbound train DATA --out DIR`")
        if dataset := read_arrays(self.data):
            self.forbid(Train.label, Train.ignore, reason="it names a column of a table; drop it")
        data = training_data(
            dataset or read_training_table(self.data, self.label, self.ignore),
            label=self.label,
            positive=self.positive,
            train_size=self.train_size,
            prior_fraction=self.prior_fraction,
            random_labels=self.random_labels,
            seed=self.seed,
            pays_for_seed=self.method != "compression",
            is_gate=bool(self.limits()),
        )
        widths = [data.x.shape[1], *(self.hidden or ()), len(data.classes.names)]
        if sum(inputs * units for inputs, units in pairwise(widths)) > MAX_WEIGHTS:
            raise self.refusal(Train.hidden, f"over {MAX_WEIGHTS:,} weights; use narrower layers")
        return data

    def _gaussian(self, data: "TrainingData") -> _Trained:
        from pacbound.models.networks.gaussian_training import train_gaussian
        from pacbound.models.networks.saved_model import GAUSSIAN_FILES, npz_bytes
        from pacbound.models.networks.stochastic import count_errors

        fit = train_gaussian(
            data.x,
            data.y,
            classes=len(data.classes.names),
            hidden=self.hidden,
            seed=self.seed,
            epochs=self.epochs,
            delta=float(self.total_delta()),
            prior_examples=data.aside if self.prior_fraction else None,
        )
        parts = fit.posterior.mean, fit.posterior.std, fit.prior.mean, fit.prior.std
        mean, std, prior_mean, prior_std = parts
        kl = Kl(posterior_mean=mean, posterior_std=std, prior_mean=prior_mean, prior_std=prior_std)
        count = count_errors(fit.posterior, data.x, data.y, seed=self.seed)
        seeger = Seeger(
            risk=count.risk,
            kl=kl.run().divergence,
            samples=len(data.y) + len(data.aside[1]),
            prior_samples=len(data.aside[1]),
            mc_samples=count.draws,
            priors=f"2^{fit.priors.bit_length()}",
            prior_index=fit.prior_index,
            delta=self.total_delta(),
        )
        files = dict(zip(GAUSSIAN_FILES.values(), map(npz_bytes, parts), strict=True))
        return _Trained(fit.posterior, files, fit.history, self._limited(seeger), seeger)

    def _compressed(self, data: "TrainingData") -> _Trained:
        from pacbound.models.networks.codec import decode
        from pacbound.models.networks.compression_training import train_compression
        from pacbound.models.networks.saved_model import CODE

        fit = train_compression(
            data.x,
            data.y,
            classes=len(data.classes.names),
            hidden=self.hidden,
            seed=self.seed,
            epochs=self.epochs,
            delta=float(self.total_delta()),
            image_shape=data.image_shape,
        )
        delta = self.total_delta()
        call = Compression(errors=fit.errors, samples=len(data.y), delta=delta, model_file=CODE)
        with writing("a temporary file"), tempfile.TemporaryDirectory() as scratch:
            with open(os.path.join(scratch, CODE), "wb") as file:
                file.write(fit.code)
            record = self._limited(call.changed(Compression.model_file, file.name))
        return _Trained(decode(fit.code), {CODE: fit.code}, fit.history, record, call)

    def _limited(self, calculator: Check) -> Certificate:
        """The calculator's certificate, against the limit of this call."""
        limited = calculator.changed(RiskLimit.max_risk, self.max_risk)
        return limited.changed(RiskLimit.min_accuracy, self.min_accuracy).run()


def _history_chart(history: "Sequence[Epoch]", record: Certificate) -> Chart:
    steps = range(1, len(history) + 1)
    series = [
        Series("bound, as estimated in training", steps, [epoch.bound for epoch in history]),
        Series("training error", steps, [epoch.risk for epoch in history]),
    ]
    x_label = "round of pruning" if record.bits else "epoch"
    return Chart(x_label, "error", series, [("certified bound", record.bound or 1.0)])


train = function(Train)
