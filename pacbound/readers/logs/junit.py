"""JUnit XML reports: a row for each test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from xml.parsers import expat

from pacbound.errors import FileError, quoted
from pacbound.readers.files.source import Source
from pacbound.readers.files.text import text_blocks
from pacbound.readers.objects.rows import Origin, streamed_table
from pacbound.readers.objects.values import count_of
from pacbound.readers.table import Log, Table

_LOG = Log("JUnit", ("passed",), "passed", example=("classname", "name"))

# Maven reports a test that failed and then passed as flaky: it did fail once.
_FAILED = {"failure", "error", "flakyFailure", "flakyError", "rerunFailure", "rerunError"}
# GoogleTest and CTest give the outcome in an attribute.
_FAILED_STATUS = {"fail", "failed", "failure", "error"}
_SKIPPED_STATUS = {"skipped", "notrun", "disabled", "suppressed"}


@dataclass
class _Case:
    """One <testcase>. A test has several if, say, its teardown fails too."""

    classname: str
    name: str
    line: int
    failed: bool
    skipped: bool


def read_junit(source: Source) -> Table:
    """Each test once: failed if any of its elements failed, and left out if all were skipped."""
    report = _Report(source)
    cases = report.read()
    tests: dict[tuple[str, str], list[_Case]] = {}
    for case in cases:
        if case.failed or not case.skipped:
            tests.setdefault((case.classname, case.name), []).append(case)
    if not tests:
        raise FileError(f"{source.name} holds no test that ran: give the report of a run with some")
    if skipped := len({(case.classname, case.name) for case in cases}) - len(tests):
        source.notices.append(f"{source.name}: {skipped} skipped test(s) were left out.")
    if report.stated_tests > len(cases):
        source.notices.append(
            f"{source.name} counts {report.stated_tests} tests, but lists only {len(cases)}."
        )
    origin = Origin(source.name, "junit", "line", source)
    return streamed_table(origin, ["passed", "classname", "name"], _records(tests), _LOG)


def _records(tests: dict[tuple[str, str], list[_Case]]) -> Iterator[tuple[int, dict[str, str]]]:
    for (classname, name), cases in tests.items():
        passed = "0" if any(case.failed for case in cases) else "1"
        yield cases[0].line, {"passed": passed, "classname": classname, "name": name}


class _Report:
    """Collects the test cases as the parser meets them."""

    def __init__(self, source: Source) -> None:
        self.stated_tests = 0
        self._source = source
        self._cases: list[_Case] = []
        self._open: list[str] = []
        self._parser = expat.ParserCreate()
        self._parser.StartDoctypeDeclHandler = self._refuse_dtd
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = lambda _: self._open.pop()

    def read(self) -> Sequence[_Case]:
        """All test cases. The parser is given text, so no encoding can hide a DTD from it."""
        source, size = self._source, 0
        try:
            for block in text_blocks(source.chunks(), source.name, [], long_first_line=True):
                size += len(block)
                source.check_whole(size)
                self._parser.Parse(block)
            self._parser.Parse("", True)
        except expat.ExpatError as error:
            raise FileError(
                f"{source.name}, line {error.lineno}, column {error.offset + 1} is cut off or "
                f"not valid XML ({expat.ErrorString(error.code)}): write the report again"
            ) from None
        return self._cases

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        parent = self._open[-1] if self._open else None
        self._open.append(tag)
        if parent is None and tag not in ("testsuites", "testsuite"):
            raise self._error(f"begins with {quoted(tag)}, so it is not JUnit XML: save it as CSV")
        if tag == "testsuite" and self._open.count(tag) == 1:
            self.stated_tests += count_of(attributes.get("tests"))
        elif tag == "testcase":
            self._cases.append(self._case(attributes))
        elif parent == "testcase":
            self._cases[-1].failed |= tag in _FAILED
            self._cases[-1].skipped |= tag == "skipped"
        elif tag in _FAILED and parent in ("testsuites", "testsuite"):
            raise self._error("reports that a whole suite failed: mend that and run it again")

    def _case(self, attributes: dict[str, str]) -> _Case:
        if not attributes.get("name"):  # What pytest writes for the test that was interrupted.
            raise self._error("has a test without a name, as after an interrupt: run it again")
        status = {attributes.get(key, "").lower() for key in ("status", "result")}
        return _Case(
            attributes.get("classname", ""),
            attributes["name"],
            self._parser.CurrentLineNumber,
            failed=bool(status & _FAILED_STATUS),
            skipped=bool(status & _SKIPPED_STATUS),
        )

    def _refuse_dtd(self, *_: object) -> None:
        raise self._error("has a DTD, which is never read: delete the <!DOCTYPE>, or use CSV")

    def _error(self, cause: str) -> FileError:
        return FileError(f"{self._source.name}, line {self._parser.CurrentLineNumber} {cause}")
