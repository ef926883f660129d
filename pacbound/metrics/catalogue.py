"""The names that --metric takes. A metric's file is imported only if it is asked for."""

import re
from decimal import Decimal
from importlib import import_module
from typing import NamedTuple

from pacbound.errors import InputError
from pacbound.metrics.metric import Metric, Request


class Entry(NamedTuple):
    #: As the help shows it.
    name: str
    #: The file in this folder whose function `build` makes the metric from a `Request`.
    module: str
    #: The names that it stands for, if there are several.
    pattern: str | None = None
    #: The file whose `build_paired` makes two models' difference in it, if that is no mean.
    paired: str | None = None


CATALOGUE = (
    Entry("error", "mean"),
    Entry("accuracy", "mean"),
    Entry("mean", "mean"),
    Entry("recall", "rates"),
    Entry("precision", "rates", paired="paired_rates"),
    Entry("specificity", "rates"),
    Entry("false-positive-rate", "rates"),
    Entry("f1", "f1", paired="paired_rates"),
    Entry("macro-f1", "f1"),
    Entry("balanced-accuracy", "balanced_accuracy"),
    Entry("auc", "auc", paired="paired_auc"),
    Entry("mae", "absolute_error"),
    Entry("median", "quantile", paired="paired_quantile"),
    Entry("p95", "quantile", r"p(?=.*[1-9])\d\d?(\.\d{1,12})?", paired="paired_quantile"),
    Entry("pass@K", "attempts", r"pass@[1-9]\d{0,3}"),
    Entry("pass^K", "attempts", r"pass\^[1-9]\d{0,3}"),
    Entry("ratio", "ratio", paired="ratio"),
    Entry("wer", "ratio", paired="ratio"),
    Entry("cer", "ratio", paired="ratio"),
)
NAMES = tuple(entry.name for entry in CATALOGUE)
CHOICES = f"{', '.join(NAMES)}, or any other quantile such as p99.9"


def parse(value: object) -> str:
    """Return a metric's name in its one spelling, or refuse an unknown one."""
    name = str(value).strip().lower().replace("_", "-")
    _entry(name)
    return name


def named(
    name: str | None, method: str | None, is_score: bool, cap: Decimal | None = None
) -> Metric[object]:
    """Return the metric of this name, by default the error.

    Callers only pass a metric's evidence back to it, so they need not know its type.
    """
    request = Request(name or "error", method, is_score, cap)
    module = import_module(f"pacbound.metrics.{_entry(request.name).module}")
    metric: Metric[object] = module.build(request)
    return metric


def has_own_comparison(name: str | None) -> bool:
    """Return whether two models' difference in a metric has a bound other than that of a mean."""
    return name is not None and _entry(name).paired is not None


def comparison_named(request: Request) -> Metric[object]:
    """Return the difference in a metric that has its own comparison."""
    module = import_module(f"pacbound.metrics.{_entry(request.name).paired}")
    metric: Metric[object] = module.build_paired(request)
    return metric


def _entry(name: str) -> Entry:
    for entry in CATALOGUE:
        if re.fullmatch(entry.pattern, name) if entry.pattern else name == entry.name:
            return entry
    raise InputError(f"choose from {CHOICES}")
