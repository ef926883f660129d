"""The `pacbound` group, and the one shape that all its commands have."""

import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import click

from pacbound.cli import streams
from pacbound.cli.parameters import keywords, parameter
from pacbound.cli.topics import EXIT_CODES, QUESTIONS, TOPICS
from pacbound.errors import InputError, PacboundError
from pacbound.options.flags import one_of, suggestion, switch
from pacbound.outputs import execute
from pacbound.render.formats import FORMATS, render
from pacbound.version import __version__
from pacbound.workflows.commands import COMMANDS, check

BAD_INPUT = 2
VERDICT_CODES = {None: 0, "pass": 0, "fail": 1, "inconclusive": 3}

OUTPUT_FLAGS = {
    "format": one_of(*FORMATS, help="How to print it. `value` is the bare answer."),
    "json": switch("Short for --format json."),
}


def run(arguments: Sequence[str]) -> int:
    """Carry out one command line, and return the exit code."""
    try:
        code = _group().main(
            arguments, "pacbound", standalone_mode=False, windows_expand_args=False
        )
    except click.Abort as abort:  # click turns both Ctrl-C and a stray EOFError into this.
        raise (abort.__cause__ or KeyboardInterrupt()) from None
    except click.UsageError as error:
        where = error.ctx.command_path if error.ctx else "pacbound"
        streams.tell("error", f"{error.format_message()} See `{where} --help`.")
        return BAD_INPUT
    except PacboundError as error:
        streams.tell("error", str(error))
        return BAD_INPUT
    return int(code)


class _Group(click.Group):
    """Builds only the command that is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(TOPICS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in TOPICS:
            return _command(cmd_name)
        if ctx.resilient_parsing or cmd_name.startswith("-"):
            return None
        raise InputError(f"there is no command {cmd_name!r}; {suggestion(cmd_name, list(TOPICS))}")

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for question, topics in QUESTIONS.items():
            formatter.write(f"\n{question}\n")
            for name, topic in topics.items():
                formatter.write(f"  # {name}: {topic.summary}\n  pacbound {topic.example}\n")


def _group() -> click.Group:
    @click.pass_context
    def need_command(ctx: click.Context) -> None:
        if ctx.invoked_subcommand is None:
            # Not exit 0: an empty variable in a script must not read as a pass.
            click.echo(ctx.get_help(), err=True)
            ctx.exit(BAD_INPUT)

    return _Group(
        "pacbound",
        help="Proves bounds on a model's true error, and passes a gate only on proof.",
        epilog="`pacbound COMMAND --help` lists a command's flags. The files in docs/examples "
        f"come with the source. {EXIT_CODES}",
        callback=need_command,
        invoke_without_command=True,
        subcommand_metavar="COMMAND [ARGS]...",
        params=[_printing(["--version"], "Show the version."), _printing(["-h", "--help"])],
        add_help_option=False,
    )


def _printing(spellings: list[str], help: str = "Show this help.") -> click.Option:
    """--help or --version. click's own exit with 1, a verdict, when the pipe is closed."""

    def show(ctx: click.Context, option: click.Parameter, asked: bool) -> None:
        if asked and not ctx.resilient_parsing:
            text = ctx.get_help() if option.name == "help" else f"pacbound {__version__}"
            streams.write([text, "\n"])
            ctx.exit()

    return click.Option(
        spellings, is_flag=True, is_eager=True, expose_value=False, callback=show, help=help
    )


def _command(name: str) -> click.Command:
    topic = TOPICS[name]
    own = flags = COMMANDS[name].flags | OUTPUT_FLAGS
    if name == "batch":
        from pacbound.cli.batch import flags_for_rows

        flags = flags_for_rows() | own
    can_gate = COMMANDS[name].gives_bound or name in ("gate", "batch")
    parameters = [parameter(key, declared, key not in own) for key, declared in flags.items()]
    return click.Command(
        name,
        help=f"{topic.summary}\n\n{topic.details}\n\n\b\n# Example\npacbound {topic.example}",
        short_help=topic.summary,
        epilog=f"Rates may be typed 0.03 or 3%. {EXIT_CODES}" if can_gate else None,
        params=[*parameters, _printing(["-h", "--help"])],
        callback=lambda **parsed: _answer(name, keywords(parsed, flags)),
        add_help_option=False,
    )


def _answer(name: str, options: dict[str, Any]) -> int:
    format = _take_format(options) or ("csv" if name == "predict" else "table")
    given = check(name, options)
    if format in ("csv", "markdown"):
        streams.use_utf8_for_files()
    record: Any
    if (name, format) == ("batch", "csv") and "plot" not in given:
        from pacbound.cli.batch import print_csv

        record = print_csv(given, _progress)
    else:
        with _progress():
            record = execute(given)
        if format == "value" and ("adaptive" in given or getattr(record, "adaptive", False)):
            raise InputError("--format value prints a number, and --adaptive shows none; drop one")
        streams.write([render(record, format, **streams.terminal())])
    if format in ("csv", "value"):
        for notice in record.notices:
            streams.tell("notice", notice)
    return VERDICT_CODES[getattr(record, "verdict", None)]


def _take_format(options: dict[str, Any]) -> str | None:
    format, as_json = options.pop("format", None), options.pop("json", False)
    if format is not None and format not in FORMATS:
        raise InputError(f"--format {format}: choose from {', '.join(FORMATS)}")
    if as_json and format is not None:
        raise InputError(f"--json and --format {format} cannot be given together; keep one")
    return "json" if as_json else format


def _progress() -> AbstractContextManager[None]:
    if not streams.is_terminal(sys.stderr):
        return nullcontext()
    from pacbound.render.progress_bar import progress_bar

    return progress_bar()
