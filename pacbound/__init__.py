"""PAC and PAC-Bayes generalisation bounds. Every command is a function that returns a record.

>>> import pacbound
>>> pacbound.validate(errors=37, samples=2000, max_risk=0.03).verdict
'pass'
"""

from typing import TYPE_CHECKING, Any

from pacbound.errors import FileError, InputError, MissingExtraError, PacboundError
from pacbound.version import __version__

if TYPE_CHECKING:
    from pacbound.api import (
        batch,
        catoni,
        compare,
        compression,
        ensemble,
        finite,
        gate,
        kl,
        log_loss,
        mcallester,
        predict,
        regression,
        renyi,
        samples_needed,
        seeger,
        train,
        validate,
    )
    from pacbound.results.certificate import Certificate
    from pacbound.results.fits import Divergence, Predictions, RegressionFit
    from pacbound.results.plan import Plan
    from pacbound.results.reports import BatchReport, GateReport
else:

    def __getattr__(name: str) -> Any:
        """Loads the functions on first use, which the command line never makes."""
        if name not in __all__:
            raise AttributeError(f"module 'pacbound' has no attribute {name!r}")
        from pacbound import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "BatchReport",
    "Certificate",
    "Divergence",
    "FileError",
    "GateReport",
    "InputError",
    "MissingExtraError",
    "PacboundError",
    "Plan",
    "Predictions",
    "RegressionFit",
    "__version__",
    "batch",
    "catoni",
    "compare",
    "compression",
    "ensemble",
    "finite",
    "gate",
    "kl",
    "log_loss",
    "mcallester",
    "predict",
    "regression",
    "renyi",
    "samples_needed",
    "seeger",
    "train",
    "validate",
]
