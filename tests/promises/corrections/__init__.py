"""The recorded calls whose answer a later rule corrects on purpose. All others must stay."""

import re

from tests.promises.corrections import logs, metrics, pac_bayes, rows, rules, wording

CORRECTIONS = [*rules.CORRECTIONS, *wording.CORRECTIONS, *logs.CORRECTIONS, *rows.CORRECTIONS]
CORRECTIONS += [*metrics.CORRECTIONS, *pac_bayes.CORRECTIONS]


def corrections_of(call):
    return [one for one in CORRECTIONS if re.search(one.calls, call)]


def corrected_fields(call):
    return [field for one in corrections_of(call) for field in one.fields]


def corrected_exit(call):
    """The call's exit code if a rule changed it, or else None."""
    return next((one.exit for one in corrections_of(call) if one.exit is not None), None)
