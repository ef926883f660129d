"""Runs the lines of an expected.jsonl: a command with its exit code, and fields or words."""

import json

import pytest

from tests.conftest import assert_refused, cli


def cases_in(folder):
    lines = (folder / "expected.jsonl").read_text(encoding="utf-8").splitlines()
    return list(map(json.loads, lines))


def check(case):
    ran = cli(case["args"], "--json")
    if case["exit"] == 2:
        return assert_refused(ran, *case["mentions"])
    assert ran.code == case["exit"], ran.err
    for path, expected in case["json"].items():
        value = ran.json
        for key in path.split("."):
            value = value[int(key) if key.isdigit() else key]
        if isinstance(expected, float):
            expected = pytest.approx(expected, abs=case.get("tolerance", 1e-7))
        assert value == expected, path
    for words in case.get("notices", ()):
        assert words in " ".join(ran.json["notices"])
    return None
