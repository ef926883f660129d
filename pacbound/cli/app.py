"""The `pacbound` group, and the one shape that all its commands have."""

import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Literal

import click

import pacbound
from pacbound.cli import streams
from pacbound.cli.help import GroupedCommand, description, headings
from pacbound.cli.parameters import keywords, loosely_parsed, parameter
from pacbound.commands.base import Check, Command, Question, registry
from pacbound.errors import InputError, PacboundError
from pacbound.options.call import Options
from pacbound.options.option import Choice, Switch, one_of, switch
from pacbound.options.spelling import keyword, suggestion
from pacbound.render.formats import render
from pacbound.results.record import Record
from pacbound.version import __version__

Format = Literal["table", "json", "markdown", "html", "csv", "value"]

BAD_INPUT = 2
VERDICT_CODES = {None: 0, "pass": 0, "fail": 1, "inconclusive": 3}
EXIT_CODES = (
    "Exit codes: 0 computed or pass, 1 fail, 3 inconclusive, 2 bad input, 70 a fault in pacbound."
)


class Printing(Options):
    heading = "Output"
    format: Choice[Format] = one_of("How to print it. `value` is the bare answer.")
    json: Switch = switch("Short for --format json.")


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
        message = f"{error.format_message()} See `{where} --help`."
        streams.tell("error", message)
        _report_error(arguments, message)
        return BAD_INPUT
    except PacboundError as error:
        streams.tell("error", str(error))
        return BAD_INPUT
    return int(code)


def _report_error(arguments: Sequence[str], message: str) -> None:
    """Put the error in the reports that a faulty command line names, so no earlier one stays."""
    name = next((word for word in arguments if not word.startswith("-")), "")
    if command := registry.find(name):
        command.report_error(loosely_parsed(arguments, command.flags), message)


class _Group(click.Group):
    """Builds only the command that is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(registry.names(), key=lambda name: pacbound.__all__.index(keyword(name)))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if command := registry.find(cmd_name):
            return _command(command)
        if ctx.resilient_parsing or cmd_name.startswith("-"):
            return None
        fix = suggestion(cmd_name, self.list_commands(ctx))
        raise InputError(f"there is no command {cmd_name!r}; {fix}")

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        commands = list(filter(None, map(registry.find, self.list_commands(ctx))))
        for question in Question:
            formatter.write(f"\n{question.value}\n")
            for one in (command for command in commands if command.question == question):
                formatter.write(f"  {one.command_name:<15} {description(one).splitlines()[0]}\n")
        formatter.write("\nExamples:\n")
        for line in commands[0].usage:
            formatter.write(f"  {line}\n")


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
        epilog=f"`pacbound COMMAND --help` shows a command's options and examples. {EXIT_CODES}",
        callback=need_command,
        invoke_without_command=True,
        subcommand_metavar="COMMAND [ARGS]...",
        params=[_printing(["--version"], "Show the version."), _printing(["-h", "--help"])],
        add_help_option=False,
    )


def _printing(spellings: list[str], help: str = "Show this help.") -> click.Option:
    """Return the option --help or --version.

    click's own exit with 1, which is a verdict, when the pipe is closed.
    """

    def show(ctx: click.Context, option: click.Parameter, asked: bool) -> None:
        if asked and not ctx.resilient_parsing:
            text = ctx.get_help() if option.name == "help" else f"pacbound {__version__}"
            streams.write([text, "\n"])
            ctx.exit()

    return click.Option(
        spellings, is_flag=True, is_eager=True, expose_value=False, callback=show, help=help
    )


def _command(command: type[Command[Record]]) -> click.Command:
    """Return click's command for one of ours."""
    name = command.command_name
    own = {**command.flags, **Printing.flags}
    flags = own
    if name == "batch":  # It also takes the flags of the calculator that it runs.
        passed_on = (flag for one in registry.calculators() for flag in one.flags.values())
        flags = {
            flag.name: flag
            for flag in passed_on
            if not (flag.positional or flag.is_rest or flag.name in own)
        } | own
    can_gate = issubclass(command, Check) or name in ("gate", "batch")
    parameters = [parameter(flag, hidden=key not in own) for key, flag in flags.items()]
    built = GroupedCommand(
        name,
        help=description(command),
        epilog=f"Rates may be typed 0.03 or 3%. {EXIT_CODES}" if can_gate else None,
        params=[*parameters, _printing(["-h", "--help"])],
        callback=lambda **parsed: _answer(command, keywords(parsed, flags)),
        add_help_option=False,
    )
    built.headings = headings(command, Printing)
    built.examples = command.usage
    return built


def _answer(command: type[Command[Record]], options: dict[str, object]) -> int:
    """Run the command, print its record, and return the exit code of its verdict."""
    name = command.command_name
    try:
        printing = Printing.parsed({key: options.pop(key, None) for key in Printing.flags})
        printing.at_most_one(Printing.json, Printing.format)
    except InputError as error:
        raise click.UsageError(f"{error}.") from None
    usual = "csv" if name == "predict" else "table"
    format = "json" if printing.json else printing.format or usual
    if format in ("csv", "markdown"):
        streams.use_utf8_for_files()
    record: Record
    if name == "batch" and format == "csv" and "plot" not in options:
        from pacbound.cli.batch import print_csv

        record = print_csv(options, _progress)
    else:
        with _progress():
            record = command.execute(options)
        try:
            streams.write([render(record, format, streams.screen())])
        except PacboundError as error:
            command.report_error(options, str(error))
            raise
    if format in ("csv", "value"):
        for notice in getattr(record, "notices", ()):
            streams.tell("notice", notice)
    return VERDICT_CODES[getattr(record, "verdict", None)]


def _progress() -> AbstractContextManager[None]:
    if not streams.is_terminal(sys.stderr):
        return nullcontext()
    from pacbound.render.progress_bar import progress_bar

    return progress_bar()
