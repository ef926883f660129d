"""Lets long work say how far it is, without knowing whether anyone is watching."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float, float | None, str], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(task: str, done: float, total: float | None, note: str = "") -> None:
    """Tell the listener, if there is one, that `task` has reached `done` of `total`."""
    if listener := _listener.get():
        listener(task, done, total, note)


def is_watched() -> bool:
    return _listener.get() is not None


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the reports made inside this block to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
