"""Checks a stored certificate, or a gate's report, by making its call again."""

import hashlib
import math
from collections.abc import Collection, Iterable, Mapping

from pacbound.claims.gates import conclusion
from pacbound.commands.audit.arithmetic import statement_problems, verdict_finding, without_rows
from pacbound.commands.audit.findings import (
    NOT_AT_HAND,
    compared,
    difference,
    finding,
    is_close,
    unchecked,
)
from pacbound.commands.audit.sources import Finder
from pacbound.commands.base import Certificate, Check, registry
from pacbound.commands.base.check import TwoSidedCheck
from pacbound.errors import FileError, InputError, quoted
from pacbound.options.call import IN_MEMORY
from pacbound.readers.records import Report, Stored, certificate_of, checked
from pacbound.results.audit import Finding

_SOURCES = ("file", "baseline", "model_file", "baseline_certificate")
ADAPTIVE = "an adaptive certificate has no figures, and a recount would show them"


def check_report(stored: Stored, finder: Finder) -> list[Finding]:
    report = checked(stored, Report)
    records = list(map(certificate_of, report.checks))
    if not records:
        raise FileError("the report has no checks; get it again from its maker")
    if report.adaptive:
        return [unchecked("", "verdict", ADAPTIVE)]
    names = {name for record in records for name in _named_files(record)}
    findings = []
    for check, record in zip(report.checks, records, strict=True):
        if "pacbound_version" not in stored and not report.simultaneous and len(records) > 1:
            # Release 0.1.0 shared the lower bounds' delta without recording it.
            shares = record.command in ("validate", "compare", "finite")
            inputs = {**record.inputs, **({"lower_split": len(records)} if shares else {})}
            check = {**check, "inputs": inputs}
        findings += check_certificate(check, finder, record.name or "", names)
    deltas = [record.delta for record in records]
    delta = math.fsum(deltas) if report.simultaneous else _unshared(records)
    verdict, statement = conclusion(records, report.delta)
    problems = [] if is_close(report.delta, delta) else [difference("delta", report.delta, delta)]
    if report.verdict != verdict:
        problems.append(difference("verdict", report.verdict, verdict))
    if report.statement != statement:
        problems.append(difference("statement", report.statement, statement))
    if stored.get("assumptions") != list(
        {text: None for one in records for text in one.assumptions}
    ):
        problems.append("the assumptions are not those of the checks")
    return [
        *findings,
        finding("", "the gate's verdict", problems, f"its checks' stored verdicts make {verdict}"),
    ]


def check_certificate(
    stored: Stored, finder: Finder, part: str = "", names: Collection[str] = ()
) -> list[Finding]:
    record = certificate_of(stored)
    if record.inputs.get("adaptive"):
        return [unchecked(part, "verdict", ADAPTIVE)]
    if record.command == "train":
        from pacbound.commands.audit.models import check_arithmetic

        absent = unchecked(part, "sources", f"{NOT_AT_HAND}the model; verify its folder")
        return [absent, *check_arithmetic(stored, part)]
    try:
        call = _call(record)
        places, absent_names = _places(call, finder, names or set(_named_files(record)))
        if not absent_names:
            return _recounted(stored, call.extended(places), part)
        absent = unchecked(part, "sources", NOT_AT_HAND + ", ".join(absent_names))
        if "model_file" in record.inputs:  # Only its length counts, and that is stored.
            by_length = call.extended({"model_file": None, "bits": record.bits})
            return [absent, *_recounted(stored, by_length, part)]
        if "baseline_certificate" in record.inputs:
            bound = unchecked(part, "bound", "it takes the baseline's certificate")
            if problems := statement_problems(record):
                bound = finding(part, "bound", problems)
            return [absent, bound, verdict_finding(part, record)]
        return [absent, *without_rows(part, record, call)]
    except (InputError, FileError) as error:
        return [finding(part, "recount", [f"the same call is now refused: {error}"])]


def _call(record: Certificate) -> Check:
    """The stored call, without any option that writes."""
    command: type | None = registry.find(record.command)
    if command is None or not issubclass(command, Check):
        raise InputError(f"{quoted(record.command)} is no command that gives a certificate")
    writers = {"ledger", "note", *(name for name, flag in command.flags.items() if flag.writes)}
    inputs = {name: value for name, value in record.inputs.items() if name not in writers}
    if inputs.get("where") == IN_MEMORY:
        inputs["where"] = "mask=true"
    call = command.parsed(inputs)
    call.forbid(TwoSidedCheck.adaptive, reason=ADAPTIVE)
    return call


def _named_files(record: Certificate) -> list[str]:
    names = (record.inputs.get(key) for key in _SOURCES)
    several = record.inputs.get("files")
    files = [*filter(None, names), *(several if isinstance(several, list) else ())]
    return list(map(str, files)) or [IN_MEMORY] * (IN_MEMORY in record.inputs.values())


def _places(
    call: Check, finder: Finder, all_names: Collection[str]
) -> tuple[dict[str, object], list[str]]:
    """The options that lead to the sources as they lie now, and the names that were not found."""
    places: dict[str, object] = {}
    absent = []
    for flag, value in call.given().items():
        if flag.is_path and (isinstance(value, str) or flag.repeatable):
            names = list(map(str, value)) if isinstance(value, tuple) else [str(value)]
            found = [finder.find(name, all_names) for name in names]
            absent += [name for name, place in zip(names, found, strict=True) if place is None]
            places[flag.name] = found if flag.repeatable else found[0]
        elif value == IN_MEMORY or (flag.name, value) == ("where", ("mask=true",)):
            # Arrays that were given one by one are looked for as the columns of --data.
            if "file" in call.inputs():
                absent.append(f"the array that was given as {flag.name}, which --data cannot give")
                continue
            table = finder.find(IN_MEMORY, all_names)
            if (
                table is not None
                and not isinstance(table, str | Mapping)
                and not hasattr(table, "columns")
            ):
                table = {flag.name: table}
            places |= {"file": table} | ({} if flag.name == "where" else {flag.name: flag.name})
            absent += [IN_MEMORY] if table is None else []
    names = ["standard input" if name == "-" else name for name in dict.fromkeys(absent)]
    return places, names


def _recounted(stored: Stored, call: Check, part: str) -> list[Finding]:
    fresh = call.annotated(call.run()).to_dict()
    inputs, sources = stored["inputs"], stored.get("sources")
    if inputs.get("stop_early") and sources and _begins_with(call, sources[0]["sha256"]):
        fresh["sources"][0]["sha256"] = sources[0]["sha256"]
    found = compared(stored, fresh)
    found["bound"] = found["bound"] or statement_problems(certificate_of(stored))
    kinds = list(found) if sources or found["recount"] else ["bound", "verdict"]
    details = {"verdict": stored["verdict"] or "there was no limit"}
    return [finding(part, kind, found[kind], details.get(kind, "")) for kind in kinds]


def _begins_with(call: Check, digest: str) -> bool:
    """The digest of a pipe that was read in part is that of a file's first lines."""
    so_far = hashlib.sha256()
    for _, path in call.read_paths():
        with open(path, "rb") as file:
            for line in file:
                so_far.update(line)
                if so_far.hexdigest() == digest:
                    return True
    return False


def _unshared(records: Iterable[Certificate]) -> float:
    """The delta of a gate whose checks need not hold together. A threshold has a share of it."""
    deltas = [(record.command == "threshold", record.delta) for record in records]
    others = [delta for is_threshold, delta in deltas if not is_threshold]
    return max([*others, *(len(deltas) * delta for is_threshold, delta in deltas if is_threshold)])
