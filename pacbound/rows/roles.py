"""Decides which column of a table plays which part."""

from collections.abc import Mapping, Sequence

from pacbound.errors import InputError
from pacbound.examples import Reading, Role
from pacbound.readers.columns import ID_NAMES, column_error, listing, position_of, positions_named
from pacbound.readers.table import Log, Table
from pacbound.rows.filters import column_of

# "score" and "error" are not here: one may be a probability, the other a message.
PLAIN_NAMES: dict[Role, set[str]] = {
    "label": {"ytrue", "label", "labels", "truelabel", "groundtruth", "actual", "target", "gold"},
    "prediction": {"ypred", "yhat", "prediction", "predictions", "predicted", "pred"}
    | {"predictedlabel", "predlabel"},
    "score": {"correct", "iscorrect", "passed"},
}


def named_columns(reading: Reading) -> list[str]:
    """Every column that the user named."""
    columns = [*reading.columns.values(), *reading.model_columns]
    return [*columns, *reading.by, *map(column_of, reading.where)]


def choose_columns(reading: Reading, table: Table) -> dict[Role, int]:
    """The position of each role: label and prediction, or score, or loss, and any others."""
    flags = {
        role: "--macro or --gap" if role == "group" else f"--{role}" for role in reading.columns
    }
    roles = {role: position_of(table, name, flags[role]) for role, name in reading.columns.items()}
    if reading.grading == "predictions":
        if "prediction" not in roles:
            roles["prediction"] = _lone_prediction(table)
        return roles
    needs_labels = reading.grading in ("binary", "classes", "ranked", "errors")
    if not roles.keys() & {"score", "loss"}:
        roles = _inferred(table, roles, needs_labels or reading.grading == "values") | roles
    elif needs_labels:
        raise InputError("this metric needs --label and --prediction; drop --score or --loss")
    has_numbers = reading.grading in ("ranked", "errors", "values")
    if has_numbers and reading.threshold is not None:
        raise InputError("--threshold makes classes, but this metric needs numbers; drop it")
    if (
        reading.positive is not None
        and reading.threshold is None
        and reading.grading not in ("binary", "ranked")
    ):
        raise InputError("--positive goes with --threshold, or a metric of two classes; drop it")
    if "judge" in roles and roles["judge"] == roles.get("score", roles.get("loss", roles["judge"])):
        raise InputError("--judge needs another column of trusted grades; add --score or --loss")
    if "label" not in roles:
        if reading.threshold is not None or reading.ignore_case:
            flag = "--ignore-case" if reading.threshold is None else "--threshold"
            raise InputError(f"{flag} needs --label and --prediction; drop it")
    elif roles["label"] == roles["prediction"]:
        raise InputError("--label and --prediction name one column; give two different ones")
    elif reading.range and not has_numbers:
        raise InputError("--range describes --score or --loss, not labels; drop it")
    return roles


def id_columns(table: Table, roles: Mapping[Role, int], fixed: Sequence[int]) -> list[int]:
    """The columns in which a value should not come twice, and any that tells such rows apart."""
    found = {*positions_named(table, ID_NAMES), *([roles["id"]] if "id" in roles else [])}
    if table.log:
        return []
    found -= {*fixed, *(position for role, position in roles.items() if role != "id")}
    return sorted(found) + positions_named(table, ["dochash"])[:1] if found else []


def _inferred(table: Table, named: dict[Role, int], needs_pair: bool) -> dict[Role, int]:
    half_named = [role for role in named if role in ("label", "prediction")]
    if table.log and not half_named and not needs_pair:
        if table.log.default_score is None:
            raise column_error(table, _metrics_to_choose(table.log))
        return {"score": table.columns.index(table.log.default_score)}
    own = [name for name in table.columns if not name.startswith("(")]
    if own == ["value"] and table.format in ("memory", "npy") and "prediction" not in named:
        if named.get("label", 0):
            return {"prediction": 0}
        if table.holds_truths and not needs_pair:
            return {"score": 0}
        if not needs_pair:
            fix = "add --score 'value' or --loss 'value', or give True for each right answer"
            raise column_error(table, f"may hold scores or losses; {fix}")
    taken = {named[role] for role in half_named}
    found = {
        role: [i for i in positions_named(table, names) if i not in taken]
        for role, names in PLAIN_NAMES.items()
    }
    found |= {role: [named[role]] for role in half_named}
    found["score"] = [] if needs_pair else found["score"]
    has_pair = bool(found["label"] and found["prediction"])
    if len(found["label"]) == len(found["prediction"]) == 1 and (half_named or not found["score"]):
        return {"label": found["label"][0], "prediction": found["prediction"][0]}
    if len(found["score"]) == 1 and not has_pair and not half_named:
        return {"score": found["score"][0]}
    fix = "name them with --label and --prediction, or --score, or --loss"
    problem = "has columns whose meaning is not plain from their names"
    raise column_error(table, f"{problem} ({listing(table.columns)}); {fix}", f"{problem}; {fix}")


def _lone_prediction(table: Table) -> int:
    found = [0] if table.columns == ["value"] else positions_named(table, PLAIN_NAMES["prediction"])
    if len(found) != 1:
        raise column_error(table, "does not show which column to compare; add --prediction")
    return found[0]


def _metrics_to_choose(log: Log) -> str:
    scores = [score for score in log.scores if score not in log.losses]
    choices = [f"{listing(scores)} with --score"] if scores else []
    if log.losses:
        choices.append(f"{listing(log.losses)}, in which lower is better, with --loss and --range")
    return f"does not show which metric to bound; choose {', or '.join(choices)}"
