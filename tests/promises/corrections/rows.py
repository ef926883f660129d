"""By what one example is taken to be."""

from tests.promises.corrections.correction import Correction

CORRECTIONS = [
    Correction(
        r"no-label\.csv'\)$|^validate no-label\.csv$",
        "A fix that weakens the claim says so.",
        fields=("error",),
    ),
    Correction(
        r"^validate bad-cell\.csv --(score|loss)",
        "A word in a column of numbers may now be given a value with --map.",
        fields=("error",),
    ),
]
