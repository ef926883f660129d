"""The names that --metric takes. A metric's file is imported only if it is asked for."""

import re
from decimal import Decimal
from typing import cast

from pacbound.errors import InputError
from pacbound.metrics.mean import AbsoluteError, Mean
from pacbound.metrics.metric import Metric

NAMES = (
    *("error", "accuracy", "mean", "recall", "precision", "specificity", "false-positive-rate"),
    *("f1", "macro-f1", "balanced-accuracy", "auc", "mae", "median", "p95", "pass@K", "pass^K"),
)
_QUANTILE = r"p(\d\d?(\.\d{1,12})?)"
_ATTEMPTS = r"pass([@^])([1-9]\d{0,3})"


def parse(value: object) -> str:
    """A metric's name, in its one spelling."""
    name = str(value).strip().lower().replace("_", "-")
    quantile = re.fullmatch(_QUANTILE, name)
    if (
        name not in NAMES
        and not re.fullmatch(_ATTEMPTS, name)
        and not (quantile and float(quantile[1]))
    ):
        raise InputError(f"choose from {', '.join(NAMES)}, or any other quantile such as p99.9")
    return name


def named(name: str, method: str | None, is_score: bool) -> Metric[object]:
    """`is_score` says whether higher is better in the column of a quantile."""
    # Callers only pass a metric's evidence back to it, so they need not know its type.
    return cast(Metric[object], _named(name, method, is_score))


def _named(name: str, method: str | None, is_score: bool) -> object:
    if name in ("error", "accuracy", "mean"):
        return Mean(method)
    if name == "mae":
        return AbsoluteError(method)
    if name in ("recall", "precision", "specificity", "false-positive-rate"):
        from pacbound.metrics.rates import Rate

        return {
            "recall": Rate("recall", "positives", True, method),
            "precision": Rate("precision", "predicted positives", True, method),
            "specificity": Rate("specificity", "negatives", True, method),
            "false-positive-rate": Rate("false-positive rate", "negatives", False, method),
        }[name]
    if attempts := re.fullmatch(_ATTEMPTS, name):
        from pacbound.metrics.attempts import Attempts

        return Attempts(int(attempts[2]), attempts[1] == "^", method)
    if name in ("f1", "macro-f1"):
        from pacbound.metrics.f1 import F1

        return F1(is_macro=name == "macro-f1")
    if name == "balanced-accuracy":
        from pacbound.metrics.groups import BalancedAccuracy

        return BalancedAccuracy()
    if name == "auc":
        from pacbound.metrics.auc import Auc

        return Auc()
    from pacbound.metrics.quantile import Quantile

    return Quantile(name, Decimal(f"{'50' if name == 'median' else name[1:]}e-2"), is_score)
