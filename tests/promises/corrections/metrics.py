"""By the metrics and methods that were added."""

from tests.promises.corrections.correction import Correction

_OF_THE_BOUND = ("method", "bound", "lower_bound", "at_least", "at_most", "statement")

CORRECTIONS = [
    Correction(
        r"^validate (claims/fraud|doubts/empty-rows).csv .*--metric auc .*--min 0.(97|7897)$",
        "AUC's default is the matching bound, which is tight enough to prove this limit.",
        exit=0,
    ),
    Correction(
        r"^validate .*--metric auc --prediction p|^gate examples/release/",
        "AUC's default is the matching bound, which is tighter.",
        fields=(*_OF_THE_BOUND, "advice", "samples_needed"),
    ),
    Correction(
        r"^validate doubts/unjudged-rows.csv --score trusted --judge judge($| .*--trust)",
        "A judge that did not help can now be leant on less, and the notice says how.",
        fields=("notices",),
    ),
    Correction(
        r"^rank .* --metric f1$",
        "compare now bounds that difference, so it is the fix.",
        fields=("error",),
    ),
]
