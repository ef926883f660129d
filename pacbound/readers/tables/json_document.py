"""A JSON document: an evaluation log, records, or one of the layouts that pandas writes."""

from collections.abc import Iterable, Sequence
from typing import Any

from pacbound.doubts import Doubt
from pacbound.errors import FileError, quoted
from pacbound.messages import Setting
from pacbound.readers.columns import absent_names
from pacbound.readers.files import limits
from pacbound.readers.logs import deepeval, inspect_log, lm_eval, promptfoo, swe_bench
from pacbound.readers.objects.rows import Origin, flat_records, keys_of, streamed_table
from pacbound.readers.objects.values import cell_text, list_at, object_at, too_deep
from pacbound.readers.table import CHOOSE_OR_JOIN, Table, refuse_table_flag
from pacbound.readers.tables.json_keyed import KeyedRecords, show_results
from pacbound.readers.tables.json_lists import Lists


def table_of_document(
    origin: Origin, document: object, wanted: Sequence[str], chosen: str | None = None
) -> Table:
    """Return the table in a parsed document, or refuse it. --table names the list `chosen`."""
    if deepeval.is_run(document):
        return deepeval.table_of_run(origin, document, chosen)
    if log_table := _table_of_log(origin, document):
        refuse_table_flag(origin.name, chosen)
        return log_table
    try:
        table = _table_of_plain_layout(origin, document, wanted, chosen)
    except FileError:
        if keyed_table := _table_of_keyed_records(origin, document, wanted, chosen):
            return keyed_table
        raise
    # Records under their ids come last, so that a document which can be read without them is.
    if chosen is None and not table.log and not show_results(table.columns, wanted):
        return _table_of_keyed_records(origin, document, wanted, None) or table
    return table


def _table_of_plain_layout(
    origin: Origin, document: object, wanted: Sequence[str], chosen: str | None
) -> Table:
    """Return the table of a list of records or a layout of pandas, or refuse the document."""
    finder = _RecordFinder(origin, wanted, Lists(origin, document))
    values = finder.records(document if chosen is None else finder.lists.named(chosen))
    return _table_of_values(origin, values, finder.notices, finder.doubts)


def _table_of_keyed_records(
    origin: Origin, document: object, wanted: Sequence[str], chosen: str | None
) -> Table | None:
    """Return the table of records that stand under their ids, if there are any, or refuse them."""
    keyed = KeyedRecords(origin, document)
    values = keyed.with_results(wanted) if chosen is None else keyed.named(chosen)
    if values is None:
        return None
    return _table_of_values(origin, values, keyed.notices, keyed.doubts)


def _table_of_values(
    origin: Origin, values: Sequence[Any], notices: Sequence[str], doubts: Sequence[Doubt]
) -> Table:
    """Return the table with a row for each value, and refuse a value that is no record."""
    if values and promptfoo.is_result(values[0]):
        table = promptfoo.table_of_results(origin, enumerate(values, 1))
    else:
        records = list(flat_records(origin, enumerate(values, 1)))
        keys = keys_of(records)
        metrics = {m: None for value in values for m in lm_eval.metrics_of(value)}
        log = lm_eval.log_of(origin, [cell_text(key).strip() for key in keys], list(metrics))
        rows = lm_eval.refusing_unnamed_filters(origin, log, records)
        table = streamed_table(origin, keys, rows, log)
    # New lists, since another layout may yet be tried, and the file's own must not speak of this.
    table.notices = [*table.notices, *notices]
    table.doubts = [*table.doubts, *doubts]
    return table


def _table_of_log(origin: Origin, document: object) -> Table | None:
    if inspect_log.is_header(document):
        return inspect_log.table_of_samples(origin, document, list_at(document, "samples"))
    if promptfoo.is_report(document):
        return promptfoo.table_of_report(origin, document)
    if swe_bench.is_report(document):
        return swe_bench.table_of_report(origin, object_at(document))
    return None


