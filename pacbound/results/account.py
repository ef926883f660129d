"""What the reading of rows ends in."""

from collections.abc import Sequence
from typing import NamedTuple

from pacbound.doubts import Doubt
from pacbound.results.sources import FileRead


class Account(NamedTuple):
    """What was read, what the user should know of it, and what is in doubt."""

    sources: Sequence[FileRead]
    notices: Sequence[str]
    doubts: Sequence[Doubt]
    #: What a claim must assume because the rows could not show it.
    assumptions: Sequence[str] = ()
    #: The kinds of doubt that the options settle.
    settled: Sequence[str] = ()

    def open_doubts(self) -> list[Doubt]:
        """Return the doubts that a pass must survive."""
        return [
            doubt
            for doubt in self.doubts
            if doubt.kind not in self.settled and not doubt.is_harmless()
        ]
