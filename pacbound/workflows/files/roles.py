"""Decides which column of a table plays which part."""

from pacbound.errors import FileError, InputError
from pacbound.options.flags import Given, flag
from pacbound.readers.columns import listing, position_of, positions_named
from pacbound.readers.table import Table

OUTCOMES = ("label", "prediction", "score", "loss")
ROLES = (*OUTCOMES, "by", "cluster", "id")

# "score" and "error" are not here: one may be a probability, the other a message.
PLAIN_NAMES = {
    "label": {"ytrue", "label", "labels", "truelabel", "groundtruth", "actual", "target", "gold"},
    "prediction": {"ypred", "yhat", "prediction", "predictions", "predicted", "pred"}
    | {"predictedlabel", "predlabel"},
    "score": {"correct", "iscorrect", "passed"},
}


def named_columns(given: Given) -> list[str]:
    """Every column that the options name."""
    names = [given[role] for role in ROLES if isinstance(given.get(role), str)]
    return names + [condition.partition("=")[0] for condition in given.get("where", ())]


def choose_columns(given: Given, table: Table) -> dict[str, int]:
    """The position of each role: label and prediction, or score, or loss, and any others."""
    given.at_most_one("label", "score", "loss")
    given.at_most_one("prediction", "score", "loss")
    roles = {
        role: position_of(table, given[role] if isinstance(given[role], str) else role, flag(role))
        for role in ROLES
        if role in given
    }
    if not roles.keys() & {"score", "loss"}:
        roles = _inferred(table, roles) | roles
    if "label" in roles:
        if roles["label"] == roles["prediction"]:
            raise InputError("--label and --prediction name one column; give two different ones")
        given.forbid("range", reason="it describes --score or --loss, not labels; drop it")
    else:
        given.forbid("threshold", "ignore_case", reason="it needs --label and --prediction")
    return roles


def _inferred(table: Table, named: dict[str, int]) -> dict[str, int]:
    half_named = named.keys() & {"label", "prediction"}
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
