"""The base of every command. The CLI, the library, `gate` and `batch` are derived from it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from enum import Enum
from typing import ClassVar, Generic, TypeVar

from pacbound.errors import PacboundError
from pacbound.options.call import Options
from pacbound.options.groups import Picture
from pacbound.options.option import Flag
from pacbound.results.chart import Chart
from pacbound.results.record import Record

Result = TypeVar("Result", bound=Record)


class Question(Enum):
    """`pacbound --help` lists the commands under the question that they answer."""

    TEST_SET = "How good is my model, given a test set?"
    MANY_CHECKS = "How do I run many checks at once?"
    PLANNING = "How many examples do I need?"
    TRAINING_SET = "What does the training set alone prove?"
    MODELS = "How do I get there from weights or data?"


class Command(Options, ABC, Generic[Result]):
    """An instance is one call. A subclass is named by its file, and its fields are its options.

    Its docstring is its help: a summary, details, and then any example for Python.
    """

    question: ClassVar[Question]
    #: A command line for the help, without the program's name.
    example: ClassVar[str]
    #: Whether it can work on numbers alone, and so be run by `batch`.
    is_calculator: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.command_name = cls.__module__.rpartition(".")[2].replace("_", "-")

    @abstractmethod
    def run(self) -> Result: ...

    def run_briefly(self) -> Result:
        """The same answer, without the advice and the other methods."""
        return self.run()

    def chart(self, record: Result) -> Chart | None:
        """The curves for --plot. With None, the picture shows the record's intervals."""
        return record.chart

    @classmethod
    def possible_inputs(cls, values: Mapping[str, object]) -> list[str]:
        """The paths that a call with these options may read, whether or not they are valid."""
        read = (flag for flag in cls.flags.values() if "FILE" in flag.metavar and not flag.writes)
        return [path for flag in read for path in paths_in(values.get(flag.name))]

    @classmethod
    def execute(cls, values: Mapping[str, object]) -> Result:
        """Parse the options and run the call, with the pictures and reports that it asks for."""
        if not (paths := cls._outputs(values)):
            return cls.parsed(values).run()
        from pacbound.commands.shared import outputs

        try:
            call = cls.parsed(values)
            outputs.check(paths, cls.possible_inputs(values))
            record = call.run()
            outputs.write(paths, record, call.chart(record) if call.has(Picture.plot) else None)
        except BaseException as error:
            is_known = isinstance(error, PacboundError)
            cls.report_error(values, str(error) if is_known else "the run did not finish")
            raise
        return record

    @classmethod
    def report_error(cls, values: Mapping[str, object], message: str) -> None:
        """Put an error in the place of the reports that a call asked for."""
        from pacbound.commands.shared import outputs

        outputs.write_error(
            cls._outputs(values), cls.possible_inputs(values), cls.command_name, message
        )

    @classmethod
    def _outputs(cls, values: Mapping[str, object]) -> dict[Flag, str]:
        asked = (flag for flag in cls.flags.values() if flag.writes)
        return {flag: path for flag in asked for path in paths_in(values.get(flag.name))[:1]}


def paths_in(value: object) -> list[str]:
    """The paths in a value that has not been parsed."""
    values = value if isinstance(value, list | tuple) else [value]
    paths = (os.fsdecode(one) for one in values if isinstance(one, str | os.PathLike))
    return [path for path in paths if path and "\0" not in path]
