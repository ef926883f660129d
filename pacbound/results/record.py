"""What all records share."""

from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, NoReturn, TypeVar, dataclass_transform

if TYPE_CHECKING:
    from pacbound.results.chart import Chart

Verdict = Literal["pass", "fail", "inconclusive"]

Key = TypeVar("Key")
Value = TypeVar("Value")


class FrozenDict(dict[Key, Value]):
    """A dict that cannot be changed, yet can be pickled and written as JSON."""

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("a record cannot be changed; change the copy that to_dict() returns")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
def record_class(cls: type[Value]) -> type[Value]:
    """A frozen dataclass. Generating its methods for each record would slow every start."""
    return dataclass(frozen=True, kw_only=True, init=False, eq=False, repr=False)(cls)


@record_class
class Record:
    """The answer of one command."""

    schema_version: int = 1
    command: str
    #: What `--plot` draws, where only the work itself could compute it. It is not in the JSON.
    chart: "Chart | None" = field(default=None, repr=False)

    def __init__(self, **values: object) -> None:
        if wrong := (values.keys() ^ self.__dataclass_fields__.keys()) - self._optional():
            raise TypeError(f"{type(self).__name__} lacks the field {min(wrong)}, or has none such")
        for name, value in values.items():
            frozen = FrozenDict(value) if type(value) is dict else value
            vars(self)[name] = tuple(value) if type(value) is list else frozen

    @classmethod
    @cache
    def _optional(cls) -> set[str]:
        return {entry.name for entry in fields(cls) if entry.default is not MISSING}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        shown = (entry.name for entry in fields(self) if entry.repr)
        pairs = (
            f"{name}={value!r}" for name in shown if (value := getattr(self, name)) is not None
        )
        return f"{type(self).__name__}({', '.join(pairs)})"

    def __bool__(self) -> bool:
        """True where the command would exit 0, so that `assert record` cannot pass by mistake."""
        return getattr(self, "verdict", None) in (None, "pass")

    def answers(self) -> Sequence[object]:
        """What `--format value` prints, a line each."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints. Optional fields are left out while they are None."""
        return {
            entry.name.rstrip("_"): _plain(value)
            for entry in fields(self)
            if ((value := getattr(self, entry.name)) is not None and entry.repr)
            or entry.default is not None
            or entry.metadata.get("always") in (True, self.command)
        }


def always(command: str | None = None) -> Mapping[str, object]:
    """Marks an optional field that JSON shows even as null: for one command, or for all."""
    return {"always": command or True}


def overall(verdicts: set[Verdict | None]) -> Verdict | None:
    """The verdict of several claims that must all pass. One without a limit has no say."""
    order: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")
    return next((verdict for verdict in order if verdict in verdicts), None)


def _plain(value: Any) -> Any:
    if isinstance(value, Record):
        return value.to_dict()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, tuple | list) else value
