"""Chooses among the lists of a JSON document, by --table or by the columns that were named."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from pacbound.doubts import Doubt
from pacbound.errors import FileError, quoted
from pacbound.messages import Message, Setting
from pacbound.readers.columns import absent_names, listing
from pacbound.readers.files import limits
from pacbound.readers.objects.rows import Origin, flat_records, keys_of
from pacbound.readers.objects.values import object_at
from pacbound.readers.tables.json_keyed import listed_apart_doubt


class Lists:
    """The lists that a document's keys lead to, under dotted names."""

    def __init__(self, origin: Origin, document: object) -> None:
        self._origin = origin
        self._document = document

    @cached_property
    def _lists(self) -> list[tuple[tuple[str, ...], list[Any]]]:
        return list(_lists_in(self._document, ()))

    def named(self, name: str) -> list[Any]:
        """Return the list with this dotted name, or else the only one under this key, or refuse."""
        found = [items for path, items in self._lists if ".".join(path) == name]
        found = found or [items for path, items in self._lists if path[-1] == name]
        if len(found) == 1:
            return found[0]
        names = listing([".".join(path) for path, _ in self._lists])
        if names:
            fix = Message("give ", Setting("table"), f" one of {names}")
        else:
            fix = Message("drop ", Setting("table"))
        cause = "several lists" if found else "no list"
        raise FileError(f"{self._origin.name} has {cause} named {quoted(name)}: ", fix)

    def only_one_with(
        self, wanted: Sequence[str], notices: list[str], doubts: list[Doubt]
    ) -> list[Any] | None:
        """Return the records that have the wanted columns, if no other list has them too."""
        tables = [
            (".".join(path), items, self._keys(items))
            for path, items in self._lists
            if dict in map(type, items)
        ]
        found = [table for table in tables if not absent_names(wanted, table[2])]
        if len(found) != 1:
            return None
        [(name, chosen, keys)] = found
        notices.append(f"{self._origin.name}: only the rows under {quoted(name)} were read.")
        # Crashed examples are often listed apart, with their ids but without a score.
        if alike := [table for table in tables if table[1] is not chosen and table[2] & keys]:
            others = [other for other, _, _ in alike]
            missing = sum(len(items) for _, items, _ in alike)
            doubts.append(listed_apart_doubt(self._origin.name, others, missing))
        return chosen

    def _keys(self, items: list[Any]) -> set[str]:
        return set(keys_of(flat_records(self._origin, enumerate(map(object_at, items), 1))))


def _lists_in(value: object, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    for key, inner in object_at(value).items():
        if isinstance(inner, list):
            yield (*path, key), inner
        elif isinstance(inner, dict) and len(path) < limits.MAX_JSON_DEPTH:
            yield from _lists_in(inner, (*path, key))
