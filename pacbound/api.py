"""The commands as functions. Each takes its command's long flags as keywords.

Numbers may also be given as they are typed, such as "3%". Bad input raises a `PacboundError`.
"""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, Unpack, cast

from pacbound.options import calculators, files, models
from pacbound.options.files import Source
from pacbound.options.flags import Path, flags_of
from pacbound.outputs import execute
from pacbound.results.certificate import Certificate
from pacbound.results.fits import Divergence, Predictions, RegressionFit
from pacbound.results.plan import Plan
from pacbound.results.reports import BatchReport, GateReport
from pacbound.workflows.commands import COMMANDS, check

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")


def _call(_: type[Result], name: str, options: Mapping[str, Any], /, **positional: Any) -> Result:
    return cast(Result, execute(check(name, {**options, **positional})))


def _command(function: Function) -> Function:
    """Lets help() and editors list the keywords behind **options."""
    signature = inspect.signature(function)
    *listed, _ = signature.parameters.values()
    for name in flags_of(COMMANDS[function.__name__.replace("_", "-")].options):
        listed.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None))
    cast(Any, function).__signature__ = signature.replace(parameters=listed)
    return function


@_command
def validate(file: Source = None, **options: Unpack[files.ValidateOptions]) -> Certificate:
    """Bound one model's true error or mean score, from counts, a file or data in memory.

    >>> result = validate(errors=37, samples=2000, max_risk=0.03)
    >>> result.statement, result.verdict
    ('With 95% confidence the true error is at most 2.427%.', 'pass')
    >>> validate(label=[1, 0, 1, 1], prediction=[1, 0, 0, 1]).errors
    1
    """
    return _call(Certificate, "validate", options, file=file)


@_command
def compare(
    file: Source = None, baseline: Source = None, **options: Unpack[files.CompareOptions]
) -> Certificate:
    """Bound the new model's risk less the baseline's, from two files or three counts.

    >>> round(compare(worse=30, better=25, samples=2000).bound, 7)
    0.0091693
    """
    return _call(Certificate, "compare", options, file=file, baseline=baseline)


@_command
def finite(**options: Unpack[calculators.FiniteOptions]) -> Certificate:
    """Bound a model that was chosen from a finite class on these same examples.

    >>> finite(errors=37, samples=2000, hypotheses="2^50").statement
    'With 95% confidence the true error is at most 5.588%.'
    """
    return _call(Certificate, "finite", options)


@_command
def compression(**options: Unpack[calculators.CompressionOptions]) -> Certificate:
    """Bound a model by the length of its code, or the size of its file.

    >>> round(compression(errors=42, samples=71988, bits=4608).bound, 5)
    0.04665
    """
    return _call(Certificate, "compression", options)


@_command
def mcallester(**options: Unpack[calculators.McAllesterOptions]) -> Certificate:
    """Bound the Gibbs risk by McAllester's theorem.

    >>> round(mcallester(risk=0.1, kl=10, samples=1000).bound, 4)
    0.1926
    """
    return _call(Certificate, "mcallester", options)


@_command
def seeger(**options: Unpack[calculators.SeegerOptions]) -> Certificate:
    """Bound the Gibbs risk by Seeger's theorem, which is never looser than McAllester's.

    >>> round(seeger(risk=0.028, kl=5144, samples=55000, delta=0.025, prior_index=370).bound, 3)
    0.161
    """
    return _call(Certificate, "seeger", options)


@_command
def catoni(**options: Unpack[calculators.CatoniOptions]) -> Certificate:
    """Bound the Gibbs risk by Catoni's theorem, with a fixed, a grid or the best lambda.

    >>> round(catoni(risk=0.1, kl=10, samples=1000).bound, 4)
    0.1645
    """
    return _call(Certificate, "catoni", options)


@_command
def renyi(**options: Unpack[calculators.RenyiOptions]) -> Certificate:
    """Bound the Gibbs risk by a Rényi divergence.

    >>> round(renyi(risk=0.015, divergence=0.938, samples=96573).bound, 4)
    0.0265
    """
    return _call(Certificate, "renyi", options)


@_command
def log_loss(**options: Unpack[calculators.LogLossOptions]) -> Certificate:
    """Bound the Gibbs predictor's log loss, under a tail condition that you vouch for.

    >>> log_loss(risk=0.4, kl=30, samples=10000, range=(0, 5), tempering=0.03).statement
    'With 95% confidence the true log loss of the Gibbs predictor is at most 0.6038 nats.'
    """
    return _call(Certificate, "log-loss", options)


@_command
def samples_needed(**options: Unpack[calculators.SamplesNeededOptions]) -> Plan:
    """Find how many examples a guarantee takes.

    >>> plan = samples_needed(max_risk="3%", true_risk="2%")
    >>> plan.first_samples, plan.samples
    (1542, 1692)
    """
    return _call(Plan, "samples-needed", options)


@_command
def gate(config: Path = None, **options: Unpack[files.GateOptions]) -> GateReport:
    """Run the checks in a TOML file: by default pacbound.toml, else pyproject.toml."""
    return _call(GateReport, "gate", options, config=config)


def batch(command: str, table: Source, **options: Any) -> BatchReport:
    """Run a calculator on every row of a table.

    Besides `keep`, `simultaneous` and `plot`, the keywords are those of `command`, for every row.

    >>> report = batch("validate", {"errors": [37, 50]}, samples=2000, max_risk=0.03)
    >>> [row.verdict for row in report.rows]
    ['pass', 'inconclusive']
    """
    return _call(BatchReport, "batch", options, command=command, table=table)


@_command
def kl(**options: Unpack[models.KlOptions]) -> Divergence:
    """Compute the KL or Rényi divergence of two diagonal Gaussians, rounded up.

    >>> round(kl(posterior_mean=[3, 4], posterior_std=1, prior_mean=0, prior_std=1).divergence, 9)
    12.5
    """
    return _call(Divergence, "kl", options)


@_command
def ensemble(file: Source = None, **options: Unpack[models.EnsembleOptions]) -> Certificate:
    """Weigh the models in the columns of a matrix of results, and certify the outcome.

    >>> ensemble({"a": [0, 0, 1], "b": [1, 0, 1]}, method="best").weights
    (1.0, 0.0)
    """
    return _call(Certificate, "ensemble", options, file=file)


@_command
def regression(file: Source = None, **options: Unpack[models.RegressionOptions]) -> RegressionFit:
    """Fit a Bayesian or second-order linear regression. It gives no certificate."""
    return _call(RegressionFit, "regression", options, file=file)


@_command
def train(data: Source = None, **options: Unpack[models.TrainOptions]) -> Certificate:
    """Train a network on its own bound, and save it with its certificate in the folder `out`."""
    return _call(Certificate, "train", options, data=data)


@_command
def predict(
    model: Path = None, data: Source = None, **options: Unpack[models.PredictOptions]
) -> Predictions:
    """Run a model that `train` saved."""
    return _call(Predictions, "predict", options, model=model, data=data)
