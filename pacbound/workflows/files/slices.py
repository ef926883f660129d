"""Certifies a file as a whole or slice by slice, and words what files have in common."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from pacbound import progress
from pacbound.errors import FileError, quoted
from pacbound.options.flags import Given
from pacbound.readers.cells import natural_order
from pacbound.results.certificate import Certificate
from pacbound.workflows import terms
from pacbound.workflows.certify import Claim, certify, released
from pacbound.workflows.files.results import Results
from pacbound.workflows.files.tally import GRID, MAX_DISTINCT, Tally

Certifier = Callable[[Claim, Tally], Certificate]


def certify_file(
    claim: Claim,
    certifier: Certifier,
    tallies: tuple[Tally, Mapping[str, Tally]],
    files: Sequence[Results],
    notices: Sequence[str] = (),
) -> Certificate:
    given, (whole, slices) = claim.given, tallies
    if "by" in given:
        record = _certify_slices(claim, certifier, whole, slices, files[0].slice_names)
    else:
        given.forbid("no_simultaneous", reason="it goes with --by; add that")
        record = certifier(claim, whole)
    read = [notice for results in files for notice in results.notices()]
    return released(
        claim,
        record,
        notices=[*read, *notices, *_notices(given, [whole, *slices.values()])],
        sources=[results.source() for results in files],
    )


def qualified(claim: Claim, results: Results) -> Claim:
    """Add what clusters, filters and dropped rows change in the claim's meaning."""
    given, log = claim.given, results.table.log
    subject, quantity, unit = claim.subject, claim.quantity, "row"
    if log:
        unit = " and ".join(log.example) + ", averaged over its repeats," * log.repeats
    if "cluster" in given:
        unit = "cluster, averaged over its rows,"
        subject += ", averaged by cluster,"
        quantity += ", as the mean of cluster averages and not per row"
    if "where" in given:
        subject = f"{subject.removesuffix(',')}, where {' and '.join(given['where'])},"
        quantity += ", among the examples that the filters keep"
    if given.get("missing") == "drop":
        subject = f"{subject.removesuffix(',')}, on answered examples,"
        quantity += ", among the answered examples only"
    assumptions = [
        f"Each {unit} is an independent example, drawn at random from the population that the "
        "claim is about.",
        *claim.assumptions,
        "Any threshold, range, filters and slices were chosen before the results were seen.",
    ]
    if "by" in given:
        quantity += ", in the worst slice"
        assumptions.append("Slices that are absent from the file are not covered.")
    return claim._replace(subject=subject, quantity=quantity, assumptions=assumptions)


def _certify_slices(
    claim: Claim,
    certifier: Certifier,
    whole: Tally,
    slices: Mapping[str, Tally],
    names: Mapping[str, str],
) -> Certificate:
    if "no_simultaneous" in claim.given:
        budget = claim.budget.lower_shared(len(slices))
    else:
        budget = claim.budget.shared(math.log(len(slices)), "other_slices")
    quantity = claim.quantity.removesuffix("the worst slice") + "one slice"
    in_full = claim._replace(budget=budget, quantity=quantity)
    briefly = in_full._replace(given=claim.given.briefly())
    records = {}
    for key in sorted(slices, key=natural_order):
        records[key] = replace(certifier(briefly, slices[key]), name=names[key])
        progress.report("Bounding slices", len(records), len(slices))
    key = max(records, key=lambda key: records[key].bound or 0.0)
    worst = certifier(in_full, slices[key])
    assert worst.bound is not None
    fields: dict[str, Any] = {
        name: getattr(worst, name) for name in ("range", "score_lower_bound", "loss_bound")
    }
    if worst.advice:
        fields["advice"] = f"The worst slice is {quoted(names[key])}. {worst.advice}"
    methods = {record.method for record in records.values()}
    is_counted = all(record.errors is not None for record in records.values())
    return certify(
        claim._replace(budget=budget, subject=f"{claim.subject} in the worst slice"),
        worst.bound,
        max(record.lower_bound or 0.0 for record in records.values()),
        method=methods.pop() if len(methods) == 1 else "gaffke",
        empirical_risk=whole.worst.mean,
        samples=whole.worst.size,
        errors=whole.worst.losses().errors if is_counted else None,
        other_methods=worst.other_methods,
        slices=list(records.values()),
        **fields,
    )


def _notices(given: Given, tallies: Sequence[Tally]) -> list[str]:
    notices = []
    sizes = tallies[0].cluster_sizes
    if "cluster" in given and len(sizes) > 1:
        notices.append(
            f"The clusters are of unequal sizes, {min(sizes):,} to {max(sizes):,}. Each counts "
            "once, so this is not the risk per row."
        )
    if any(part.worst.on_grid or part.best.on_grid for part in tallies):
        notices.append(
            f"There are over {MAX_DISTINCT:,} distinct losses, so they were rounded outward to a "
            f"grid. That costs at most 1/{GRID:,} of the range."
        )
    if "no_simultaneous" in given:
        notices.append(
            "Each slice's bound has the whole delta. The largest, and so a pass, is valid; the "
            "bounds do not all hold together."
        )
    return notices


def refuse_counts(given: Given, *counts: str) -> None:
    given.forbid("samples", *terms.OBSERVED, *counts, reason="the file gives the counts; drop it")


@contextmanager
def discreetly(given: Given) -> Iterator[None]:
    """A refusal quotes the rows, and under --adaptive nothing from them may be shown."""
    try:
        yield
    except FileError:
        if "adaptive" not in given:
            raise
        raise FileError(
            "the rows cannot be used, and --adaptive withholds why; "
            "whoever keeps the test set can run this without it"
        ) from None
