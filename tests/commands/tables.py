"""Helpers for the tests of ratios, weights, paired metrics and the tighter methods."""

import json
from pathlib import Path

from tests.conftest import cli


def csv_of(header, *runs):
    """Return a table from runs of (row, how often). {i} in a row is its number."""
    rows = [row for row, times in runs for _ in range(times)]
    return "".join(f"{row}\n" for row in [header, *(r.format(i=i) for i, r in enumerate(rows))])


def gate_of(defaults, *checks, more="--json"):
    """Run a gate of these checks, which validate unless they say otherwise."""

    def keys(table):
        return "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())

    tables = "".join(f"[[check]]\n{keys(check)}" for check in checks)
    Path("gate.toml").write_text(f"[defaults]\n{keys({'command': 'validate'} | defaults)}{tables}")
    return cli(f"gate gate.toml {more}")


def verified(record, more=""):
    Path("record.json").write_text(json.dumps(record))
    return cli(f"verify record.json {more}")


def assert_pass_needs_trust(line, kind, *mentions):
    """The call passes as the rows stand, and not in the worst case of this doubt."""
    ran = cli(line)
    assert (ran.code, ran.out) == (2, "")
    for mention in (f"--trust {kind}", *mentions):
        assert mention in ran.err
    assert cli(f"{line} --trust {kind}").code == 0


def assert_shown_and_verified(line):
    """Every format gives the statement, and `verify` tells the record from an edited one."""
    record = cli(f"{line} --json").json
    figure = record["statement"].rstrip(".").split()[-1]
    for shape in ("table", "markdown", "html"):
        assert figure in cli(f"{line} --format {shape}").out
    side = "at_least" if record["higher_is_better"] else "at_most"
    assert repr(record[side]) in cli(f"{line} --format csv").out
    assert float(cli(f"{line} --field {side}").out) == record[side]
    assert verified(record).code == verified(record, "--no-sources").code == 0
    flattered = record | {side: record[side] + (0.01 if record["higher_is_better"] else -0.01)}
    assert verified(flattered).code == verified(flattered, "--no-sources").code == 1
