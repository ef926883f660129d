"""What release 0.2.0 answered and stored, recorded from that release.

Later releases may add fields, notices and assumptions. Any other change needs a line in
corrections.py, and no such line excuses a stored file.
"""

import inspect
import json
import re
import shutil
from pathlib import Path
from pkgutil import resolve_name

import pytest

import pacbound
from tests.conftest import assert_refused, cli
from tests.promises import recordings, test_release_0_1_0
from tests.promises.corrections import CORRECTIONS, corrected_exit, corrected_fields, corrections_of

RELEASE = recordings.DATA / "release-0.2.0"
CALLS = recordings.read_lines(RELEASE / "calls.jsonl")
LIBRARY_CALLS = recordings.read_lines(RELEASE / "library.jsonl")
INTERFACE = json.loads((RELEASE / "interface.json").read_text(encoding="utf-8"))
#: Certificates and gate reports of each kind. "verify" has that command's exit codes, with the
#: sources and without.
STORED = [call for call in CALLS if "verify" in call]
#: The calls that made stored/uses.json, in order.
USES = (RELEASE / "stored" / "uses.txt").read_text(encoding="utf-8").splitlines()
#: Training takes other steps with another linear algebra library, so only these fields are fixed.
FIXED_IN_TRAINING = ("command", "method", "samples", "delta", "limit", "verdict", "sources")


def as_typed(library_call):
    keywords = ", ".join(f"{name}={value!r}" for name, value in library_call["keywords"].items())
    return f"{library_call['function']}({keywords})"


@pytest.fixture(scope="module")
def shared_folder(tmp_path_factory):
    return recordings.fill(tmp_path_factory.mktemp("release"), RELEASE)


@pytest.fixture
def folder(shared_folder, monkeypatch):
    """Work among the recorded calls' files, and afterwards remove what was added beside them."""
    monkeypatch.chdir(shared_folder)
    before = set(shared_folder.iterdir())
    yield
    for path in set(shared_folder.iterdir()) - before:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call["args"])
def test_exit_code_message_and_json(call, folder):
    line = call["args"]
    ran, corrected = cli(line, "--json"), corrected_fields(line)
    if corrected_exit(line) is not None:
        assert ran.code == corrected_exit(line), ran.err
        return
    assert ran.code == call["exit"], ran.err
    assert [name for name in call.get("writes", ()) if not Path(name).is_file()] == []
    if call["exit"] == 2:
        assert_refused(ran)
        assert "error" in corrected or ran.err.rstrip("\n") == call["error"]
        return
    if line.startswith("train"):
        corrected += call["json"].keys() - FIXED_IN_TRAINING
    # A fitted posterior depends a little on the linear algebra library.
    tolerance = 1e-4 if re.match("ensemble|regression", line) else 1e-12
    recordings.assert_keeps(ran.json, call["json"], tolerance, corrected)


@pytest.mark.parametrize("call", LIBRARY_CALLS, ids=lambda call: as_typed(call)[:100])
def test_the_library_answers_and_names_keywords_in_its_errors(call, folder):
    function, corrected = getattr(pacbound, call["function"]), corrected_fields(as_typed(call))
    if "json" in call:
        now = json.loads(json.dumps(function(**call["keywords"]).to_dict()))
        recordings.assert_keeps(now, call["json"], 1e-12, corrected)
        return
    with pytest.raises(getattr(pacbound, call["raises"])) as caught:
        function(**call["keywords"])
    assert "error" in corrected or str(caught.value) == call["error"]


def test_every_correction_is_of_a_recorded_call():
    calls = [call["args"] for call in [*CALLS, *test_release_0_1_0.CALLS]]
    calls += map(as_typed, LIBRARY_CALLS)
    for correction in CORRECTIONS:
        assert any(re.search(correction.calls, call) for call in calls), correction.reason


@pytest.mark.parametrize("command", INTERFACE["commands"])
def test_help_and_keywords(command):
    recordings.assert_keeps_flags_and_keywords(command, INTERFACE["commands"][command])


def test_what_could_be_imported_still_can():
    recordings.assert_importable(INTERFACE["modules"])


def test_public_functions_keep_their_parameters():
    for name, then in INTERFACE["functions"].items():
        now = list(inspect.signature(resolve_name(name)).parameters)
        assert now[: len(then)] == then, name


@pytest.mark.parametrize("call", STORED, ids=lambda call: call["args"])
def test_verify_confirms_a_stored_result(call, folder):
    Path("record.json").write_text(json.dumps(call["json"]), encoding="utf-8")
    if any(one.was_no_bound for one in corrections_of(call["args"])):
        ran = cli("verify record.json")
        assert (ran.code, "judge" in ran.words) == (1, True), ran.out
        return
    for flags, code in zip(("", "--no-sources"), call["verify"], strict=True):
        ran = cli(f"verify record.json --json {flags}")
        assert ran.code == code, ran.err or ran.out


@pytest.mark.parametrize("model", ["gaussian", "single", "compression"])
def test_verify_confirms_a_stored_model(model, folder):
    ran = cli(f"verify stored/{model} --json")
    assert ran.code == 0, ran.err or ran.out
    confirmed = {one["what"] for one in ran.json["findings"] if one["outcome"] == "confirmed"}
    assert confirmed >= {"sources", "recount", "weights", "bound"}


@pytest.mark.parametrize(("number", "line"), list(enumerate(USES, 1)))
def test_a_stored_ledger_knows_its_uses_again(number, line, folder):
    """The ledger is full, so a use that it did not know would be refused."""
    ran = cli(line, "--json")
    assert ran.code != 2, ran.err
    assert f"This is use {number} of 12 in stored/uses.json." in ran.json["notices"]


def test_a_stored_ledger_knows_data_in_memory_again_and_no_other_use(folder):
    table = {"id": [1, 2, 3, 4], "label": list("abab"), "prediction": ["a", "b", "b", None]}
    terms = {"runs": 12, "ledger": "stored/uses.json"}
    assert "This is use 12 of 12 in stored/uses.json." in pacbound.validate(table, **terms).notices
    with pytest.raises(pacbound.FileError, match="all 12"):
        pacbound.validate(table | {"prediction": list("abab")}, **terms)


def test_a_stored_ledger_of_a_gate_knows_its_use_again(folder):
    shutil.copy("stored/gate-uses.json", "gate-uses.json")
    assert (
        "This is use 1 of 3 in gate-uses.json." in cli("gate counted.toml --json").json["notices"]
    )
    assert len(json.loads(Path("gate-uses.json").read_text())["uses"]) == 1


def test_a_stored_adaptive_ledger_knows_its_use_again(folder):
    line = "validate doubts/clean.csv --runs 1 --adaptive --ledger stored/adaptive-uses.json"
    assert cli(f"{line} --max-risk 20%").code == 0
    assert_refused(cli(f"{line} --max-risk 21%"), "all 1")
