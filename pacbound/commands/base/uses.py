"""Puts a call into the ledger of its test set before anything of its answer is shown."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from pacbound import progress, saving
from pacbound.claims.ledger import Ledger, Terms
from pacbound.errors import InputError, PacboundError
from pacbound.messages import Setting
from pacbound.options.call import IN_MEMORY
from pacbound.options.groups import Confidence, Reuse
from pacbound.readers.paths import expand, is_several, would_find
from pacbound.results.certificate import Certificate
from pacbound.results.ranking import Ranking
from pacbound.results.record import Record
from pacbound.results.reports import GateReport

Result = TypeVar("Result", bound=Record)


def counted(
    calls: Mapping[str, Sequence[Reuse]],
    delta: float | None,
    run: Callable[[], Result],
    notes: Mapping[str, str],
) -> Result:
    """Each ledger gets one use, for all the calls that name it. `delta` is a gate's."""
    ledgers = [(_checked(path, group, delta), group) for path, group in calls.items()]
    before = [_fingerprint(group, None) for _, group in ledgers]

    def record_uses(record: Record | None) -> list[str]:
        outcome = "refused" if record is None else getattr(record, "verdict", None) or "bound"
        # A file that changed while it was read is not known again by its digest.
        fingerprints = [
            (earlier or _fingerprint(group, record))
            if _fingerprint(group, None) == earlier
            else None
            for (_, group), earlier in zip(ledgers, before, strict=True)
        ]
        for (ledger, _), fingerprint in zip(ledgers, fingerprints, strict=True):
            ledger.number_of(fingerprint, ledger.uses())  # If one is full, none spends a use.
        notices = []
        for (ledger, _), fingerprint in zip(ledgers, fingerprints, strict=True):
            number, terms = ledger.record(fingerprint, outcome, notes), ledger.terms
            if not terms.adaptive:  # Whether this use was a new one would be a further bit.
                notices.append(f"This is use {number:,} of {terms.runs:,} in {ledger.path}.")
        return notices

    try:
        # The progress of a sequential bound would show it before it is recorded.
        with progress.listening(lambda *_: None):
            record = run()
    except PacboundError as error:
        if error.depends_on_rows:
            record_uses(None)
        raise
    notices = record_uses(record)
    assert isinstance(record, Certificate | GateReport | Ranking)
    return replace(record, notices=[*record.notices, *notices])


def _checked(path: str, calls: Sequence[Reuse], delta: float | None) -> Ledger:
    """Whatever can be refused before the work is."""
    first = calls[0]
    named = Setting("ledger", path)
    if not first.runs:
        raise InputError(named, ": add ", Reuse.runs, ", the number of uses that it may record")
    if any(call.runs != first.runs for call in calls):
        raise InputError(f"the checks that share the ledger {path} differ in runs; give one value")
    if saving.is_stream(path):
        raise InputError(named, ": it must last from run to run; name a plain file")
    saving.check_writable(path, str(Reuse.ledger))
    if any(is_several(read) and would_find(read, path) for one in calls for read in _paths(one)):
        raise InputError(named, ": it would be read as results; keep it elsewhere")
    assert isinstance(first, Confidence)
    delta = delta or float(first.total_delta())
    ledger = Ledger(path, Terms(first.runs, delta, "adaptive" in first.inputs()))
    is_full = len(ledger.uses()) >= first.runs
    # A program that feeds a pipe would see where the reading stops.
    if is_full and any(
        "stop_early" in one.inputs() and not _fingerprint([one], None) for one in calls
    ):
        raise ledger.used_up()
    return ledger


def _paths(call: Reuse) -> list[str]:
    return [path for flag, path in call.read_paths() if flag is not Reuse.ledger]


def _fingerprint(calls: Sequence[Reuse], record: Record | None) -> str | None:
    """A digest of the claims and their data. A pipe's or an array's is known only to the record."""
    claims = []
    for call in calls:
        unrelated = (flag for flag in call.given() if flag.is_path or flag.name == "note")
        inputs = call.without(*unrelated, *Confidence.flags.values()).inputs()
        read = sorted(call.read_paths(), key=lambda pair: pair[0].name)
        digests = [[flag.name, *_digests(path)] for flag, path in read if flag is not Reuse.ledger]
        if not all(one[1:] for one in digests) or any(
            x in ("-", IN_MEMORY) for x in call.inputs().values()
        ):
            parts = getattr(record, "checks", [record])
            digests = [[one["sha256"] for one in getattr(p, "sources", None) or ()] for p in parts]
            if not any(digests):
                return None
        if not digests and "note" in call.inputs():  # Two models may well have the same counts.
            inputs["note"] = call.inputs()["note"]
        assert isinstance(call, Confidence)
        claims.append([call.command_name, inputs, float(call.total_delta()), digests])
    return hashlib.sha256(json.dumps(claims, sort_keys=True).encode()).hexdigest()


def _digests(path: str) -> list[str]:
    """Those of the files that a path stands for. Empty if any is no plain file."""
    digests = []
    try:
        for name in (files := expand([path], [])):
            if not os.path.isfile(name) or saving.is_stream(name):
                return []
            with open(name, "rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            digests.append(digest if files == [path] else f"{digest} {os.path.basename(name)}")
    except (OSError, ValueError, PacboundError):
        return []
    return digests