class _RecordFinder:
    """Finds the one list of examples in a document."""

    def __init__(self, origin: Origin, wanted: Sequence[str], lists: Lists) -> None:
        self.lists = lists
        self.notices: list[str] = []
        self.doubts: list[Doubt] = []
        self._name = origin.name
        self._wanted = wanted

    def records(self, document: object, depth: int = 0) -> list[Any]:
        """Return one object for each example, and refuse a layout that is not clear."""
        if depth > limits.MAX_JSON_DEPTH:
            raise FileError(f"{self._name} {too_deep()}")
        if isinstance(document, list):
            if any(isinstance(item, dict | list) for item in document):
                return document
            return [{"value": item} for item in document]
        top = object_at(document)
        lists = {key: value for key, value in top.items() if isinstance(value, list)}
        lm_eval.refuse_summary(self._name, top)
        if lm_eval.is_sample(top) or promptfoo.is_result(top):
            return [top]
        if "columns" in lists and "data" in lists:
            return self._records_of_split(top)
        if "data" in lists and "fields" in object_at(top, "schema"):
            return lists["data"]
        if top and all(isinstance(value, dict) for value in top.values()):
            inner, *others = top.values()
            if not others and any(isinstance(value, dict | list) for value in inner.values()):
                return self.records(inner, depth + 1)
            if any(map(self._has_any_wanted, top.values())):
                return self._records_of_objects(top)
            return self._list_with_wanted(top) or self._records_of_objects(top)
        scalars = [key for key, value in top.items() if not isinstance(value, dict | list)]
        if self._has_any_wanted(scalars):
            return [top]
        if sum(dict in map(type, items) for items in lists.values()) == 1:
            return self._records_of_lists(top, lists)
        return self._list_with_wanted(top) or (
            self._records_of_lists(top, lists) if lists else [top]
        )

    def _list_with_wanted(self, top: dict[str, Any]) -> list[Any] | None:
        """Return the list, at any depth, with the wanted columns, unless the document has them."""
        if not self._wanted or self._has_any_wanted(top):
            return None
        return self.lists.only_one_with(self._wanted, self.notices, self.doubts)

    def _records_of_lists(self, top: dict[str, Any], lists: dict[str, list[Any]]) -> list[Any]:
        """Return the records under one key, or those that a list for each column makes."""
        wrapped = [key for key, items in lists.items() if dict in map(type, items)]
        if len(wrapped) > 1:
            raise FileError(
                f"{self._name} has records under several keys ({_quoted_keys(wrapped)}): ",
                CHOOSE_OR_JOIN,
            )
        lengths = {len(items) for items in lists.values()}
        if wrapped and not self._has_any_wanted(lists.keys() - wrapped):
            used = wrapped
            records = lists[wrapped[0]]
        elif len(lengths) == 1:
            used = list(lists)
            rows = zip(*lists.values(), strict=True)
            records = [dict(zip(lists, row, strict=True)) for row in rows]
        else:
            sizes = ", ".join(f"{quoted(key)} has {len(lists[key])}" for key in list(lists)[:10])
            raise FileError(
                f"{self._name} has lists of unequal length ({sizes}): "
                "give each one value per example, or choose one with ",
                Setting("table"),
            )
        if unused := [key for key in top if key not in used]:
            self.notices.append(
                f"{self._name}: read the rows under {_quoted_keys(used)}, "
                f"not {_quoted_keys(unused)}."
            )
        return records

    def _records_of_split(self, top: dict[str, Any]) -> list[Any]:
        """Return the records of pandas' orient="split", and refuse uneven ones."""
        names = top["columns"]
        if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
            raise FileError(f"{self._name} has repeated or nested column names: rename them")
        for number, row in enumerate(top["data"], 1):
            if not isinstance(row, list) or len(row) != len(names):
                raise FileError(
                    f"{self._name}, record {number} is not a list of {len(names)} values: "
                    "give one for each column"
                )
        records = [dict(zip(names, row, strict=True)) for row in top["data"]]
        if "index" not in top:
            return records
        if len(index := list_at(top, "index")) != len(records):
            raise FileError(f"{self._name} has an index and data of unequal length: write it again")
        return [{"index": key, **record} for key, record in zip(index, records, strict=True)]

    def _records_of_objects(self, top: dict[str, dict[str, Any]]) -> list[Any]:
        """Return the records of pandas' orient="columns" or of its transpose, orient="index"."""
        inner = {key: None for value in top.values() for key in value}
        if self._has_any_wanted(top) != self._has_any_wanted(inner):
            by_column = self._has_any_wanted(top)
        elif _are_numbers(top) != _are_numbers(inner):
            by_column = _are_numbers(inner)
        else:
            by_column = len(inner) >= len(top)
            self.notices.append(
                f"{self._name}: the {'inner' if by_column else 'outer'} keys were read as rows, "
                'since there are no fewer of them. orient="records" leaves no doubt.'
            )
        if not by_column:
            return [{"index": key, **record} for key, record in top.items()]
        records: dict[str, dict[str, Any]] = {key: {"index": key} for key in inner}
        for name, column in top.items():
            for key, value in column.items():
                records[key][name] = value
        return list(records.values())

    def _has_any_wanted(self, keys: Iterable[str]) -> bool:
        return len(absent_names(self._wanted, keys)) < len(self._wanted)


def _are_numbers(keys: Iterable[str]) -> bool:
    return all(map(str.isdecimal, keys))


def _quoted_keys(keys: Iterable[str]) -> str:
    return quoted(", ".join(map(cell_text, keys)), 100)
