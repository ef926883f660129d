"""Finds the tests of a JUnit report that have different names, but may be one test run again."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from pacbound.doubts import Doubt, Unknown
from pacbound.errors import quoted
from pacbound.readers.files.source import Source
from pacbound.readers.logs.junit_xml import Case, Report

# pytest-repeat puts "3-20" last among a test's parameters. pytest-xdist may add "@group".
_REPEAT_SUFFIX = re.compile(r"(?<=[\[-])(\d{1,9})-(\d{1,9})(?=\](?:@[^\]]*)?$)")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def hidden_repeats(source: Source, report: Report, tests: Sequence[Case]) -> Doubt | None:
    """Return a doubt if some of the tests may be repeats of others."""
    name = source.name
    if report.title == "promptfoo":
        cause = f"{name} is from promptfoo, whose JUnit output lists each repeat as another test"
        fix = "give the output of `promptfoo eval -o results.json`"
        return Doubt("hidden-repeats", cause, fix, Unknown())
    if repeated := _repeated_by_pytest_repeat(report.cases):
        cause = (
            f"{name} lists {len(repeated):,} test(s) once for each run, as pytest-repeat does, "
            f"the first being {quoted(repeated[0])}"
        )
        fix = "run each test once, without pytest-repeat's option and its marker"
        return Doubt("hidden-repeats", cause, fix, Unknown())
    if not _repeats_a_suite(tests):
        return None
    if _lists_requests(report.title, tests):
        source.notices.append(
            f"{name}: suites with the same checks were taken as different requests, as Newman "
            "writes them. If they are runs of one suite, give the report of one run."
        )
        return None
    cause = f"{name} has the same tests in several suites, which may be runs of one suite"
    return Doubt("hidden-repeats", cause, "give the report of one run", Unknown())


def _repeated_by_pytest_repeat(cases: Iterable[Case]) -> list[str]:
    """Return the tests whose suffixes are 1-N to N-N and no others, each by its first name.

    Parameters that are numbers may include those pairs, but then they have others too.
    """
    runs: dict[tuple[str, str, str], dict[tuple[int, int], str]] = defaultdict(dict)
    for case in cases:
        if suffix := _REPEAT_SUFFIX.search(case.name):
            test = case.suite.path, case.classname, case.name[: suffix.start()]
            runs[test][int(suffix[1]), int(suffix[2])] = case.name
    repeated = []
    for names in runs.values():
        count = len(names)
        if count > 1 and all((run, count) in names for run in range(1, count + 1)):
            repeated.append(names[1, count])
    return repeated


def _repeats_a_suite(tests: Iterable[Case]) -> bool:
    """Return whether two suites list just the same tests, or share one that pytest names."""
    suites: dict[str, set[tuple[str, str]]] = {}
    of_pytest = []
    for test in tests:
        suites.setdefault(test.suite.path, set()).add((test.classname, test.name))
        if test.suite.is_pytest:
            of_pytest.append((test.classname, test.name))
    distinct = set(map(frozenset, suites.values()))
    return len(distinct) < len(suites) or len(set(of_pytest)) < len(of_pytest)


def _lists_requests(title: str, tests: Sequence[Case]) -> bool:
    """Return whether each suite is a request with its checks, as in a report of Newman's."""
    if not title or any(test.suite.is_pytest for test in tests):
        return False
    checks = Counter(test.suite for test in tests)
    ids = {suite.id for suite in checks}
    if all(map(_UUID.fullmatch, ids)):
        return len(ids) == len(checks)
    # Without the requests' ids only the shape is left: a named collection with one class name,
    # and many requests that each have a few checks, named by sentences.
    return (
        len({test.classname for test in tests}) == 1
        and len(checks) > max(checks.values())
        and all(" " in test.name for test in tests)
    )
