"""`compression`: certifies a model by the length of its code."""

import os
import stat

from pacbound.bounds.compression import code_cost
from pacbound.errors import FileError
from pacbound.options.flags import Given
from pacbound.readers.files.signatures import LFS_POINTER
from pacbound.results.certificate import Certificate
from pacbound.workflows.calculators.holdout import certify_counts, counted_claim

_ASSUMPTIONS = [
    "A decoder that was fixed before these examples were seen rebuilds the model from the code "
    "alone: architecture, scales and all else that came from the data are in it.",
    "The errors are those of the decoded model.",
]


def compression(given: Given) -> Certificate:
    from_file = given.exactly_one("bits", "model_file") == "model_file"
    bits = 8 * _bytes_in(given) if from_file else given["bits"]
    prefix_free = "prefix_free" in given
    cost = code_cost(bits, prefix_free)
    assumptions = _ASSUMPTIONS + ["No valid code is the start of another."] * prefix_free
    claim = counted_claim(given, "the one model that the code decodes to", assumptions)
    claim = claim._replace(budget=claim.budget.shared(cost, "other_codes"))
    return certify_counts(claim, with_lower_bound=False, bits=bits, kl=cost)


def _bytes_in(given: Given) -> int:
    path, flag = given["model_file"], given.typed("model_file")
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode) or not status.st_size:
            raise FileError(f"{flag}: empty, or not a regular file; name the model's whole code")
        with open(path, "rb") as file:
            start = file.read(64)
    except OSError as error:
        raise FileError(f"{flag}: {error.strerror}; check the path") from None
    # A checkout without Git LFS leaves a tiny pointer, whose size would certify any model.
    if start.startswith(LFS_POINTER):
        raise FileError(f"{flag}: a Git LFS pointer, not the model; run `git lfs pull`")
    return status.st_size
