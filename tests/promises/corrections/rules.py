"""By the rules that every command keeps."""

from tests.promises.corrections.correction import Correction

_FIGURES = ("bound", "lower_bound", "empirical_risk", "estimate", "at_least", "at_most")
_FIGURES += ("score_lower_bound", "loss_bound", "vacuous", "statement", "notices")

CORRECTIONS = [
    Correction(
        r"^(validate --accuracy 0.9815|samples-needed).* --min-accuracy|^gate own-deltas",
        "Since 0.2.0 the statement speaks of the accuracy that was asked for.",
        fields=("statement",),
    ),
    Correction(
        r"^gate apart(-chosen|-deltas)?\.toml",
        "With simultaneous = false, a claim that the data choose still gets only its share.",
        fields=("checks",),
    ),
    Correction(
        r"^gate defaults-dropped-by",
        "A check that goes without the default `by` must say so, or the gate's pass is refused.",
        exit=2,
    ),
    Correction(
        r"--by |\bby=|^gate (examples/pacbound|apart-fixed|defaults)\.toml",
        "A statement about slices says how many were seen.",
        fields=("statement",),
    ),
    Correction(
        r"^ensemble doubts/members-(empty|skipped)",
        "A matrix may have no missing cell, so the fix for an empty row is not to write NA.",
        fields=("error", "notices"),
    ),
    Correction(
        r"judge-blanks\.csv|^gate judged\.toml",
        "A missing judge's value counts against each side, also on a row with a trusted grade.",
        fields=(*_FIGURES, "checks"),
        was_no_bound=True,
    ),
    Correction(
        r"unjudged-rows\.csv .* --missing drop",
        "A row without the judge's value may not be dropped.",
        exit=2,
        was_no_bound=True,
    ),
    Correction(
        r"unjudged-rows\.csv .* --min-score 0.6468",
        "In the worst case such a row has a trusted grade, where the judge's blank counts too.",
        exit=2,
        was_no_bound=True,
    ),
    Correction(
        r"^verify stored/baseline.json --data",
        "The wording of another release's certificate is not compared, so fewer things differ.",
        fields=("detail",),
    ),
]
