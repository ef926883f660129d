"""By how answers are worded."""

from tests.promises.corrections.correction import Correction

CORRECTIONS = [
    Correction(
        r"^(validate|compare).* --(score|loss) (rating|seed\d|human|trusted|[pst])\b"
        r"|^compare\(.* score='value'",
        "A statement names a score or a loss by its column.",
        fields=("statement",),
    ),
    Correction(
        r"^compare --worse .* --unpaired",
        "--unpaired works on counts too, so a file is no longer the only fix.",
        fields=("error",),
    ),
    Correction(
        r"^gate defaults-unused\.toml",
        "The list of keys that a check takes has grown.",
        fields=("error",),
    ),
]
