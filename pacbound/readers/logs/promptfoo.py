"""The JSON and JSON Lines output of promptfoo."""

import hashlib
from typing import Any

from pacbound.errors import FileError
from pacbound.readers.objects.rows import Fields
from pacbound.readers.objects.values import (
    BadValueError,
    cell_text,
    count_of,
    json_text,
    list_at,
    object_at,
)
from pacbound.readers.table import Log

LOG = Log(
    tool="promptfoo",
    scores=("success", "score"),
    default_score="success",
    example=("test",),
    variants=("prompt", "provider"),
    repeats=True,
)

_CRASHED = "2"  # Of failureReason; 1 is a failed assertion.
_OUTCOME_COUNTS = ("testPassCount", "testFailCount", "testErrorCount")
# These differ between the repeats of one test, which would then count as several.
_RUN_VARIABLES = {"__evalId", "__evalStepId", "__repeatIndex", "_conversation", "sessionId"}


def is_result(value: object) -> bool:
    """Whether this is the result of one test with one prompt and provider."""
    return {"promptIdx", "testIdx", "success"} <= object_at(value).keys()


def is_report(document: object) -> bool:
    """Whether this is what `promptfoo eval -o FILE.json` writes."""
    return {"results", "version", "timestamp"} <= object_at(document, "results").keys()


def results_of(name: str, report: object, notices: list[str]) -> list[Any]:
    """The results in a report, checked against its own counts."""
    summary = object_at(report, "results")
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
    planned = len(list_at(object_at(report, "config"), "tests"))
    if planned > len(results) / max(len(list_at(summary, "prompts")), 1):
        notices.append(
            f"{name} lacks results for some of its {planned} tests. "
            "A run that was filtered or cut short is not a random sample."
        )
    return results


def row_of(result: Fields) -> Fields:
    """The columns of one result."""
    if not is_result(result):
        raise BadValueError("is not a promptfoo result like those before it: delete it")
    if "failureReason" in result:
        crashed = result["failureReason"] == _CRASHED
    else:  # `error` alone proves nothing, since a failed assertion sets it too.
        crashed = bool(result.get("error")) and not result.get("gradingResult")
    success = result["success"]
    provider = object_at(result, "provider")
    case = object_at(result, "testCase")
    variables = _lasting(object_at(result, "vars"))
    cells = {
        "success": None if crashed else int(success) if isinstance(success, bool) else success,
        "score": None if crashed else result.get("score"),
        "prompt": result["promptIdx"],
        "provider": provider.get("label") or provider.get("id") or result.get("provider"),
        "test": _identity(variables, case),
        "description": case.get("description"),
    }
    row = {column: cell_text(value) for column, value in cells.items()}
    return {**row, "vars": variables, "metadata": object_at(case, "metadata")}


def _identity(variables: Fields, case: Fields) -> str:
    """The same for all repeats of a test, unlike testIdx; never to be read as a number."""
    case = {**case, **{key: _lasting(object_at(case, key)) for key in ("vars", "metadata")}}
    return "t" + hashlib.sha256(json_text([variables, case]).encode()).hexdigest()[:15]


def _lasting(variables: Fields) -> Fields:
    return {key: value for key, value in variables.items() if key not in _RUN_VARIABLES}
