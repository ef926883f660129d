"""Which names a record's JSON can have, known from its types before any record is made."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin, get_type_hints, is_typeddict

from pacbound.results.chart import Chart


class Unknown(NamedTuple):
    """The first step of a dotted name that leads nowhere."""

    #: The steps before it.
    before: Sequence[str]
    step: str
    #: The names that could stand there. There are none in a list, or after a plain value.
    known: Sequence[str] = ()
    is_in_list: bool = False


def unknown_step(kind: object, name: str) -> Unknown | None:
    """Return where a name such as `sources.0.sha256` leaves the JSON of this type, if it does."""
    steps = name.split(".")
    for depth, step in enumerate(steps):
        kind = _without_none(kind)
        if kind is Any or get_origin(kind) in (Mapping, dict):
            return None  # The keys are the user's, such as notes, and may hold dots.
        if get_origin(kind) in (Sequence, list):
            if not (step.isascii() and step.isdecimal()):
                return Unknown(steps[:depth], step, is_in_list=True)
            (kind,) = get_args(kind)
            continue
        members = members_of(kind)
        if step not in members:
            return Unknown(steps[:depth], step, list(members))
        kind = members[step]
    return None


def members_of(kind: object) -> dict[str, object]:
    """Return the type of each JSON field of a record or a typed dictionary."""
    if is_typeddict(kind):
        return get_type_hints(kind)
    if not (isinstance(kind, type) and is_dataclass(kind)):
        return {}
    types = get_type_hints(kind, localns={"Chart": Chart})
    return {entry.name.rstrip("_"): types[entry.name] for entry in fields(kind) if entry.repr}


def _without_none(kind: object) -> object:
    if get_origin(kind) not in (Union, UnionType):
        return kind
    return next(one for one in get_args(kind) if one is not NoneType)
