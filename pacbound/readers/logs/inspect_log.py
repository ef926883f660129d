"""Inspect's logs: one JSON document, or an .eval archive with a member for each sample."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from pacbound.errors import FileError, quoted
from pacbound.readers.files.text import decode
from pacbound.readers.objects.rows import (
    Fields,
    Numbered,
    Origin,
    flat_records,
    keys_of,
    streamed_table,
)
from pacbound.readers.objects.values import (
    BadValueError,
    JsonNumber,
    count_of,
    list_at,
    object_at,
    parse_json,
)
from pacbound.readers.table import Log, Table

if TYPE_CHECKING:
    from pacbound.readers.files.archive import Archive

#: The first is written when a run ends, the second when it starts.
HEADER_MEMBERS = ("header.json", "_journal/start.json")

_GRADES = {"C": "1", "P": "0.5", "I": "0", "N": "0"}
_FINISH = "finish the run with `inspect eval-retry`"


def is_header(document: object) -> bool:
    """Whether a document is an Inspect log."""
    return {"task", "dataset"} <= object_at(document, "eval").keys()


def read_eval(archive: "Archive") -> Table:
    """The samples of an .eval archive, read one at a time."""
    source = archive.source

    def parsed(member: str) -> object:
        place = f"{source.name}, member {quoted(member)}"
        text = decode(archive.read(member), place)
        return parse_json(text, place)

    header = parsed(next(member for member in HEADER_MEMBERS if member in archive.members))
    members = [m for m in archive.members if m.startswith("samples/") and m.endswith(".json")]
    if rewritten := len(members) - len(set(members)):
        source.notices.append(
            f"{source.name}: {rewritten} sample(s) were logged again; the last entry was used."
        )
    origin = Origin(source.name, "eval", "sample", source)
    return table_of_samples(origin, header, map(parsed, dict.fromkeys(members)))


def table_of_samples(origin: Origin, header: object, samples: Iterable[object]) -> Table:
    """A row for each sample and epoch."""
    origin = origin._replace(unit="sample")
    records = list(flat_records(origin, enumerate(samples, 1), _row_of))
    keys = keys_of(records)
    scores = [key for key in keys if key not in ("id", "epoch") and not key.startswith("metadata.")]
    if not scores:
        raise FileError(
            f"{origin.name} holds no scored samples: "
            "run `inspect score` on it, or run the task again with its samples logged"
        )
    _check_complete(origin.name, object_at(header), records)
    only_score = len(scores) == 1 and len(list_at(object_at(header, "eval"), "scorers")) <= 1
    log = Log(
        tool="Inspect",
        scores=tuple(score.strip() for score in scores),
        default_score=scores[0].strip() if only_score else None,
        example=("id",),
        repeats=True,
        repeat_column="epoch",
    )
    table = streamed_table(origin, keys, records, log)
    table.notices += _notices(origin.name, object_at(header))
    return table


def _row_of(sample: Fields) -> Fields:
    row = {"id": sample.get("id"), "epoch": sample.get("epoch", "1")}
    if not all(isinstance(value, str) for value in row.values()):
        raise BadValueError("has no id or epoch: write the log again")
    row["metadata"] = object_at(sample, "metadata")
    if sample.get("error") or sample.get("invalidation"):
        return row
    for scorer, score in object_at(sample, "scores").items():
        if scorer in row:
            raise BadValueError(f"has a scorer named {quoted(scorer)}, like a column: rename it")
        value = object_at(score).get("value")
        if isinstance(value, dict):
            row[scorer] = {key: _graded(part) for key, part in value.items()}
        elif (graded := _graded(value)) is not None:
            row[scorer] = graded
    return row


def _graded(value: object) -> object:
    if isinstance(value, JsonNumber) and value == "NaN":  # Inspect's mark for unscored.
        return None
    return _GRADES.get(value, value) if isinstance(value, str) else value


def _check_complete(name: str, header: Fields, records: Sequence[Numbered]) -> None:
    """Refuse a run that lacks samples, so that it cannot pass on those that survived.

    Rows with empty scores would not do: they have no metadata, so a filter would drop them.
    """
    ids = list_at(object_at(header, "eval", "dataset"), "sample_ids")
    epochs = count_of(object_at(header, "eval", "config").get("epochs")) or 1
    present = {(record["id"], record["epoch"]) for _, record in records}
    for sample in ids:
        for epoch in range(1, epochs + 1):
            if not isinstance(sample, str) or (sample, str(epoch)) not in present:
                raise FileError(
                    f"{name} lacks epoch {epoch} of sample {quoted(sample)}, and holds "
                    f"{len(present)} of the {len(ids) * epochs} that were planned: {_FINISH}"
                )
    planned = max(
        count_of(object_at(header, "results").get("total_samples")),
        len({sample for sample, _ in present}) * epochs,
    )
    if len(present) < planned:
        raise FileError(f"{name} holds {len(present)} of {planned} planned samples: {_FINISH}")
    if not ids and header.get("status") != "success":
        raise FileError(f"{name} is from a run that did not finish: {_FINISH}")


def _notices(name: str, header: Fields) -> list[str]:
    config = object_at(header, "eval", "config")
    notices = [
        f"{name}: the run used only part of its dataset ({option} was set). "
        "That part is not a random sample unless the dataset was shuffled."
        for option in ("limit", "sample_id")
        if config.get(option) is not None
    ]
    if (status := header.get("status", "started")) != "success":
        notices.append(f"{name}: the status of the run is {quoted(status)}, not 'success'.")
    if any(reducer != "mean" for reducer in list_at(config, "epochs_reducer")):
        notices.append(f"{name}: epochs are averaged here, though the log names another reducer.")
    return notices
