"""JUnit XML reports: a row for each test."""

from collections.abc import Iterable, Iterator, Sequence

from pacbound.doubts import Doubt, RowsMissing
from pacbound.errors import FileError
from pacbound.readers.files.source import Source
from pacbound.readers.logs.junit_repeats import hidden_repeats
from pacbound.readers.logs.junit_xml import Case, Report, Suite
from pacbound.readers.objects.rows import Numbered, Origin, streamed_table
from pacbound.readers.table import Log, Table

_COLUMNS = ("passed", "classname", "name", "suite")
_LOG = Log("JUnit", ("passed",), "passed", example=("suite", "classname", "name"))
# Here each suite holds the same tests, with another prompt or provider.
_PROMPTFOO_LOG = Log("JUnit", ("passed",), "passed", example=("name",), variants=("suite",))


def read_junit(source: Source) -> Table:
    """Return a row for each test, and refuse a report in which none ran.

    A test failed if any of its elements failed, and is left out if all were skipped.
    """
    report = Report(source)
    named: dict[tuple[str, str, str], list[Case]] = {}
    for case in _without_pytest_reruns(report.cases, source):
        ran = named.setdefault((case.suite.path, case.classname, case.name), [])
        if case.failed or not case.skipped:
            ran.append(case)
    tests = list(filter(None, named.values()))
    if not tests:
        raise FileError(f"{source.name} holds no test that ran: give the report of a run with some")
    if skipped := len(named) - len(tests):
        source.notices.append(f"{source.name}: {skipped} skipped test(s) were left out.")
    if xfails := sum(case.is_xfail for case in report.cases):
        source.notices.append(f"{source.name}: {xfails} xfail(s) were counted as failures.")
    source.doubts += _doubts_of_report(source.name, report, tests)
    if doubt := hidden_repeats(source, report, [cases[0] for cases in tests]):
        source.doubts.append(doubt)
    log = _PROMPTFOO_LOG if report.title == "promptfoo" else _LOG
    origin = Origin(source.name, "junit", "line", source)
    return streamed_table(origin, _COLUMNS, map(_record_of_test, tests), log)


def _without_pytest_reruns(cases: Iterable[Case], source: Source) -> list[Case]:
    """Return one case for each of pytest's tests, failed if it was rerun.

    pytest writes a try that was rerun as if it had passed.
    """
    kept: list[Case] = []
    first_tries: dict[tuple[Suite, str, str], Case] = {}
    rerun = 0
    for case in cases:
        first = first_tries.setdefault((case.suite, case.classname, case.name), case)
        if first is case or not case.suite.is_pytest:
            kept.append(case)
        elif not first.failed and (case.failed or not first.skipped):
            first.failed = True
            rerun += 1
    if rerun:
        source.notices.append(f"{source.name}: {rerun} test(s) were rerun, and count as failures.")
    return kept


def _doubts_of_report(
    name: str, report: Report, tests: Sequence[Sequence[Case]]
) -> Iterator[Doubt]:
    if unlisted := report.unlisted_tests():
        cause = f"{name} declares {unlisted:,} more test(s) or failure(s) than it lists"
        yield Doubt(
            "unlisted-tests", cause, "write a report that lists every test", RowsMissing(unlisted)
        )
    # They may be tries of one test, or different tests whose failures must each count.
    if shared := [cases for cases in tests if len(cases) > 1]:
        failures = [sum(case.failed for case in cases) for cases in shared]
        uncounted = sum(count - 1 for count in failures if count)
        yield Doubt(
            "repeated-ids",
            f"{name}: {sum(map(len, shared)):,} test cases share their suite, classname and name "
            f"with another, and were counted as {len(shared):,} test(s)",
            "give each test a name of its own",
            RowsMissing(uncounted),
        )


def _record_of_test(cases: Sequence[Case]) -> Numbered:
    first = cases[0]
    passed = "0" if any(case.failed for case in cases) else "1"
    cells = (passed, first.classname, first.name, first.suite.path)
    return first.line, dict(zip(_COLUMNS, cells, strict=True))
