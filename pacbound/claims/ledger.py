"""A file that counts the uses of one test set.

It is only ever replaced whole, under a lock, so a kill leaves either the old count or the new.
Its checksum shows damage and edits. It is no signature: deleting the file starts again.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from pacbound import saving
from pacbound.errors import FileError
from pacbound.messages import Message, Setting, Text

FORMAT_VERSION = 1
_SECONDS_TO_WAIT = 120
_RESTORE = "restore it from a backup or from version control"


class Terms(NamedTuple):
    """What the first use fixes."""

    runs: int
    delta: float
    adaptive: bool

    def as_options(self) -> Message:
        """Return the options that give these terms."""
        options = Message(Setting("runs", self.runs), " ", Setting("delta", self.delta))
        return Message(options, " ", Setting("adaptive", True)) if self.adaptive else options


class Use(NamedTuple):
    time: str
    #: A digest of the data and the claim. None where the data cannot be known again.
    fingerprint: str | None
    #: The verdict, or "bound" without one, or "refused".
    outcome: str
    notes: Mapping[str, str]


class Ledger(NamedTuple):
    path: str
    terms: Terms

    def uses(self) -> list[Use]:
        """Return the uses so far, or refuse a ledger that is damaged or began with other terms."""
        stored = self._read()
        if stored is None:
            return []
        terms, uses = stored
        if terms != self.terms:
            begun, given = terms.as_options(), self.terms.as_options()
            raise self._error("was begun with ", begun, ", not ", given, "; give the same again")
        return uses

    def record(self, fingerprint: str | None, outcome: str, notes: Mapping[str, str]) -> int:
        """Add a use unless it is there already, and return its number. Refuse one too many."""
        lock = FileLock(f"{os.path.realpath(self.path)}.lock", timeout=_SECONDS_TO_WAIT)
        with saving.writing(self.path):
            try:
                lock.acquire()
            except Timeout:
                raise self._error("is locked by another job; wait for it, and run again") from None
        try:
            uses = self.uses()
            number = self.number_of(fingerprint, uses)
            if number > len(uses):
                now = datetime.now(UTC).isoformat(timespec="seconds")
                self._write([*uses, Use(now, fingerprint, outcome, notes)])
            return number
        finally:
            lock.release()

    def number_of(self, fingerprint: str | None, uses: list[Use]) -> int:
        """Return the number of the use with this fingerprint, or the next. Refuse one too many."""
        for number, use in enumerate(uses, 1):
            if fingerprint and use.fingerprint == fingerprint:
                return number
        if len(uses) >= self.terms.runs:
            raise self.used_up()
        return len(uses) + 1

    def used_up(self) -> FileError:
        """Return the error for a ledger that has no use left."""
        return self._error(
            f"has all {self.terms.runs:,} of the uses that ",
            Setting("runs"),
            " allows; draw a fresh test set, and give it a ledger of its own",
        )

    def _write(self, uses: list[Use]) -> None:
        content: dict[str, object] = {"format": "pacbound ledger", "format_version": FORMAT_VERSION}
        content |= {**self.terms._asdict(), "uses": [use._asdict() for use in uses]}
        text = json.dumps({**content, "checksum": _checksum(content)}, indent=2)
        saving.save(self.path, f"{text}\n".encode())

    def _read(self) -> tuple[Terms, list[Use]] | None:
        """Return the stored terms and uses, or None if there is no file. Refuse a damaged one."""
        try:
            with open(self.path, "rb") as file:
                content = json.load(file)
            version = content["format_version"]
            if version > FORMAT_VERSION:
                raise self._error(f"has format version {version}; upgrade pacbound")
            if content.pop("checksum") != _checksum(content):
                raise self._error(f"has been edited, as its checksum shows; {_RESTORE}")
            terms = Terms(*(content[name] for name in Terms._fields))
            return terms, [Use(**use) for use in content["uses"]]
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self._error(f"cannot be read ({error.strerror}); check the path") from None
        except (ValueError, TypeError, LookupError, RecursionError):
            fix = f"{_RESTORE}, or for a new ledger name a file that does not exist"
            raise self._error(f"is damaged, or is no ledger; {fix}") from None

    def _error(self, *problem: Text) -> FileError:
        message = Message(f"the ledger {self.path} ", *problem)
        return FileError(message, without_data=message)


def _checksum(content: Mapping[str, Any]) -> str:
    """Return a digest of the values, so that other line ends or indents are no edit."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
