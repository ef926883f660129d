import os
from typing import TYPE_CHECKING

from pacbound.commands.base import Check, Command, Question, function, registry
from pacbound.errors import FileError, InputError, quoted
from pacbound.options.option import Data, File, Switch, argument, flag, switch
from pacbound.options.parsers import path, path_or_data
from pacbound.results.audit import Finding, Outcome, Verification
from pacbound.results.record import Verdict

if TYPE_CHECKING:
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

    question = Question.MANY_CHECKS
    usage = ("pacbound validate --errors 37 -n 2000 --json | pacbound verify -",)
    file: File = argument(path, "The stored result.", default=None, kw_only=False)
    data: Data = flag(path_or_data, "FILE|DIR", "The source, or a folder that holds the sources.")
    no_sources: Switch = switch("Read no source, and check only the arithmetic.")

    def run(self) -> Verification:
        from pacbound.commands.audit.certificates import ADAPTIVE
        from pacbound.commands.audit.findings import NOT_AT_HAND

        if self.file is None:
            raise InputError("verify needs a stored result; run `pacbound verify FILE`")
        self.at_most_one(Verify.data, Verify.no_sources)
        if isinstance(self.data, str) and not os.path.exists(self.data):
            raise self.refusal(Verify.data, "there is no such file or folder; check the path")
        findings, finder = self._findings()
        name = "standard input" if self.file == "-" else self.file
        differing = [one for one in findings if one["outcome"] == "differs"]
        absent = [one["detail"] for one in findings if one["detail"].startswith(NOT_AT_HAND)]
        outcome: Outcome = "confirmed"
        statement = f"Confirmed: {name} is what its inputs give."
        for one in (one for one in findings if one["outcome"] == "unchecked" and not absent):
            statement += f" But its {one['what']} cannot be checked: {one['detail']}."
        if self.data is not None and not (finder.has_used_data or differing or absent):
            reason = "it stands for none of the sources; give a folder with their names in it"
            raise InputError(f"--data: {reason}")
        if differing:
            where = ", ".join(filter(None, (differing[0]["part"], differing[0]["what"])))
            outcome, statement = "differs", f"{name} differs, in {where}: {differing[0]['detail']}."
        elif any(one["detail"] == ADAPTIVE for one in findings):
            outcome, statement = "unchecked", f"{name} is not confirmed: {ADAPTIVE}."
        elif absent and not self.no_sources:
            outcome = "unchecked"
            statement = (
                f"{name} is not confirmed, as a source is {absent[0]}. Say where it is with "
                "--data, or settle for the arithmetic with --no-sources."
            )
        elif absent:
            statement = f"The arithmetic of {name} is confirmed. Its sources were not read."
            if any((one["what"], one["outcome"]) == ("bound", "unchecked") for one in findings):
                statement = (
                    f"The figures of {name} agree with each other. Its sources were not read, and "
                    "without them not every bound can be worked out again."
                )
            for one in (one for one in findings if one["detail"].startswith(NOT_AT_HAND)):
                one["detail"] = "not read"
        return Verification(
            command=self.command_name,
            verdict=_VERDICTS[outcome],
            outcome=outcome,
            statement=statement,
            findings=findings,
            notices=[
                f"{old} was read from {new}."
                for old, new in finder.found.items()
                if os.path.normpath(old) != new
            ],
            inputs=self.inputs(),
        )

    def _findings(self) -> "tuple[list[Finding], Finder]":
        from pacbound.commands.audit.certificates import check_certificate, check_report
        from pacbound.commands.audit.sources import Finder
        from pacbound.readers.records import read_stored

        file = self.required(Verify.file)
        is_folder = os.path.isdir(file)
        folder = file if is_folder else os.path.dirname(file) or "."
        finder = Finder([folder], self.data, not self.no_sources)
        stored = {} if is_folder else read_stored(file)
        has_model = os.path.basename(file) == "certificate.json" and "model.json" in os.listdir(
            folder
        )
        if is_folder or (stored["command"] == "train" and has_model):
            from pacbound.commands.audit.models import check_model

            # A model's folder usually lies beside its data.
            finder = Finder(
                [folder, os.path.join(folder, os.pardir)], self.data, not self.no_sources
            )
            return check_model(folder, finder), finder
        command: type | None = registry.find(stored["command"])
        if "error" in stored:
            raise FileError(f"{file} reports an error, not a result; mend that, and run it again")
        if stored["command"] != "gate" and not (command and issubclass(command, Check)):
            raise FileError(
                f"{file} is a record of {quoted(stored['command'])}; verify takes a certificate, "
                "a gate's report or a saved model"
            )
        try:
            check = check_report if stored["command"] == "gate" else check_certificate
            return check(stored, finder), finder
        except FileError as error:
            raise error.within(file) from None


verify = function(Verify)
