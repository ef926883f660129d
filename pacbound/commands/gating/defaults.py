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
    {"label", "label_file", "score", "loss"},
    {"prediction", "prediction_file", "score", "loss"},
    {"baseline", "models"},
    {"macro", "gap"},
)
_COUNTS = {"samples", "errors", "correct", "accuracy", "risk", "worse", "better"}
_FILES = {"file", "files", "baseline", "label_file", "prediction_file"}


def with_defaults(
    command: type[Check], own: Mapping[str, object], defaults: Mapping[str, object]
) -> dict[str, object]:
    """A check's own keys, and the defaults that its command takes and that fit beside them."""
    flags = {name.rstrip("_"): flag for name, flag in command.flags.items()}
    unfit = {"plot"}
    limits = {name for name, flag in flags.items() if flag.is_limit and not command.limits_combine}
    for rivals in (*_RIVALS, limits):
        unfit |= rivals if rivals & own.keys() else set()
    if own.keys() & _FILES:
        unfit |= _COUNTS
    elif own.keys() & _COUNTS or (defaults.keys() & _COUNTS and not defaults.keys() & _FILES):
        unfit |= {*_FILES, *(flag.name for flag in file_flags(command.flags))}
    taken = {key: x for key, x in defaults.items() if key in flags and key not in unfit}
    unfit = _unfit_for_results(command, {**taken, **own})
    return {key: value for key, value in taken.items() if key not in unfit} | dict(own)


def _unfit_for_results(command: type[Check], options: Mapping[str, object]) -> set[str]:
    """The keys that describe another kind of result than this check's metric reads."""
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
    unfit = {"range"} if grading != "results" or options.keys() & {"label", "prediction"} else set()
    return unfit if grading == "binary" or "threshold" in options else {*unfit, "positive"}
