import os
from typing import TYPE_CHECKING

from pacbound.commands.base import Command, Question, function, registry
from pacbound.errors import FileError, InputError, quoted
from pacbound.messages import Usage
from pacbound.options.option import Data, File, Switch, argument, flag, switch
from pacbound.options.parsers import path, path_or_data
from pacbound.results.audit import Outcome, Verification
from pacbound.results.record import Verdict

if TYPE_CHECKING:
    from pacbound.commands.audit.findings import Step
    from pacbound.commands.audit.sources import Finder

_VERDICTS: dict[Outcome, Verdict] = {
    "confirmed": "pass",
    "differs": "fail",
    "unchecked": "inconclusive",
}


class Verify(Command[Verification]):
    """Check a stored certificate, gate report or model.

    FILE is what --json or a gate's --json-file wrote, or the folder that `train` wrote, in any
    release. Its sources are the data files that it was computed from. They are looked for beside
    FILE, and then from the current folder. Their hashes, the counts, the bound and the verdict are
    all worked out again, and nothing is written.

    Exit codes: 0 it is confirmed, whatever its own verdict was; 1 it differs; 3 a source was not
    found, or the result is adaptive and so has no figures; 2 bad input.
    """

    only_recounts = True
    question = Question.MANY_CHECKS
    usage = ("pacbound validate --errors 37 -n 2000 --json | pacbound verify -",)
    file: File = argument(path, "The stored result.", default=None, kw_only=False)
    data: Data = flag(path_or_data, "FILE|DIR", "The source, or a folder that holds the sources.")
    no_sources: Switch = switch("Read no source, and check only the arithmetic.")

    def work(self) -> Verification:
        from pacbound.commands.audit.conclusion import conclude, not_read
        from pacbound.commands.audit.findings import Obstacle

        if self.file is None:
            raise InputError("verify needs a stored result; ", Usage("verify", "FILE"))
        self.at_most_one(Verify.data, Verify.no_sources)
        if isinstance(self.data, str) and not os.path.exists(self.data):
            raise self.refusal(Verify.data, "there is no such file or folder; check the path")
        steps, finder = self._steps(self.file)
        has_trouble = any(
            step.outcome == "differs" or step.obstacle is Obstacle.SOURCE_ABSENT for step in steps
        )
        if self.data is not None and not finder.has_used_data and not has_trouble:
            reason = "it stands for none of the sources; give a folder with their names in it"
            raise InputError(Verify.data, f": {reason}")
        name = "standard input" if self.file == "-" else self.file
        outcome, statement = conclude(steps, name, reads_sources=not self.no_sources)
        if outcome == "confirmed":
            steps = not_read(steps)
        return Verification(
            command=self.command_name,
            verdict=_VERDICTS[outcome],
            outcome=outcome,
            statement=statement,
            findings=[step.as_finding() for step in steps],
            notices=[
                f"{stored_name} was read from {place}."
                for stored_name, place in finder.found.items()
                if os.path.normpath(stored_name) != place
            ],
            inputs=self.inputs(),
        )

    def _steps(self, file: str) -> "tuple[list[Step], Finder]":
        """Check the stored result, or refuse a file that is no such thing."""
        from pacbound.commands.audit.certificates import check_certificate
        from pacbound.commands.audit.gate_reports import check_report
        from pacbound.readers.records import read_stored

        if os.path.isdir(file):
            return self._model_steps(file)
        folder = os.path.dirname(file) or "."
        stored = read_stored(file)
        is_model = stored["command"] == "train" and os.path.basename(file) == "certificate.json"
        if is_model and "model.json" in os.listdir(folder):
            return self._model_steps(folder)
        is_gate = stored["command"] == "gate"
        if "error" in stored:
            raise FileError(f"{file} reports an error, not a result; mend that, and run it again")
        if not is_gate and registry.find_check(stored["command"]) is None:
            raise FileError(
                f"{file} is a record of {quoted(stored['command'])}; verify takes a certificate, "
                "a gate's report or a saved model"
            )
        finder = self._finder([folder])
        try:
            check = check_report if is_gate else check_certificate
            return check(stored, finder), finder
        except FileError as error:
            raise error.within(file) from None

    def _model_steps(self, folder: str) -> "tuple[list[Step], Finder]":
        from pacbound.commands.audit.models import check_model

        # A model's folder usually lies beside its data.
        finder = self._finder([folder, os.path.join(folder, os.pardir)])
        return check_model(folder, finder), finder

    def _finder(self, folders: list[str]) -> "Finder":
        from pacbound.commands.audit.sources import Finder

        return Finder(folders, self.data, is_wanted=not self.no_sources)


verify = function(Verify)
