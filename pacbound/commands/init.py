import os
from contextlib import suppress
from typing import NamedTuple

from pacbound.claims.weighing import DoubtError
from pacbound.commands.base import Certificate, Command, Question, function
from pacbound.commands.flags.ratios import Weights
from pacbound.commands.flags.result_columns import Columns
from pacbound.commands.gating.first_limit import suggested_limit, suggested_margin
from pacbound.commands.validate import Validate
from pacbound.doubts import RowsRepeated
from pacbound.errors import FileError, InputError
from pacbound.messages import Usage
from pacbound.metrics.catalogue import CHOICES, parse
from pacbound.metrics.metric import Feature
from pacbound.options.call import IN_MEMORY
from pacbound.options.option import File, Name, Switch, argument, flag, switch
from pacbound.options.parsers import path
from pacbound.readers.config import DEFAULT_FILES, read_config
from pacbound.render import starter
from pacbound.results.audit import Setup
from pacbound.saving import is_stream, save_new

_JOB = "The CI job installs requirements.txt: list pacbound there, and add the step that evaluates."


class _Start(NamedTuple):
    call: Validate
    record: Certificate
    limit: tuple[str, object]


class Init(Columns, Weights, Command[Setup]):
    """Write a first pacbound.toml for a file of results.

    FILE has a row for each test example. It is read to find its columns and to suggest a limit,
    which you should replace with your own. You can run `pacbound gate` straight afterwards. No
    existing file is overwritten.
    """

    question = Question.MANY_CHECKS
    usage = (
        "(echo id,correct; seq -f %g,1 300) > demo-results.csv",
        "pacbound init demo-results.csv",
    )
    file: File = argument(path, "A row per example.", default=None, kw_only=False)
    metric: Name = flag(parse, "NAME", f"{CHOICES}. Default error.")
    github: Switch = switch("Also write a GitHub Actions workflow.")
    gitlab: Switch = switch("Also write a GitLab CI job.")

    def work(self) -> Setup:
        if (
            self.file is None
            or self.file == "-"
            or (is_stream(self.file) and not os.path.isdir(self.file))
        ):
            raise InputError("init needs a file that stays; ", Usage("init", "RESULTS.csv"))
        if IN_MEMORY in self.inputs().values():
            raise InputError("a configuration cannot hold an array; name a column instead")
        jobs = {starter.GITHUB_PATH: starter.GITHUB} if self.github else {}
        jobs |= {starter.GITLAB_PATH: starter.GITLAB} if self.gitlab else {}
        _check_vacant([DEFAULT_FILES[0], *jobs])
        for_validate = ("file", "metric", *Columns.flags, *Weights.flags)
        shared = {key: value for key, value in self.inputs().items() if key in for_validate}
        call, record, limit = _start(Validate.parsed(shared))
        can_compare = Feature.PAIRING in call.chosen_metric().supports
        margin = suggested_margin(record) if can_compare else None
        defaults = {"file": self.file} | call.inputs()
        text = starter.configuration(defaults, record.statement, limit, margin)
        files = {DEFAULT_FILES[0]: text, **jobs}
        save_new({name: text.encode(errors="replace") for name, text in files.items()})
        key, value = limit
        notices = [
            f"The limit, {key.replace('_', '-')} = {value}, was suggested by today's results. "
            "Replace it with what your users need.",
            *([_JOB] if jobs else []),
            *record.notices,
        ]
        return Setup(
            command=self.command_name,
            files=list(files),
            statement=f"Wrote {', '.join(files)}. Now run `pacbound gate`.",
            notices=notices,
            inputs=self.inputs(),
        )


def _check_vacant(names: list[str]) -> None:
    for name in filter(os.path.lexists, names):
        raise FileError(f"{name} exists, and init overwrites nothing; edit it, or move it away")
    with suppress(FileError):
        name, _ = read_config(DEFAULT_FILES[1])
        raise InputError(f"{name} already has a gate under [tool.pacbound]; edit that one")


def _start(call: Validate) -> _Start:
    """Return a check that is known to reach a verdict. Rows that share an id become a cluster."""
    record = call.run_briefly()
    limit = suggested_limit(record)
    try:
        call.extended(dict([limit])).run_briefly()
    except DoubtError as error:
        effect = error.doubt.effect
        # A metric with a cap would not average the repeats.
        if call.cluster is None and call.cap is None and isinstance(effect, RowsRepeated):
            return _start(call.changed(Validate.cluster, effect.column))
        raise
    return _Start(call, record, limit)


init = function(Init)
