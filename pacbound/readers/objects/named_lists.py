"""Reaches into a list of objects by their names, as in the column stats.exact_match.mean."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from pacbound.errors import quoted
from pacbound.readers.columns import folded
from pacbound.readers.objects.values import BadValueError, flattened, object_at


def with_named_items(record: Mapping[Any, Any], wanted: Sequence[str]) -> Mapping[Any, Any]:
    """Return a flat record with the fields of the items that the wanted columns lead into.

    Raise BadValueError if a list has two items of a wanted name. The lists themselves stay.

    >>> with_named_items({"stats": [{"name": "f1", "mean": 1}]}, ["stats.f1.mean"])["stats.f1.mean"]
    1
    """
    if list not in map(type, record.values()):
        return record
    own = set(map(folded, map(str, record)))
    sought = [column for column in map(folded, wanted) if column not in own]
    reached = dict(record)
    for key, items in record.items():
        if type(items) is not list or not _leads_to(str(key), sought):
            continue
        for name, found in _items_by_name(items).items():
            path = f"{key}.{name}"
            if not _leads_to(path, sought):
                continue
            if len(found) > 1:
                raise BadValueError(
                    f"has several items named {quoted(name)} under {quoted(key)}: "
                    "keep one, or give each a name of its own"
                )
            for column, value in with_named_items(flattened({path: found[0]}), sought).items():
                reached.setdefault(column, value)
    return reached


def _leads_to(path: str, columns: Sequence[str]) -> bool:
    start = f"{folded(path)}."
    return any(column.startswith(start) for column in columns)


def _items_by_name(items: list[object]) -> dict[str, list[object]]:
    by_name: dict[str, list[object]] = defaultdict(list)
    for item in items:
        name = object_at(item, "name").get("name", object_at(item).get("name"))
        if isinstance(name, str):
            by_name[name].append(item)
    return by_name
