"""Puts a bound's numbers into its formula, and shares the bound out among its terms."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from pacbound.claims.formulas import FORMULAS, KL_INVERSE, LETTERS
from pacbound.results.lessons import Explanation, Term


class Facts(NamedTuple):
    """All that went into one bound."""

    formula: str
    bound: float
    observed: float
    #: The value of each letter of the formula, but for L and C.
    letters: Mapping[str, float]
    #: The parts of L, in nats, by what each pays for.
    charges: Mapping[str, float]
    constant: float | None = None
    #: What r stands for, where it is no plain risk.
    observed_meaning: str = LETTERS["r"]


def explanation(facts: Facts) -> Explanation:
    """Return the formula in letters and in numbers, with each term's part of the bound."""
    formula = FORMULAS[facts.formula]
    constant = facts.constant or 2 * math.sqrt(facts.letters["n"])
    values = {**facts.letters, "L": math.fsum(facts.charges.values()), "C": constant}
    used = list(dict.fromkeys(re.findall(r"\{(\w+)\}", formula.text)))
    meaning_of = {**LETTERS, "r": facts.observed_meaning}
    meanings = [f"{letter} is {meaning_of[letter]}" for letter in used]
    if "klinv" in formula.text:
        meanings.append(KL_INVERSE)
    costs = {name: values[name] for name in ("KL", "D", "psi") if name in used}
    if formula.has_constant:
        costs["ln(C)"] = math.log(constant)
    return Explanation(
        formula=formula.text.format_map({letter: letter for letter in used}),
        with_numbers=formula.text.format_map({letter: _number(values[letter]) for letter in used}),
        where="; ".join(meanings) + ".",
        terms=_terms(facts, {**costs, **facts.charges}),
        source=formula.source,
        remedy=None,
    )


def _terms(facts: Facts, costs: Mapping[str, float]) -> list[Term]:
    """Return the bound's terms. The costs enter as one sum, so they share the gap by their nats."""
    corrected = facts.letters.get("r", facts.observed)
    gap = facts.bound - corrected
    total = math.fsum(costs.values())
    parts: list[tuple[str, float | None, float]] = [("observed", None, facts.observed)]
    if corrected != facts.observed:
        parts.append(("estimating it by sampling", None, corrected - facts.observed))
    parts += [(name, nats, gap * nats / total) for name, nats in costs.items() if nats]
    whole = math.fsum(abs(part) for *_, part in parts) or 1.0
    return [Term(name=name, nats=n, part=part, share=abs(part) / whole) for name, n, part in parts]


def _number(value: float) -> str:
    if 0 < abs(value - 1) < 1e-3:  # Its logarithm may be wanted.
        return repr(value)
    return str(int(value)) if value == int(value) and abs(value) < 1e15 else f"{value:.6g}"
