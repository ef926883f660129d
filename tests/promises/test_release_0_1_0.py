"""What release 0.1.0 answered, recorded from that release. Later ones may only add to it."""

import json
import re

import pytest

from tests.conftest import cli
from tests.promises import recordings
from tests.promises.corrections import corrected_exit, corrected_fields

RELEASE = recordings.DATA / "release-0.1.0"
CALLS = recordings.read_lines(RELEASE / "calls.jsonl")
INTERFACE = json.loads((RELEASE / "interface.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return recordings.fill(tmp_path_factory.mktemp("release"), RELEASE)


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call["args"])
def test_exit_code_and_json(call, folder, monkeypatch):
    monkeypatch.chdir(folder)
    line = call["args"]
    ran = cli(line, "--json")
    if corrected_exit(line) is not None:
        assert ran.code == corrected_exit(line), ran.err
        return
    assert ran.code == call["exit"], ran.err
    if call["exit"] != 2:
        # A fitted posterior depends a little on the linear algebra library.
        is_fitted = re.match("ensemble|regression|gate own", line)
        tolerance = 1e-4 if is_fitted else 1e-12
        recordings.assert_keeps(ran.json, call["json"], tolerance, corrected_fields(line))


@pytest.mark.parametrize("command", INTERFACE["commands"])
def test_help_and_keywords(command):
    recordings.assert_keeps_flags_and_keywords(command, INTERFACE["commands"][command])


def test_what_could_be_imported_still_can():
    recordings.assert_importable(INTERFACE["modules"])
