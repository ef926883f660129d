"""The base of every command. The CLI, the library, `gate` and `batch` are derived from it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from enum import Enum
from typing import ClassVar, Generic, TypeVar

from pacbound.errors import InputError
from pacbound.options.call import Options
from pacbound.options.groups import Picture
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

    def execute(self) -> Result:
        """Run it and write its pictures and reports, whose paths are checked before the work."""
        outputs = {flag: path for flag, path in self.paths().items() if flag.writes}
        if not outputs:
            return self.run()
        from pacbound import saving
        from pacbound.render.formats import render
        from pacbound.render.plot import picture, picture_format

        for flag, path in outputs.items():
            saving.check_writable(path, str(flag))
        if len(set(map(os.path.realpath, outputs.values()))) < len(outputs):
            raise InputError("two reports have the same path; give each its own")
        self.protect(path for flag, path in self.paths().items() if not flag.writes)
        kind = picture_format(outputs[Picture.plot]) if Picture.plot in outputs else ""
        record = self.run()
        for flag, path in outputs.items():
            if flag is Picture.plot:
                saving.save(path, picture(record, self.chart(record), kind))
            else:
                write = saving.append if flag.writes == "markdown" else saving.save
                write(path, render(record, str(flag.writes)).encode())
        return record

    def protect(self, read: Iterable[str]) -> None:
        """Refuse a picture or report that would replace one of these files."""
        taken = set(map(os.path.realpath, read))
        for flag, path in self.paths().items():
            if flag.writes and os.path.realpath(path) in taken:
                raise self.refusal(flag, "this file is an input; name another")
