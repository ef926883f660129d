"""Arrays are matched by position, while a user of pandas may expect them to go by their index."""

from collections.abc import Iterable

from pacbound.errors import InputError


def check_same_order(arrays: Iterable[object]) -> None:
    """Refuses indexes that name the same rows in different orders."""
    indexes = [getattr(array, "index", None) for array in arrays]
    first, *others = [index for index in indexes if hasattr(index, "equals")] or [None]
    for other in others:
        assert first is not None and other is not None
        if len(first) == len(other) and not first.equals(other) and set(first) == set(other):
            raise InputError(
                "two pandas objects have the same rows in different orders, and rows are matched "
                "by position; align them with .reindex(), or say that position is meant with "
                ".to_numpy()"
            )
