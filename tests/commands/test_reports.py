"""After an error no passing report is left, and streams are written to."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.cli.test_process import spawn
from tests.conftest import assert_refused, cli

CHECK = "[[check]]\ncommand = 'validate'\nfile = 'r.csv'\nmax-risk = 0.1\n"
REPORTS = "--json-file r.json --junit-file=j.xml --markdown-file m.md --plot p.svg"


@pytest.fixture
def passing(write):
    write("pacbound.toml", CHECK)
    write("r.csv", "correct\n" + "1\n" * 60)


@pytest.mark.parametrize(
    ("name", "text", "flags"),
    [
        ("r.csv", "correct\nmaybe\n", ""),
        ("pacbound.toml", "[[check", ""),
        ("x", "", "--no-such-flag"),
        ("x", "", "--format none"),
        ("x", "", "absent.toml"),
    ],
)
def test_an_error_takes_the_place_of_every_report(name, text, flags, passing, write):
    assert cli(f"gate {REPORTS}").code == 0
    write(name, text)
    ran = cli(f"gate {flags} {REPORTS}")
    assert_refused(ran)
    report = json.loads(Path("r.json").read_text())
    assert (report["verdict"], f"error: {report['error']}\n") == (None, ran.err)
    (case,) = ElementTree.parse("j.xml").iter("testcase")
    assert report["error"] in case.find("failure").get("message")
    assert "No verdict" in Path("m.md").read_text().splitlines()[-1]
    assert "No verdict" in Path("p.svg").read_text()


def test_a_fault_does_too(passing, monkeypatch):
    assert cli(f"gate {REPORTS}").code == 0
    monkeypatch.setattr("pacbound.bounds.holdout.upper_bound", None)
    with pytest.raises(TypeError):
        cli(f"gate {REPORTS}")
    assert json.loads(Path("r.json").read_text())["verdict"] is None


@pytest.mark.parametrize(("more", "flags"), [("", ""), ("[[", ""), ("", "--no-such-flag")])
@pytest.mark.parametrize("target", ["r.csv", "pacbound.toml"])
def test_the_error_never_replaces_an_input(target, more, flags, passing, write):
    write("pacbound.toml", CHECK + more)
    before = Path(target).read_text()
    for report in ("json", "markdown"):
        assert_refused(cli(f"gate {flags} --{report}-file {target}"))
    assert Path(target).read_text() == before


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdout")
@pytest.mark.parametrize("mode", ["w", "a"])
def test_redirected_standard_output_is_written_to(mode, passing):
    with open("log", mode) as log:
        print("earlier", file=log, flush=True)
        streams = ["--junit-file", "/dev/stdout", "--markdown-file", "/dev/fd/1"]
        assert spawn("gate", *streams, "--format", "value", stdout=log).returncode == 0
    text = Path("log").read_text()
    assert (text[:8], text[-5:]) == ("earlier\n", "pass\n")
    assert "</testsuites>" in text and "**PASS**" in text


@pytest.mark.parametrize("format", ["table", "markdown", "csv", "json"])
def test_no_line_begins_like_a_command_to_a_ci_runner(format, write):
    names = ["::error::x", " ::stop-commands::y", "a\n::warning::z", "w " * 38 + "::add-mask::v"]
    rows = [{"g": name, "correct": 1, "errors": 0, "samples": 9} for name in names]
    write("::r", "\n".join(map(json.dumps, [*rows, {**rows[0], "correct": None}])))
    write("pacbound.toml", CHECK.replace("r.csv", "::r") + "name = '::error::n'\nby = 'g'")
    text = ""
    for line in ("validate ::r --by g", "batch validate ::r --keep correct", "gate --junit-file j"):
        ran = cli(line, "--format", format)
        text += ran.out + ran.err
    text += Path("j").read_text()
    assert "stop-commands" in text
    assert [line for line in text.splitlines() if line.lstrip().startswith("::")] == []


@pytest.mark.parametrize(
    "files", ["file = 'runs'", "file = 'runs/*'", "files = ['runs/a.csv', 'runs/*.json']"]
)
def test_a_report_is_never_written_where_the_next_run_would_read_it(files, write):
    write("runs/a.csv", "correct\n" + "1\n" * 60)
    write("pacbound.toml", CHECK.replace("file = 'r.csv'", files))
    assert_refused(cli("gate --json-file runs/new.json"), "input")
    assert os.listdir("runs") == ["a.csv"]


def test_an_error_after_a_leading_flag_takes_the_place_of_a_report_too(passing):
    assert cli("gate --json-file r.json").code == 0
    assert cli("--json gate --json-file r.json").code == 2
    assert json.loads(Path("r.json").read_text())["verdict"] is None


def test_an_error_leaves_a_picture_that_is_not_ours(passing, write):
    write("pacbound.toml", "[[check")
    write("logo.svg", "<svg/>")
    assert_refused(cli("gate --plot logo.svg"))
    assert Path("logo.svg").read_text() == "<svg/>"


@pytest.mark.parametrize("format", ["table", "markdown", "csv", "json", "html", "value"])
def test_no_output_holds_a_command_that_a_runner_obeys_anywhere_in_a_line(format, write):
    names = ["##[error]x", "a ##vso[task.complete]y", "###VSO[z]"]
    rows = [{"g": name, "correct": 1, "errors": 0, "samples": 9} for name in names]
    write("##[r]", "\n".join(map(json.dumps, [*rows, {**rows[0], "correct": None}])))
    write("pacbound.toml", CHECK.replace("r.csv", "##[r]") + "name = '##[error]n'\nby = 'g'")
    lines = [
        "validate ##[r] --by g",
        "validate ##[r] --by ##[absent]",
        "batch validate ##[r] --keep correct",
        "gate --junit-file j --plot p.svg" if format == "json" else "gate",
    ]
    text = "".join(ran.out + ran.err for line in lines for ran in [cli(line, "--format", format)])
    if format == "json":
        text += Path("j").read_text() + Path("p.svg").read_text()
    assert "absent]" in text
    assert "##[" not in text
    assert "##vso[" not in text.lower()


def test_json_and_xml_still_hold_such_a_name_for_a_parser(passing, write):
    write("pacbound.toml", CHECK + "name = '##[a] ##vso[b]'")
    assert cli("gate --json --junit-file j").json["checks"][0]["name"] == "##[a] ##vso[b]"
    assert ElementTree.parse("j").find(".//testcase").get("name") == "##[a] ##vso[b]"


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_a_killed_gate_leaves_no_pass_behind(passing):
    reports = f"{REPORTS} --html-file h.html"
    assert cli(f"gate {reports}").code == 0
    earlier = Path("m.md").read_text()
    os.remove("r.csv")
    os.mkfifo("r.csv")
    command = [sys.executable, "-m", "pacbound", "gate", *reports.split()]
    # Opening the pipe waits until the gate's check has begun to read it.
    with subprocess.Popen(command) as gate, open("r.csv", "w"):
        gate.kill()
    assert json.loads(Path("r.json").read_text())["verdict"] is None
    assert ElementTree.parse("j.xml").getroot().get("failures") == "1"
    for report in ("r.json", "j.xml", "h.html", "p.svg"):
        assert "not finished" in Path(report).read_text()
    assert Path("m.md").read_text() == f"{earlier}\n**No verdict: not finished**\n"


def test_a_gate_that_finishes_takes_back_its_not_finished(passing, write):
    write("m.md", "earlier\n")
    entry = cli("gate --markdown-file m.md --format markdown").out
    assert Path("m.md").read_text() == f"earlier\n\n{entry}"
