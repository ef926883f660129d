"""Which keys of a gate's [defaults] a check takes."""

from collections.abc import Mapping

from pacbound.commands.base.check import Check
from pacbound.commands.flags.result_files import file_flags
from pacbound.errors import InputError
from pacbound.metrics import catalogue

# A check that has one key of a group takes no other of that group from the defaults.
_RIVALS = (
    {"delta", "confidence"},
    {"file", "files", "label_file"},
    {"file", "files", "prediction_file"},
    {"errors", "correct", "accuracy", "risk"},
    {"baseline_errors", "baseline_correct"},
    {"label", "label_file", "score", "loss"},
    {"prediction", "prediction_file", "score", "loss"},
    {"baseline", "models"},
    {"macro", "gap"},
)
# The ways to give counts. A check uses one of them.
_DISAGREEMENTS = {"worse", "better"}
_ERRORS = {"errors", "correct", "accuracy", "risk"}
_ERRORS |= {"baseline_errors", "baseline_correct", "baseline_samples"}
_CONFUSION = {"tp", "fp", "fn", "tn"}
_COUNTS = {"samples", *_DISAGREEMENTS, *_ERRORS, *_CONFUSION}
_FILES = {"file", "files", "baseline", "label_file", "prediction_file"}


def with_defaults(
    command: type[Check], own: Mapping[str, object], defaults: Mapping[str, object]
) -> dict[str, object]:
    """Return a check's own keys, and the defaults that its command takes and that fit with them."""
    known = {name.rstrip("_") for name in command.flags} - {"plot"}
    fitting = known - _displaced(command, own) - _unfit_for_data(command, own, defaults)
    taken = {name: value for name, value in defaults.items() if name in fitting}
    unfit = _unfit_for_metric(command, {**taken, **own})
    return {name: value for name, value in taken.items() if name not in unfit} | dict(own)


def _displaced(command: type[Check], own: Mapping[str, object]) -> set[str]:
    """Return the keys that are alternatives to one of the check's own."""
    groups = list(_RIVALS)
    if not command.limits_combine:
        groups.append({name for name, flag in command.flags.items() if flag.is_limit})
    return {name for rivals in groups if rivals & own.keys() for name in rivals}


def _unfit_for_data(
    command: type[Check], own: Mapping[str, object], defaults: Mapping[str, object]
) -> set[str]:
    """Return the keys about counts if the check has files, and those about files if counts."""
    if own.keys() & _FILES:
        return _COUNTS
    defaults_are_counts = defaults.keys() & _COUNTS and not defaults.keys() & _FILES
    if own.keys() & _COUNTS or defaults_are_counts:
        for_files = _FILES | {flag.name for flag in file_flags(command.flags)}
        return for_files | _unfit_for_counts(command, own, defaults)
    # The defaults have files. Any errors beside them are another check's, not a comparison's.
    return _ERRORS if "unpaired" in command.flags else set()


def _unfit_for_counts(
    command: type[Check], own: Mapping[str, object], defaults: Mapping[str, object]
) -> set[str]:
    """Return the keys of the other ways to give counts. The check's own keys choose first."""
    for keys in (own, defaults):
        given = keys.keys() & command.flags.keys()
        if given & _DISAGREEMENTS:
            return _ERRORS | {"unpaired"}
        if given & _ERRORS:
            return _DISAGREEMENTS | _CONFUSION
        if given & _CONFUSION:
            return _ERRORS | {"samples"}
    return set()


def _unfit_for_metric(command: type[Check], options: Mapping[str, object]) -> set[str]:
    """Return the keys that describe another kind of result than this check's metric reads."""
    if "metric" not in command.flags:
        return set()
    try:
        name = catalogue.parse(options.get("metric", "error"))
    except InputError:
        return set()  # The check's own parser says what is wrong.
    grading = catalogue.named(name, None, is_score=False).grading
    if options.keys() & {"score", "loss"} or grading in ("errors", "values"):
        return {"positive", "threshold", "ignore_case"}
    if grading == "ranked":
        return {"threshold"}
    unfit = set()
    if grading != "results" or options.keys() & {"label", "prediction"}:
        unfit.add("range")
    if grading != "binary" and "threshold" not in options:
        unfit.add("positive")
    return unfit
