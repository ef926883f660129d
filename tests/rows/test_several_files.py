import gzip
import json
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

import pacbound
from tests.commands.test_validate import counts
from tests.conftest import assert_refused, cli


@pytest.fixture
def shards(write):
    write("run [1]/a.csv", "id,correct\n1,1\n2,0\n")
    write("run [1]/b.csv", "Correct;id\n1;3\n1,0;4\n0;5\n")
    write("run [1]/deeper/c.jsonl", '{"id": 6, "correct": true}\n')
    write("run [1]/_SUCCESS", "")


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("'run [1]'", (2, 6)),
        ("'run [1]/*.csv'", (2, 5)),
        ("'run [1]/**/[ac].*'", (1, 3)),
        ("'run [1]/a.csv' 'run [1]/deeper'", (1, 3)),
        ("'run [1]' --where file=deeper/c.jsonl --expect 6", (0, 1)),
    ],
)
def test_files_folders_and_patterns_are_one_table(names, expected, shards):
    assert counts(f"validate {names}") == expected


def test_the_record_names_every_file_and_repeats_its_call(shards):
    result = cli("validate 'run [1]/a.csv' 'run [1]/b.csv' --by file --json").json
    assert [(part["name"], part["samples"]) for part in result["slices"]] == [
        ("a.csv", 2),
        ("b.csv", 3),
    ]
    assert [source["rows_read"] for source in result["sources"]] == [2, 3]
    assert pacbound.validate(**result["inputs"]).to_dict() == result
    assert "_SUCCESS" in pacbound.validate(files=[Path("run [1]")]).notices[0]


@pytest.mark.parametrize(
    "key", ["file = ['a.csv', 'b.csv']", "file = '*.csv'", "files = ['?.csv']"]
)
def test_a_gate_finds_them_beside_its_configuration(key, shards, write):
    write("run [1]/g.toml", f"[[check]]\ncommand = 'validate'\n{key}\nmax-risk = 0.9")
    assert pacbound.gate("run [1]/g.toml").checks[0].samples == 5
    assert_refused(cli("gate 'run [1]/g.toml' --json-file 'run [1]/b.csv'"), "is an input")
    assert Path("run [1]/b.csv").read_text().startswith("Correct")


def test_a_column_named_file_wins(write):
    write("d/a.csv", "file,correct\nx,1\ny,0\n")
    assert counts("validate d --where file=y") == (1, 1)


def test_partitioned_parquet(write):
    table = pyarrow.table({"region": ["a b", "a b", "c", None], "correct": [1, 0, 1, 0]})
    pyarrow.parquet.write_to_dataset(table, "d", partition_cols=["region"])
    slices = cli("validate d --by region --json").json["slices"]
    assert [(part["name"], part["samples"]) for part in slices] == [("", 1), ("a b", 2), ("c", 1)]


@pytest.mark.parametrize(
    ("second", "flags", "mentions"),
    [
        ("correct\n1\n0\n", "", ["twice"]),
        (gzip.compress(b"correct\n1\n0\n"), "", ["twice"]),
        ("passed\n1\n", "", ["'correct'", "'passed'"]),
        ("y_true,y_pred\n1,1\n", "", ["'correct'", "'y_pred'"]),
        ("ms\n1\n", "--score correct", ["d/b", "no column"]),
        ('<testsuite><testcase name="a"/></testsuite>', "", ["one kind"]),
        ("correct\n", "--max-risk 98%", ["d/b", "--trust empty-rows"]),
        ("correct\n1\n", "--expect 2", ["3 rows", "--expect is 2"]),
        ("correct\n1\n", "'d/*.tsv'", ["d/*.tsv", "no files"]),
    ],
    ids=range(9),
)
def test_refusals(second, flags, mentions, write):
    write("d/a", "correct\n1\n0\n")
    write("d/b", second)
    assert_refused(cli(f"validate d {flags}"), *mentions)


def test_one_shard_may_be_all_wrong(write):
    write("d/a", "label,pred\ncat,dog\n")
    write("d/b", "label,pred\ndog,dog\n")
    assert counts("validate d") == (1, 2)


def write_run(write, folder, wrong, subjects=range(57), questions="q"):
    """The logs of a run on many subtasks, each of which numbers its documents from 0."""
    write(f"{folder}/results_{folder}.json", '{"results": {}, "configs": {}, "versions": {}}')
    for subject in subjects:
        common = {"resps": [], "target": "0", "filter": "none", "metrics": ["acc"], "run": folder}
        rows = (
            {"doc_id": i, "doc_hash": f"{questions}{subject}-{i}", "acc": int(i >= wrong), **common}
            for i in range(4)
        )
        write(f"{folder}/samples_{subject}_{folder}.jsonl", "\n".join(map(json.dumps, rows)))


def test_the_logs_of_many_subtasks_are_one_call(write):
    write_run(write, "new", wrong=1)
    write_run(write, "old", wrong=2)
    assert counts("validate new --expect 228 --max-risk 31%") == (57, 228)
    paired = cli("compare new 'old/samples_*' --json").json
    assert (paired["worse"], paired["better"], paired["samples"]) == (0, 57, 228)
    assert_refused(cli("validate new old --max-risk 42%"), "--trust repeated-ids")
    write_run(write, "other", wrong=1, questions="z")
    assert_refused(cli("compare new other"), "question")
    write_run(write, "short", wrong=1, subjects=range(56))
    assert_refused(cli("compare new short"), "short lacks 4")


def test_shards_are_paired_by_id_across_files(write):
    write("new/a", "id,correct\n1,1\n2,0\n")
    write("new/b", "id,correct\n3,0\n")
    write("old", "id,correct\n3,1\n1,1\n2,1\n")
    assert cli("compare new old --id id --json").json["worse"] == 2
    write("new/c", "id,correct\n1,1\n")
    assert_refused(cli("compare new old --id id"), "new/c, line 2", "repeated")
    assert_refused(cli("compare old new --id id"), "new/c, line 2", "repeated")
