"""The recorded calls whose answer a later rule corrects on purpose. All others must stay."""

import re
from typing import NamedTuple


class Correction(NamedTuple):
    #: A regular expression that is searched for in the command line. A call of the library is
    #: written as in `validate(file='r.csv', by='g')`.
    calls: str
    reason: str
    #: The JSON fields that changed, at any depth. "error" stands for a refusal's message.
    fields: tuple[str, ...] = ()
    #: The exit code, if that changed. Nothing else is then compared.
    exit: int | None = None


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
        r"^verify stored/baseline.json --data",
        "The wording of another release's certificate is not compared, so fewer things differ.",
        fields=("detail",),
    ),
]


def corrections_of(call):
    return [one for one in CORRECTIONS if re.search(one.calls, call)]


def corrected_fields(call):
    return [field for one in corrections_of(call) for field in one.fields]


def corrected_exit(call):
    """The call's exit code if a rule changed it, or else None."""
    return next((one.exit for one in corrections_of(call) if one.exit is not None), None)
