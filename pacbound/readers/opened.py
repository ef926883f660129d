"""Notes that rows were read, so that a command cannot answer without an account of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_names: ContextVar[list[str] | None] = ContextVar("names of tables", default=None)


def note_opened(name: str) -> None:
    if (names := _names.get()) is not None:
        names.append(name)


@contextmanager
def noting_tables() -> Iterator[list[str]]:
    """Collect the names of the tables that are opened in this block, but not in a nested one."""
    names: list[str] = []
    token = _names.set(names)
    try:
        yield names
    finally:
        _names.reset(token)
