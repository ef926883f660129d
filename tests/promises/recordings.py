"""Compares today's answers with those that were recorded from a release."""

import inspect
import json
import re
import shutil
from importlib import import_module

import pytest

import pacbound
from tests.conftest import EXAMPLES, ROOT, cli

DATA = ROOT / "tests" / "data"
SHARED_FOLDERS = ("typed", "claims", "reported", "format-1-gaussian", "format-1-compression")


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def fill(folder, release):
    """Put the files that a release's calls name into a folder, and return the folder."""
    shutil.copytree(release, folder, dirs_exist_ok=True)
    shutil.copytree(EXAMPLES, folder / "examples")
    for name in SHARED_FOLDERS:
        shutil.copytree(DATA / name, folder / name)
    return folder


def assert_keeps(now, then, tolerance, corrected=(), path=""):
    """Fail unless `now` says all that `then` did, apart from the fields named in `corrected`."""
    if isinstance(then, dict):
        assert now.keys() >= then.keys(), path
        if path.endswith(".inputs"):
            assert now.keys() == then.keys(), path  # Ledgers hash them.
        for key in then:
            if key not in ("pacbound_version", *corrected):
                assert_keeps(now[key], then[key], tolerance, corrected, f"{path}.{key}")
    elif path.endswith((".notices", ".assumptions")):
        assert [text for text in then if text not in now] == [], f"{path} is now {now}"
    elif path.endswith(".advice") and then:
        assert now.startswith(then), path  # Advice may go on to say more.
    elif isinstance(then, list):
        assert len(now) == len(then), path
        for index, item in enumerate(then):
            assert_keeps(now[index], item, tolerance, corrected, f"{path}.{index}")
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=tolerance, abs=tolerance / 100), path
    else:
        assert (now, type(now)) == (then, type(then)), path


def assert_keeps_flags_and_keywords(command, then):
    shown = cli(f"{command} --help").words
    for flag in then["flags"]:
        names, _, value = re.match(r"((-[\w-]+,? ?)+)(.*)", flag).groups()
        assert f" {names.strip()} " in shown, flag
        if "|" in value or re.fullmatch("[a-z]+", value):  # A choice may be added.
            choices = re.search(rf" {names}([a-z]\S+|\S+\|\S+)", shown)[1]
            assert set(choices.split("|")) >= set(value.split("|")), flag
        else:
            assert f" {flag} " in shown, flag
    parameters = inspect.signature(getattr(pacbound, command.replace("-", "_"))).parameters
    assert list(parameters)[: len(then["arguments"])] == then["arguments"]
    assert parameters.keys() >= set(then["keywords"])


def assert_importable(modules):
    for module, names in modules.items():
        assert [name for name in names if name not in dir(import_module(module))] == [], module
