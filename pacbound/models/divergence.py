"""The divergence of two diagonal Gaussians that are stored in files, tensor by tensor."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from pacbound import progress
from pacbound.errors import FileError, quoted
from pacbound.messages import Message, Setting, Text
from pacbound.models.gaussians import ROUNDING_UP, Floats, divergence_terms
from pacbound.readers.arrays.tensors import LONE, PIECE, Tensor, open_tensors


class Part(NamedTuple):
    """The means or the standard deviations of one Gaussian."""

    flag: Text
    #: What messages call it.
    name: Text
    is_std: bool
    #: One number for every weight, a path, or arrays.
    values: Decimal | Iterable[object]


def divergence_by_tensor(parts: Sequence[Part], order: float) -> tuple[dict[str, float], int]:
    """Return each tensor's share in nats, and the number of weights. The posterior comes first."""
    with ExitStack() as stack:
        files = {
            part.name: stack.enter_context(open_tensors(part.values, part.flag))
            for part in parts
            if not isinstance(part.values, Decimal)
        }
        shapes = _matched(files)
        parameters, done, tensors = sum(map(math.prod, shapes.values())), 0, {}
        for name, shape in shapes.items():
            sums: list[float] = []
            streams = [_pieces(part, files, name, math.prod(shape)) for part in parts]
            for mean, std, prior_mean, prior_std in zip(*streams, strict=True):
                terms = divergence_terms(mean, std, prior_mean, prior_std, order)
                if not np.max(terms) < 1e280:
                    fix = Message("check the scales")
                    if order > 1:
                        fix = Message("lower ", Setting("order"), ", or widen the prior")
                    raise FileError(
                        f"the divergence is infinite in the tensor {quoted(name)}; ", fix
                    )
                # Where only numbers are given for a term, it stands for every weight of the piece.
                size = min(PIECE, math.prod(shape) - PIECE * len(sums))
                sums.append(float(np.broadcast_to(terms, size).sum()))
                done += size
                progress.report("Summing", done, parameters)
            tensors[name] = math.fsum(sums) * ROUNDING_UP
    return tensors, parameters


def _matched(files: dict[Text, dict[str, Tensor]]) -> dict[str, tuple[int, ...]]:
    """Return the shape of each tensor, or refuse files that do not agree."""
    if not files:
        return {LONE: ()}
    first = next(
        (file for file, tensors in files.items() if list(tensors) != [LONE]), min(files, key=str)
    )
    shapes = {name: tensor.shape for name, tensor in files[first].items()}
    if not sum(map(math.prod, shapes.values())):
        raise FileError(first, " holds no weights; check the file")
    for file, tensors in files.items():
        if list(tensors) == [LONE] and len(shapes) == 1:
            tensors[min(shapes)] = tensors.pop(LONE)
        for name in sorted(shapes.keys() | tensors.keys()):
            ours = f"has the shape {tensors[name].shape}" if name in tensors else "is absent"
            theirs = f"has the shape {shapes[name]}" if name in shapes else "is absent"
            if ours != theirs:
                raise FileError(
                    f"the tensor {quoted(name)} {ours} in ",
                    Message(file, f", but {theirs} in ", first),
                    "; save the same tensors in each",
                )
    return shapes


def _pieces(
    part: Part, files: Mapping[Text, Mapping[str, Tensor]], name: str, size: int
) -> Iterator[Floats]:
    pieces: Iterable[Floats]
    if isinstance(part.values, Decimal):
        pieces = [np.array([float(part.values)])] * len(range(0, size, PIECE))
        where = part.name
    else:
        pieces = files[part.name][name].pieces()
        where = Message(part.name, f", tensor {quoted(name)}")
    for piece in pieces:
        if not np.isfinite(piece).all():
            raise FileError(where, " holds NaN or an infinity; check the training run")
        if part.is_std and piece.min() <= 0:
            raise FileError(
                where,
                f": the standard deviation {piece.min():g} is not positive; "
                "if this is a log or a rho, convert it first",
            )
        yield piece
