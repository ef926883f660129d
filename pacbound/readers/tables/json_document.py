"""A JSON document: an evaluation log, records, or one of the layouts that pandas writes."""

from collections.abc import Iterable, Sequence
from typing import Any

from pacbound.errors import FileError, quoted
from pacbound.readers.columns import absent_names
from pacbound.readers.files import limits
from pacbound.readers.logs import inspect_log, lm_eval, promptfoo
from pacbound.readers.objects.rows import (
    Origin,
    flat_records,
    keys_of,
    streamed_table,
    table_of_records,
)
from pacbound.readers.objects.values import cell_text, list_at, object_at, too_deep
from pacbound.readers.table import Table


def table_of_document(origin: Origin, document: object, wanted: Sequence[str]) -> Table:
    """The rows of a parsed document."""
    notices: list[str] = []
    if inspect_log.is_header(document):
        return inspect_log.table_of_samples(origin, document, list_at(document, "samples"))
    if promptfoo.is_report(document):
        values = promptfoo.results_of(origin.name, document, notices)
    else:
        values = _Finder(origin.name, wanted, notices).records(document)
    if values and promptfoo.is_result(values[0]):
        records = list(flat_records(origin, enumerate(values, 1), promptfoo.row_of))
        table = streamed_table(origin, keys_of(records), records, promptfoo.LOG)
    else:
        table = table_of_records(origin, values)
        metrics = {m: None for value in values for m in lm_eval.metrics_of(value)}
        table.log = lm_eval.log_of(origin, table.columns, list(metrics))
    table.notices += notices
    return table


class _Finder:
    """Finds the one list of examples in a document."""

    def __init__(self, name: str, wanted: Sequence[str], notices: list[str]) -> None:
        self._name = name
        self._wanted = wanted
        self._notices = notices

    def records(self, document: object, depth: int = 0) -> list[Any]:
        """One object for each example."""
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
            return self._split(top)
        if "data" in lists and "fields" in object_at(top, "schema"):
            return lists["data"]
        if top and all(isinstance(value, dict) for value in top.values()):
            inner, *others = top.values()
            if not others and any(isinstance(value, dict | list) for value in inner.values()):
                return self.records(inner, depth + 1)
            return self._keyed(top)
        scalars = [key for key, value in top.items() if not isinstance(value, dict | list)]
        if not lists or self._has_wanted(scalars):
            return [top]
        return self._listed(top, lists)

    def _listed(self, top: dict[str, Any], lists: dict[str, list[Any]]) -> list[Any]:
        """Records under one key, or a list for each column."""
        wrapped = [key for key, items in lists.items() if dict in map(type, items)]
        if len(wrapped) > 1:
            raise FileError(
                f"{self._name} has records under several keys ({_listing(wrapped)}): "
                "save the ones to use as a file of their own"
            )
        lengths = {len(items) for items in lists.values()}
        if wrapped and not self._has_wanted(lists.keys() - wrapped):
            used, records = wrapped, lists[wrapped[0]]
        elif len(lengths) == 1:
            used = list(lists)
            rows = zip(*lists.values(), strict=True)
            records = [dict(zip(lists, row, strict=True)) for row in rows]
        else:
            sizes = ", ".join(f"{quoted(key)} has {len(lists[key])}" for key in list(lists)[:10])
            raise FileError(
                f"{self._name} has lists of unequal length ({sizes}): "
                "give each one value per example"
            )
        if unused := [key for key in top if key not in used]:
            self._notices.append(
                f"{self._name}: read the rows under {_listing(used)}, not {_listing(unused)}."
            )
        return records

    def _split(self, top: dict[str, Any]) -> list[Any]:
        """pandas' orient="split"."""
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

    def _keyed(self, top: dict[str, dict[str, Any]]) -> list[Any]:
        """pandas' orient="columns" or "index", each of which is the other transposed."""
        inner = {key: None for value in top.values() for key in value}
        if self._has_wanted(top) != self._has_wanted(inner):
            by_column = self._has_wanted(top)
        elif _are_numbers(top) != _are_numbers(inner):
            by_column = _are_numbers(inner)
        else:
            by_column = len(inner) >= len(top)
            self._notices.append(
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

    def _has_wanted(self, keys: Iterable[str]) -> bool:
        return len(absent_names(self._wanted, keys)) < len(self._wanted)


def _are_numbers(keys: Iterable[str]) -> bool:
    return all(map(str.isdecimal, keys))


def _listing(keys: Iterable[str]) -> str:
    return quoted(", ".join(map(cell_text, keys)), 100)
