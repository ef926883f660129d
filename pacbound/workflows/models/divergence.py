"""`kl`: the divergence of two diagonal Gaussians, tensor by tensor."""

import math
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from decimal import Decimal

import numpy as np

from pacbound import progress
from pacbound.errors import FileError, quoted
from pacbound.models.gaussians import ROUNDING_UP, Floats, divergence_terms
from pacbound.numerics.rounding import show_exact, show_up
from pacbound.options.flags import Given, flag
from pacbound.readers.arrays.tensors import LONE, PIECE, Tensor, open_tensors
from pacbound.results.fits import Divergence

_PARTS = ("posterior_mean", "posterior_std", "prior_mean", "prior_std")


def kl(given: Given) -> Divergence:
    order = float(given.get("order", 1))
    if order < given.get("order", 1):  # The divergence grows with its order.
        order = math.nextafter(order, math.inf)
    with ExitStack() as stack:
        files = {
            part: stack.enter_context(open_tensors(given[part], flag(part)))
            for part in _PARTS
            if not isinstance(given.required(part), Decimal)
        }
        shapes = _matched(given, files)
        parameters, done, tensors = sum(map(math.prod, shapes.values())), 0, {}
        for name, shape in shapes.items():
            sums: list[float] = []
            parts = [_pieces(given, part, files, name, math.prod(shape)) for part in _PARTS]
            for pieces in zip(*parts, strict=True):
                mean, std, prior_mean, prior_std = pieces
                terms = divergence_terms(mean, std, prior_mean, prior_std, order)
                if not np.max(terms) < 1e280:
                    raise FileError(_infinite(name, order))
                # Where only numbers are given for a term, it stands for every weight of the piece.
                size = min(PIECE, math.prod(shape) - PIECE * len(sums))
                sums.append(float(np.broadcast_to(terms, size).sum()))
                done += size
                progress.report("Summing", done, parameters)
            tensors[name] = math.fsum(sums) * ROUNDING_UP
    total = math.fsum(tensors.values())
    kind = "KL divergence" if order == 1 else f"Renyi divergence of order {show_exact(order)}"
    return Divergence(
        command="kl",
        method="kl" if order == 1 else "renyi",
        divergence=total,
        order=float(given.get("order", 1)),
        parameters=parameters,
        tensors=tensors,
        statement=f"The {kind} is at most {show_up(total)} nats.",
        assumptions=[
            "Posterior and prior are Gaussian, with independent weights.",
            "The files hold every weight that depends on the certified examples.",
        ],
        notices=[] if files else ["All four are numbers, so this is for a single weight."],
        inputs=given.echo(),
    )


def _matched(given: Given, files: dict[str, dict[str, Tensor]]) -> dict[str, tuple[int, ...]]:
    """The shape of each tensor, once all files are seen to agree."""
    if not files:
        return {LONE: ()}
    first = next((part for part, tensors in files.items() if list(tensors) != [LONE]), min(files))
    shapes = {name: tensor.shape for name, tensor in files[first].items()}
    if not sum(map(math.prod, shapes.values())):
        raise FileError(f"{_named(given, first)} holds no weights; check the file")
    for part, tensors in files.items():
        if list(tensors) == [LONE] and len(shapes) == 1:
            tensors[min(shapes)] = tensors.pop(LONE)
        for name in sorted(shapes.keys() | tensors.keys()):
            ours = f"has the shape {tensors[name].shape}" if name in tensors else "is absent"
            theirs = f"has the shape {shapes[name]}" if name in shapes else "is absent"
            if ours != theirs:
                raise FileError(
                    f"the tensor {quoted(name)} {ours} in {_named(given, part)}, but {theirs} in "
                    f"{_named(given, first)}; save the same tensors in each"
                )
    return shapes


def _pieces(
    given: Given, part: str, files: Mapping[str, Mapping[str, Tensor]], name: str, size: int
) -> Iterator[Floats]:
    if part in files:
        pieces = files[part][name].pieces()
    else:
        pieces = (np.array([float(given[part])]) for _ in range(0, size, PIECE))
    for piece in pieces:
        where = _named(given, part) + (f", tensor {quoted(name)}" if part in files else "")
        if not np.isfinite(piece).all():
            raise FileError(f"{where} holds NaN or an infinity; check the training run")
        if part.endswith("std") and piece.min() <= 0:
            raise FileError(
                f"{where}: the standard deviation {piece.min():g} is not positive; "
                "if this is a log or a rho, convert it first"
            )
        yield piece


def _named(given: Given, part: str) -> str:
    return given.typed(part) if isinstance(given[part], str | Decimal) else flag(part)


def _infinite(name: str, order: float) -> str:
    fix = "lower --order, or widen the prior" if order > 1 else "check the scales"
    return f"the divergence is infinite in the tensor {quoted(name)}; {fix}"
