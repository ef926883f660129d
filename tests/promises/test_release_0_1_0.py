"""What release 0.1.0 answered, recorded from that release. Later ones may only add to it."""

import inspect
import json
import re
import shutil

import pytest

import pacbound
from tests.conftest import EXAMPLES, ROOT, cli

DATA = ROOT / "tests" / "data"
RELEASE = DATA / "release-0.1.0"
CALLS = list(map(json.loads, (RELEASE / "calls.jsonl").read_text(encoding="utf-8").splitlines()))
INTERFACE = json.loads((RELEASE / "interface.json").read_text(encoding="utf-8"))


def fill(folder):
    """Puts the files that the calls name into a folder."""
    shutil.copytree(RELEASE, folder, dirs_exist_ok=True)
    shutil.copytree(EXAMPLES, folder / "examples")
    for name in ("typed", "format-1-gaussian", "format-1-compression"):
        shutil.copytree(DATA / name, folder / name)
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return fill(tmp_path_factory.mktemp("release"))


def assert_keeps(now, then, tolerance, path=""):
    if isinstance(then, dict):
        assert now.keys() >= then.keys(), path
        for key in then:
            assert_keeps(now[key], then[key], tolerance, f"{path}.{key}")
    elif path.endswith((".notices", ".assumptions")):
        assert set(now) >= set(then), path
    elif path.endswith(".advice"):
        assert now.startswith(then), path  # It now goes on to say how examples may be added.
    elif isinstance(then, list):
        assert len(now) == len(then), path
        for index, item in enumerate(then):
            assert_keeps(now[index], item, tolerance, f"{path}.{index}")
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=tolerance, abs=tolerance / 100), path
    else:
        assert (now, type(now)) == (then, type(then)), path


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call["args"])
def test_exit_code_and_json(call, folder, monkeypatch):
    monkeypatch.chdir(folder)
    ran = cli(call["args"], "--json")
    assert ran.code == call["exit"]
    if call["exit"] != 2:
        if "--min-accuracy" in call["args"] or "own-deltas" in call["args"]:
            for record in [call["json"], *call["json"].get("checks", ())]:
                record.pop("statement")  # It now speaks of the accuracy that was asked for.
        # A fitted posterior depends a little on the linear algebra library.
        is_fitted = re.match("ensemble|regression|gate own", call["args"])
        assert_keeps(ran.json, call["json"], 1e-4 if is_fitted else 1e-12)


@pytest.mark.parametrize("command", INTERFACE["commands"])
def test_help_and_keywords(command):
    then, shown = INTERFACE["commands"][command], cli(f"{command} --help").words
    shown = shown.replace("markdown|html|", "markdown|")  # A choice may be added.
    assert [flag for flag in then["flags"] if f" {flag} " not in shown] == []
    parameters = inspect.signature(getattr(pacbound, command.replace("-", "_"))).parameters
    assert list(parameters)[: len(then["arguments"])] == then["arguments"]
    assert parameters.keys() >= set(then["keywords"])


def test_what_could_be_imported_still_can():
    for module, names in INTERFACE["modules"].items():
        assert set(dir(__import__(module, fromlist=["*"]))) >= set(names), module
