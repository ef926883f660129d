"""The list of commands. The library, the CLI, `gate` and `batch` all call them through `run`."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any, NamedTuple

from pacbound import inputs
from pacbound.options import calculators, files, models
from pacbound.options.flags import Flag, Given, flags_of

_ARGUMENTS = {
    **dict.fromkeys(
        ("file", "baseline", "table", "data"),
        Flag(inputs.path_or_data, "FILE", "", positional=True),
    ),
    **dict.fromkeys(("config", "model"), Flag(inputs.path, "FILE", "", positional=True)),
    "command": Flag(inputs.text, "COMMAND", "", positional=True),
}


class Command(NamedTuple):
    #: "module:function" below this package. It is imported on first use, to keep start-up short.
    target: str
    options: type
    #: What is given without a flag.
    arguments: tuple[str, ...] = ()
    #: Whether it returns a certificate, and so can be a gate's check.
    gives_bound: bool = True

    @property
    def calculator(self) -> bool:
        """Whether it can work on numbers alone, and so be a batch's command."""
        return self.target.startswith("calculators.")

    @property
    def flags(self) -> dict[str, Flag]:
        return {name: _ARGUMENTS[name] for name in self.arguments} | flags_of(self.options)


COMMANDS = {
    "validate": Command("calculators.holdout:validate", files.ValidateOptions, ("file",)),
    "compare": Command("calculators.paired:compare", files.CompareOptions, ("file", "baseline")),
    "finite": Command("calculators.holdout:finite", calculators.FiniteOptions),
    "compression": Command("calculators.compression:compression", calculators.CompressionOptions),
    "mcallester": Command("calculators.pac_bayes:kl_family", calculators.McAllesterOptions),
    "seeger": Command("calculators.pac_bayes:kl_family", calculators.SeegerOptions),
    "catoni": Command("calculators.pac_bayes:catoni", calculators.CatoniOptions),
    "renyi": Command("calculators.pac_bayes:renyi", calculators.RenyiOptions),
    "log-loss": Command("calculators.log_loss:log_loss", calculators.LogLossOptions),
    "samples-needed": Command(
        "calculators.planning:samples_needed", calculators.SamplesNeededOptions, gives_bound=False
    ),
    "gate": Command("gate:gate", files.GateOptions, ("config",), gives_bound=False),
    "batch": Command("batch:batch", files.BatchOptions, ("command", "table"), gives_bound=False),
    "kl": Command("models.divergence:kl", models.KlOptions, gives_bound=False),
    "ensemble": Command("models.ensemble:ensemble", models.EnsembleOptions, ("file",)),
    "regression": Command(
        "models.regression:regression", models.RegressionOptions, ("file",), gives_bound=False
    ),
    "train": Command("models.train:train", models.TrainOptions, ("data",)),
    "predict": Command(
        "models.predict:predict", models.PredictOptions, ("model", "data"), gives_bound=False
    ),
}


def check(command: str, options: Mapping[str, Any]) -> Given:
    """Parse each option of a call."""
    flags = COMMANDS[command].flags
    if command != "batch":
        return Given(command, flags, options)
    given = Given(command, flags, {name: options[name] for name in options if name in flags})
    given.passed_on = {name: options[name] for name in options if name not in flags}
    return given


def run(given: Given) -> Any:
    """Carry out a call, and return its record."""
    module, function = COMMANDS[given.command].target.split(":")
    return getattr(import_module(f"pacbound.workflows.{module}"), function)(given)
