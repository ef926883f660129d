"""The JSON and JSON Lines output of promptfoo."""

from collections import Counter
from collections.abc import Iterable, Sequence

from pacbound.doubts import Doubt, RowsMarked, RowsMissing
from pacbound.errors import FileError
from pacbound.readers.logs.directions import directions_of
from pacbound.readers.logs.promptfoo_config import (
    has_only_weightless_assertions,
    planned_test_count,
)
from pacbound.readers.logs.promptfoo_tests import Step, identify_tests, prompt_numbers, step_of
from pacbound.readers.objects.rows import Fields, Origin, flat_records, keys_of, streamed_table
from pacbound.readers.objects.values import BadValueError, cell_text, count_of, list_at, object_at
from pacbound.readers.table import Log, Table

_CRASHED = "2"  # Of failureReason; 1 is a failed assertion.
_OUTCOME_COUNTS = ("testPassCount", "testFailCount", "testErrorCount")


def is_result(value: object) -> bool:
    """Return whether this is the result of one test with one prompt and provider."""
    return {"promptIdx", "testIdx", "success"} <= object_at(value).keys()


def is_report(document: object) -> bool:
    """Return whether this is what `promptfoo eval -o FILE.json` writes."""
    return {"results", "version", "timestamp"} <= object_at(document, "results").keys()


def table_of_report(origin: Origin, report: object) -> Table:
    """Return the results in a report, and refuse one that is old or lacks some that it counts."""
    summary = object_at(report, "results")
    name = origin.name
    results = list_at(summary, "results")
    if results and not is_result(results[0]):
        raise FileError(f"{name} is from an old promptfoo: run it again with a current version")
    counted = sum(
        count_of(object_at(prompt, "metrics").get(outcome))
        for prompt in list_at(summary, "prompts")
        for outcome in _OUTCOME_COUNTS
    )
    if counted > len(results):
        raise FileError(f"{name} counts {counted} results but holds {len(results)}: export it anew")
    planned = planned_test_count(object_at(report, "config"), results)
    repeats = count_of(object_at(report, "runtimeOptions").get("repeat")) or 1
    return _table_of_run(origin, enumerate(results, 1), planned, repeats)


def table_of_results(origin: Origin, results: Iterable[tuple[int, object]]) -> Table:
    """Return the table of results that come without their configuration, or refuse them."""
    table = _table_of_run(origin, results, planned=0, repeats=1)
    table.notices.append(
        f"{origin.name} does not say how many tests were planned, so an interrupted run cannot "
        "be seen. The output of `promptfoo eval -o results.json` does."
    )
    return table


def _table_of_run(
    origin: Origin, results: Iterable[tuple[int, object]], planned: int, repeats: int
) -> Table:
    """Return a row for each result, and refuse anything else among them.

    All rows are held, since the last result may change the prompt or test of the first.
    """
    steps: list[Step] = []
    ungraded: list[bool] = []
    weightless: list[bool] = []

    def reshape(result: Fields) -> Fields:
        if not is_result(result):
            raise BadValueError(
                "is not a promptfoo result like those before it: export the run anew"
            )
        steps.append(step_of(result))
        ungraded.append(_is_ungraded(result))
        weightless.append(ungraded[-1] and has_only_weightless_assertions(result))
        return _row_of(result, steps[-1])

    records = [(number, dict(row)) for number, row in flat_records(origin, results, reshape)]
    keys = keys_of(records)
    marked = {number for (number, _), mark in zip(records, ungraded, strict=True) if mark}
    table = streamed_table(origin, keys, records, _log_of(keys), doubted=marked)
    table.doubts += identify_tests(origin.name, steps, repeats)
    for (_, row), step, prompt in zip(records, steps, prompt_numbers(steps), strict=True):
        row.update(prompt=prompt, test=step.test)
    if marked:
        cause = f"{origin.name}: {len(marked):,} result(s) passed with no assertion to grade them"
        fix = "give each test an assertion"
        if any(weightless):
            cause += f", of which {sum(weightless):,} have only assertions of weight 0"
            fix += " whose weight is above 0"
        table.doubts.append(Doubt("ungraded", cause, fix, RowsMarked()))
    if absent := _absent_test_count(steps, planned, repeats):
        cause = f"{origin.name} lacks the results of at least {absent:,} planned test(s)"
        fix = "run all tests, since a run that was filtered or cut short is no random sample"
        table.doubts.append(Doubt("unlisted-tests", cause, fix, RowsMissing(absent)))
    return table


def _row_of(result: Fields, step: Step) -> Fields:
    if "failureReason" in result:
        crashed = result["failureReason"] == _CRASHED
    else:  # `error` alone proves nothing, since a failed assertion sets it too.
        crashed = bool(result.get("error")) and not result.get("gradingResult")
    success = result["success"]
    if isinstance(success, bool):
        success = int(success)
    case = object_at(result, "testCase")
    cells = {
        "success": None if crashed else success,
        "score": None if crashed else result.get("score"),
        "prompt": None,
        "provider": step.provider,
        "test": None,
        "description": case.get("description"),
    }
    return {
        **{column: cell_text(value) for column, value in cells.items()},
        "vars": step.variables,
        "metadata": object_at(case, "metadata"),
        "namedScores": {} if crashed else object_at(result, "namedScores"),
    }


def _is_ungraded(result: Fields) -> bool:
    if result["success"] is not True:
        return False
    if has_only_weightless_assertions(result):
        return True
    if grading := object_at(result, "gradingResult"):
        return grading.get("reason") == "No assertions"
    return not list_at(object_at(result, "testCase"), "assert")


def _log_of(keys: Iterable[str]) -> Log:
    named = directions_of([cell_text(k).strip() for k in keys if k.startswith("namedScores.")])
    return Log(
        tool="promptfoo",
        scores=("success", "score", *named.scores),
        default_score="success",
        example=("test",),
        variants=("prompt", "provider"),
        repeats=True,
        losses=named.losses,
        unknown_direction=named.unknown,
    )


def _absent_test_count(steps: Sequence[Step], planned: int, repeats: int) -> int:
    """Return the fewest tests that can be absent. One configured entry may stand for many."""
    indices = {step.test_index for step in steps}
    gaps = max(indices) + 1 - len(indices)
    present = max(len({step.test for step in steps}), len(indices) // repeats)
    for_all = {(step.pair, step.test_index) for step in steps if not step.is_restricted}
    per_pair = Counter(pair for pair, _ in for_all)
    uneven = len({index for _, index in for_all}) - min(per_pair.values(), default=0)
    return max(gaps, planned - present) + uneven
