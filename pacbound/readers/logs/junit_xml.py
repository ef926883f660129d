"""The elements of a JUnit XML report: its test cases, and what its suites say they hold."""

from collections import Counter
from dataclasses import dataclass, field
from xml.parsers import expat

from pacbound.errors import FileError, quoted
from pacbound.readers.files import limits
from pacbound.readers.files.source import Source
from pacbound.readers.files.text import text_blocks
from pacbound.readers.objects.values import count_of

_SUITES = ("testsuites", "testsuite")
# Maven reports a test that failed and then passed as flaky: it did fail once.
_FAILED = {"failure", "error", "flakyFailure", "flakyError", "rerunFailure", "rerunError"}
# GoogleTest and CTest give the outcome in an attribute.
_FAILED_STATUS = {"fail", "failed", "failure", "error"}
_SKIPPED_STATUS = {"skipped", "notrun", "disabled", "suppressed"}
# The types of <skipped> that pytest and unittest-xml-reporting give an expected failure.
_EXPECTED_FAILURES = {"pytest.xfail", "XFAIL"}


@dataclass(eq=False)
class Suite:
    """One <testsuite>, or the <testsuites> around them. Counts include the suites within."""

    #: Its name, after those of the suites around it.
    path: str
    is_pytest: bool
    declared: Counter[str]
    #: Its attribute `id`. Newman puts the id of a request there.
    id: str = ""
    listed: Counter[str] = field(default_factory=Counter)
    unlisted: Counter[str] = field(default_factory=Counter)


@dataclass
class Case:
    """One <testcase>. A test has several if, say, its teardown fails too."""

    suite: Suite
    classname: str
    name: str
    line: int
    failed: bool
    skipped: bool
    is_xfail: bool = False
    #: One for each check or subtest that failed.
    failure_elements: int = 0


class Report:
    """The test cases of a report. One that is not valid JUnit XML is refused."""

    def __init__(self, source: Source) -> None:
        #: The name of the root element, which some tools set to their own.
        self.title = ""
        self.cases: list[Case] = []
        self._source = source
        self._tags: list[str] = []
        self._suites = [Suite("", False, Counter())]
        self._parser = expat.ParserCreate()
        self._parser.StartDoctypeDeclHandler = self._refuse_dtd
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._read()

    def unlisted_tests(self) -> int:
        """Return how many tests the suites declare but do not list, other than skipped ones."""
        unlisted = self._suites[0].unlisted
        return max(unlisted["tests"] - unlisted["skipped"], unlisted["failures"])

    def _read(self) -> None:
        """Parse the file, or refuse it. The parser is given text, so no encoding can hide a DTD."""
        source = self._source
        size = 0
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

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        parent = self._tags[-1] if self._tags else None
        self._tags.append(tag)
        if parent is None:
            if tag not in _SUITES:
                raise self._error(
                    f"begins with {quoted(tag)}, so it is not JUnit XML: save it as CSV"
                )
            self.title = attributes.get("name", "")
        if tag in _SUITES:
            self._suites.append(self._suite(tag, attributes))
        elif tag == "testcase":
            self.cases.append(self._case(attributes))
        elif parent == "testcase":
            case = self.cases[-1]
            case.is_xfail |= tag == "skipped" and attributes.get("type") in _EXPECTED_FAILURES
            case.failed |= tag in _FAILED or case.is_xfail
            case.skipped |= tag == "skipped"
            case.failure_elements += tag in ("failure", "error")
        elif tag in _FAILED and parent in _SUITES:
            raise self._error("reports that a whole suite failed: mend that and run it again")

    def _end(self, _: str) -> None:
        tag = self._tags.pop()
        if tag == "testcase":
            case = self.cases[-1]
            listed = self._suites[-1].listed
            listed["tests"] += 1
            listed["skipped"] += case.skipped
            listed["failures"] += case.failure_elements or (case.failed and not case.is_xfail)
        elif tag in _SUITES:
            suite = self._suites.pop()
            self._suites[-1].listed += suite.listed
            # The larger of its own shortfall and that of the suites within, not their sum.
            self._suites[-1].unlisted += suite.unlisted | (suite.declared - suite.listed)

    def _suite(self, tag: str, attributes: dict[str, str]) -> Suite:
        if len(self._suites) > limits.MAX_JSON_DEPTH:
            raise self._error("has suites nested too deeply: write a flat report")
        name = attributes.get("name", "") if tag == "testsuite" else ""
        is_pytest = name == "pytest" or self.title == "pytest tests"
        counts = {key: count_of(value) for key, value in attributes.items()}
        declared = Counter(
            tests=counts.get("tests", 0),
            skipped=counts.get("skipped", 0),
            failures=counts.get("failures", 0) + counts.get("errors", 0),
        )
        if is_pytest and "failures" in counts:
            del declared["tests"]  # pytest counts subtests, but lists only their failures.
        path = " / ".join(filter(None, [self._suites[-1].path, name]))
        return Suite(path, is_pytest, declared, attributes.get("id", ""))

    def _case(self, attributes: dict[str, str]) -> Case:
        if not attributes.get("name"):  # What pytest writes for the test that was interrupted.
            raise self._error("has a test without a name, as after an interrupt: run it again")
        status = {attributes.get(key, "").lower() for key in ("status", "result")}
        return Case(
            self._suites[-1],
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
