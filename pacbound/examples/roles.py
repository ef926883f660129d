"""Decides which column of a table plays which part."""

from pacbound.errors import FileError, InputError
from pacbound.examples.example import Reading, Role
from pacbound.readers.columns import listing, position_of, positions_named
from pacbound.readers.table import Table

# "score" and "error" are not here: one may be a probability, the other a message.
PLAIN_NAMES: dict[Role, set[str]] = {
    "label": {"ytrue", "label", "labels", "truelabel", "groundtruth", "actual", "target", "gold"},
    "prediction": {"ypred", "yhat", "prediction", "predictions", "predicted", "pred"}
    | {"predictedlabel", "predlabel"},
    "score": {"correct", "iscorrect", "passed"},
}


def named_columns(reading: Reading) -> list[str]:
    """Every column that the user named."""
    return [*reading.columns.values(), *(test.partition("=")[0] for test in reading.where)]


def choose_columns(reading: Reading, table: Table) -> dict[Role, int]:
    """The position of each role: label and prediction, or score, or loss, and any others."""
    roles = {role: position_of(table, name, f"--{role}") for role, name in reading.columns.items()}
    if not roles.keys() & {"score", "loss"}:
        roles = _inferred(table, roles) | roles
    if "label" not in roles:
        if reading.threshold is not None or reading.ignore_case:
            flag = "--ignore-case" if reading.threshold is None else "--threshold"
            raise InputError(f"{flag} needs --label and --prediction; drop it")
    elif roles["label"] == roles["prediction"]:
        raise InputError("--label and --prediction name one column; give two different ones")
    elif reading.range:
        raise InputError("--range describes --score or --loss, not labels; drop it")
    return roles


def _inferred(table: Table, named: dict[Role, int]) -> dict[Role, int]:
    half_named = [role for role in named if role in ("label", "prediction")]
    if table.log and not half_named:
        if table.log.default_score is None:
            scores = listing(table.log.scores)
            raise FileError(f"{table.name} has the metrics {scores}; choose one with --score")
        return {"score": table.columns.index(table.log.default_score)}
    taken = {named[role] for role in half_named}
    found = {
        role: [i for i in positions_named(table, names) if i not in taken]
        for role, names in PLAIN_NAMES.items()
    }
    found |= {role: [named[role]] for role in half_named}
    has_pair = bool(found["label"] and found["prediction"])
    if len(found["label"]) == len(found["prediction"]) == 1 and (half_named or not found["score"]):
        return {"label": found["label"][0], "prediction": found["prediction"][0]}
    if len(found["score"]) == 1 and not has_pair and not half_named:
        return {"score": found["score"][0]}
    raise FileError(
        f"{table.name}: cannot tell what its columns mean ({listing(table.columns)}); "
        "name them with --label and --prediction, or --score, or --loss"
    )
