"""Records that stand in an object of a JSON document, each under its id or in a list under it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pacbound.doubts import Doubt, RowsMissing
from pacbound.errors import FileError, quoted
from pacbound.messages import Message, Setting
from pacbound.readers.columns import LABEL_NAMES, PREDICTION_NAMES, SCORE_NAMES, listing, squeezed
from pacbound.readers.files import limits
from pacbound.readers.logs import lm_eval
from pacbound.readers.objects.rows import Origin, flat_records, keys_of
from pacbound.readers.objects.values import cell_text
from pacbound.readers.table import CHOOSE_OR_JOIN

_JOIN = "*"


class _Group(NamedTuple):
    """An object or a list in the document, with the keys that lead to it."""

    path: tuple[str, ...]
    content: dict[str, Any] | list[Any]

    @property
    def name(self) -> str:
        return ".".join(self.path)

    def members(self) -> Iterable[object]:
        return self.content.values() if isinstance(self.content, dict) else self.content


def show_results(keys: Iterable[object], wanted: Sequence[str]) -> bool:
    """Return whether these keys are all the wanted columns or, if none is wanted, any result."""
    names = {squeezed(cell_text(key)) for key in keys}
    if wanted:
        return names.issuperset(map(squeezed, wanted))
    return not names.isdisjoint(LABEL_NAMES | PREDICTION_NAMES | SCORE_NAMES)


class KeyedRecords:
    """Finds such records. What it has to say of them goes to `notices` and `doubts`."""

    def __init__(self, origin: Origin, document: object) -> None:
        self.notices: list[str] = []
        self.doubts: list[Doubt] = []
        self._origin = origin
        self._document = document

    def named(self, name: str) -> list[Any] | None:
        """Return the records of the object that --table names, as KEY or KEY.*, or refuse them.

        Return None if there is no one object of that name.
        """
        is_joined = name.rpartition(".")[2] == _JOIN
        key = name.rpartition(".")[0] if is_joined else name
        groups = list(self._groups())
        found = [group.content for group in groups if group.name == key]
        found = found or [group.content for group in groups if group.path[-1:] == (key,)]
        if len(found) != 1 or not isinstance(found[0], dict):
            return None
        if is_joined:
            return self._joined(found[0], name)
        return _records_by_key(found[0]) if dict in map(type, found[0].values()) else None

    def with_results(self, wanted: Sequence[str]) -> list[Any] | None:
        """Return the records of the object whose records hold the results, if there is one.

        Refuse several such objects, and results that stand in a list under each key.
        """
        name = self._origin.name
        groups = [group for group in self._groups() if group.path]
        tables = [(group, self._columns(group.members())) for group in groups]
        own = [column for column in wanted if squeezed(column) != "index"]
        found = [(group, keys) for group, keys in tables if show_results(keys, own)]
        if not any(isinstance(group.content, dict) for group, _ in found):
            self._refuse_lists_under_keys([group for group, _ in found])
            return None
        if len(found) > 1:
            names = listing([group.name for group, _ in found])
            raise FileError(f"{name} has records under several keys ({names}): ", CHOOSE_OR_JOIN)
        [(chosen, columns)] = found
        assert isinstance(chosen.content, dict)
        self.notices.append(f"{name}: only the rows under {quoted(chosen.name)} were read.")
        depth = len(chosen.path)
        alike = [
            other for other, keys in tables if other.path[:depth] != chosen.path and keys & columns
        ]
        if alike:
            sizes = {other.name: len(other.content) for other in alike}
            self.doubts.append(listed_apart_doubt(name, list(sizes), sum(sizes.values())))
        return _records_by_key(chosen.content)

    def _refuse_lists_under_keys(self, lists: Sequence[_Group]) -> None:
        parents = {group.path[:-1] for group in lists}
        if len(lists) > 1 and len(parents) == 1 and (parent := ".".join(parents.pop())):
            raise FileError(
                f"{self._origin.name} has records under several keys of {quoted(parent)} "
                f"({listing([group.path[-1] for group in lists], 5)}): choose one with ",
                Setting("table"),
                ", or, if all are results of one model, join them with ",
                Setting("table", _Pattern(f"{parent}.{_JOIN}")),
            )

    def _joined(self, lists: dict[str, Any], name: str) -> list[Any]:
        """Return the records in all these lists, and refuse anything else among the lists."""
        file = self._origin.name
        for key, items in lists.items():
            if not isinstance(items, list | None):
                raise FileError(
                    f"{file}: {quoted(name)} joins lists, but {quoted(key)} holds none: "
                    "give each key a list of records"
                )
        self.notices.append(
            f"{file}: the lists under {len(lists):,} key(s) were joined, and each record counts "
            "as an example. If the records under one key are attempts at one example, or "
            "otherwise belong together, add --cluster index."
        )
        if empty := [key for key, items in lists.items() if not items]:
            longest = max(len(items or ()) for items in lists.values())
            cause = f"{file} has no records under {listing(empty, 5)}"
            fix = "give each key its records, with null for a result that is missing"
            self.doubts.append(Doubt("empty-rows", cause, fix, RowsMissing(len(empty) * longest)))
        return [
            _with_index(key, item if isinstance(item, dict | list) else {"value": item})
            for key, items in lists.items()
            for item in items or ()
        ]

    def _groups(self) -> Iterator[_Group]:
        """Yield the document and the objects and lists that keys lead to. Refuse a summary."""
        pending = [_Group((), self._document)] if isinstance(self._document, dict) else []
        for group in pending:
            yield group
            if isinstance(group.content, dict) and len(group.path) < limits.MAX_JSON_DEPTH:
                lm_eval.refuse_summary(self._origin.name, group.content)
                pending += [
                    _Group((*group.path, key), inner)
                    for key, inner in group.content.items()
                    if isinstance(inner, dict | list)
                ]

    def _columns(self, members: Iterable[object]) -> set[str]:
        records = [member for member in members if isinstance(member, dict)]
        return set(keys_of(flat_records(self._origin, enumerate(records, 1))))


class _Pattern(str):
    """A value that a shell would expand, so that the command line shows it in quotes."""

    __slots__ = ()

    def __str__(self) -> str:
        return repr(self)


def listed_apart_doubt(file: str, others: Sequence[str], size: int) -> Doubt:
    """Return the doubt that other records, `size` in all, are examples which crashed."""
    cause = f"{file} has records with some of the same keys under {listing(others)}"
    fix = Message("join the lists, or name the one that holds all examples with ", Setting("table"))
    return Doubt("unlisted-tests", cause, fix, RowsMissing(size))


def _records_by_key(records: dict[str, Any]) -> list[Any]:
    """Return each record with its key. A null is a record whose results are missing."""
    return [_with_index(key, {} if record is None else record) for key, record in records.items()]


def _with_index(key: str, record: object) -> object:
    """Return a record with its key as `index`. Anything else is left for the table to refuse."""
    if not isinstance(record, dict):
        return record
    own = {"record.index" if name == "index" else name: value for name, value in record.items()}
    return {"index": key, **own}
