from typing import NamedTuple


class Correction(NamedTuple):
    #: A regular expression that is searched for in the command line. A call of the library is
    #: written as in `validate(file='r.csv', by='g')`.
    calls: str
    reason: str
    #: The JSON fields that changed, at any depth. "error" stands for a refusal's message.
    fields: tuple[str, ...] = ()
    #: The exit code, if that changed. Nothing else is then compared.
    exit: int | None = None
    #: Whether the bound that was stored is not valid, so that `verify` must not confirm it.
    was_no_bound: bool = False
