import os
import stat
from dataclasses import replace
from typing import Literal

from pacbound.bounds.compression import code_cost
from pacbound.commands.base import Budget, Certificate, Claim, Question, function
from pacbound.commands.base.counted import CountedCheck
from pacbound.errors import FileError
from pacbound.metrics.mean import Mean
from pacbound.options.groups import TIGHTEST, Picture
from pacbound.options.option import Choice, Count, File, IfDropped, Switch, flag, one_of, switch
from pacbound.options.parsers import MAX_NATS, path, whole
from pacbound.readers.files.signatures import LFS_POINTER


class Compression(CountedCheck, Picture):
    """Bound a model by the length of its code.

    A decoder fixed beforehand must rebuild the model from the code alone.

    >>> round(compression(errors=42, samples=71988, bits=4608).bound, 5)
    0.04665
    """

    question = Question.TRAINING_SET
    usage = ("pacbound compression --errors 3180 -n 60000 --bits 7120",)
    bits: Count = flag(
        whole(1, MAX_NATS), "L", "Length of the model's code.", if_dropped=IfDropped.HARMLESS
    )
    model_file: File = flag(
        path, "FILE", "Take the length from this file.", if_dropped=IfDropped.HARMLESS
    )
    prefix_free: Switch = switch(
        "The code is prefix-free, so its length need not be paid for.",
        if_dropped=IfDropped.HARMLESS,
    )
    method: Choice[Literal["binomial", "kl"]] = one_of(TIGHTEST, if_dropped=IfDropped.HARMLESS)

    def claim(self, budget: Budget) -> Claim:
        self.exactly_one(Compression.bits, Compression.model_file)
        assumptions = [
            "A decoder that was fixed before these examples were seen rebuilds the model from the "
            "code alone: architecture, scales and all else that came from the data are in it.",
            "The errors are those of the decoded model.",
        ]
        if self.prefix_free:
            assumptions.append("No valid code is the start of another.")
        return self.claim_on_model(budget, "the one model that the code decodes to", assumptions)

    def prove(self, claim: Claim) -> Certificate:
        bits = self.bits or 8 * self._bytes_in(self.required(Compression.model_file))
        cost = code_cost(bits, self.prefix_free)
        claim = claim._replace(budget=claim.budget.shared(cost, "other_codes"))
        return replace(
            self.certify_counts(claim, Mean(self.method), lower=False), bits=bits, kl=cost
        )

    def _bytes_in(self, path: str) -> int:
        named = self.typed(Compression.model_file)
        try:
            status = os.stat(path)
            if not stat.S_ISREG(status.st_mode) or not status.st_size:
                raise FileError(
                    named, ": empty, or not a regular file; name the model's whole code"
                )
            with open(path, "rb") as file:
                start = file.read(64)
        except OSError as error:
            raise FileError(named, f": {error.strerror}; check the path") from None
        # A checkout without Git LFS leaves a tiny pointer, whose size would certify any model.
        if start.startswith(LFS_POINTER):
            raise FileError(named, ": a Git LFS pointer, not the model; run `git lfs pull`")
        return status.st_size


compression = function(Compression)
