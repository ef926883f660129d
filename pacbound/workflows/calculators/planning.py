"""`samples-needed`: its four questions."""

from typing import Any

from pacbound.bounds import holdout, pac_bayes, planning
from pacbound.bounds.holdout import Losses
from pacbound.numerics.rounding import round_up, show_down, show_exact
from pacbound.options.flags import Given
from pacbound.results.plan import Plan
from pacbound.workflows import terms
from pacbound.workflows.certify import INDEPENDENT, with_confidence

# The exact search for --true-risk takes time in proportion to limit / (limit - true risk).
_CLOSEST = 1 / 5000
_TOO_MANY = "it takes more than 10^12 examples; ask for less"


class Planner:
    """What the four questions share: the budget, the kind of bound and the record."""

    def __init__(self, given: Given) -> None:
        self.given = given
        given.at_most_one(*terms.CLASS_SIZES, "kl", "kl_bits")
        self.kl = terms.kl_nats(given) if given.keys() & {"kl", "kl_bits"} else None
        self.budget = terms.budget_of(given).shared(terms.log_class_size(given), "other_hypotheses")
        self.limit = terms.risk_limit(given)
        self.power = float(given.get("power", 0.8))

    def method(self, valid: tuple[str, ...]) -> str:
        method: str = self.given.get("method", valid[0])
        if method not in valid:
            raise self.given.refusal("method", f"not for this question; use {' or '.join(valid)}")
        return method

    def cost(self, samples: int) -> float:
        assert self.kl is not None
        return pac_bayes.cost(self.kl, samples, self.budget.log_upper)

    def gap(self, samples: int) -> float:
        if self.kl is None:
            return holdout.hoeffding_gap(samples, self.budget.log_upper)
        return pac_bayes.mcallester_gap(self.cost(samples), samples)

    def losses(self, samples: int) -> Losses:
        if "risk" in self.given:
            return Losses(samples, float(self.given["risk"]))
        return Losses.of_errors(self.given.get("errors", 0), samples)

    def bound(self, method: str, samples: int) -> float:
        losses = self.losses(samples)
        if self.kl is None:
            return holdout.upper_bound(method, losses, self.budget.log_upper)
        return pac_bayes.SAME_EVENT[method](losses.risk, self.cost(samples), samples)

    def test(self) -> planning.Test:
        assert self.limit is not None
        method = self.method(("binomial", "kl", "hoeffding"))
        return planning.Test(method, self.limit, self.budget.log_upper)

    def plan(self, method: str, samples: int, statement: str, **fields: Any) -> Plan:
        fixed = "The model" if self.kl is None else "The prior"
        if self.given.keys() & set(terms.CLASS_SIZES):
            fixed = "The class"
        assumptions = [
            INDEPENDENT,
            f"{fixed} is fixed without seeing them.",
            "The number of examples is fixed first: adding more until the gate passes voids it.",
            *terms.reuse_assumptions(self.given),
        ]
        absent = dict.fromkeys(("first_samples", "allowed_errors", "power"))
        return Plan(
            command=self.given.command,
            method=method,
            samples=samples,
            delta=self.budget.delta,
            limit=self.limit,
            statement=f"{with_confidence(self.budget.delta)}, {statement}",
            assumptions=assumptions,
            inputs=self.given.echo(),
            **{**absent, "notices": (), "other_methods": {}, **fields},
        )


def samples_needed(given: Given) -> Plan:
    planner = Planner(given)
    target = given.exactly_one("gap", "max_risk", "min_accuracy")
    expected = given.at_most_one("gap", "errors", "risk", "true_risk")
    if expected != "true_risk":
        given.forbid("power", reason="it goes with --true-risk; add that")
    if planner.limit is None:
        return _for_gap(planner)
    if planner.limit == 0:
        raise given.refusal(target, "no number of examples proves a risk of 0; allow some")
    if expected in ("risk", "true_risk") and float(given[expected]) >= planner.limit:
        raise given.refusal(expected, "no number of examples helps; it must be below the limit")
    if expected == "true_risk":
        return _for_power(planner, planner.limit)
    return _for_limit(planner, planner.limit, target)


def _for_gap(planner: Planner) -> Plan:
    given, gap = planner.given, float(planner.given["gap"])
    method = planner.method(("hoeffding",) if planner.kl is None else ("mcallester",))
    samples = planning.fewest_samples(lambda n: round_up(planner.gap(n)) <= gap)
    if samples is None:
        raise given.refusal("gap", _TOO_MANY if gap else "no sample closes the gap; allow some")
    statement = f"{samples:,} examples bring the textbook gap to at most {show_exact(gap, True)}."
    return planner.plan(method, samples, statement)


def _for_limit(planner: Planner, limit: float, target: str) -> Plan:
    given = planner.given
    errors = None if "risk" in given else given.get("errors", 0)
    if errors is None:
        result = f"an empirical risk of {show_exact(float(given['risk']), True)}"
    else:
        result = f"at most {errors:,} error{'s' * (errors != 1)}" if errors else "no errors"
    least = max(1, errors or 0)
    valid = planner.losses(least).methods if planner.kl is None else ("seeger", "mcallester")
    method = planner.method(valid)

    def fewest(method: str) -> int | None:
        return planning.fewest_samples(lambda n: planner.bound(method, n) <= limit, least)

    samples = fewest(method)
    if samples is None:
        raise given.refusal(target, _TOO_MANY)
    others = {other: fewest(other) for other in valid if other != method and not given.brief}
    return planner.plan(
        method,
        samples,
        f"{samples:,} examples with {result} prove a true risk of at most "
        f"{show_exact(limit, True)}.",
        allowed_errors=planner.losses(samples).errors,
        other_methods={other: needed for other, needed in others.items() if needed},
    )


def _for_power(planner: Planner, limit: float) -> Plan:
    given = planner.given
    given.forbid("kl", "kl_bits", reason="--true-risk plans a count of errors; use --risk instead")
    true_risk, power = float(given["true_risk"]), planner.power
    if not 1e-9 <= power <= 1 - 1e-9:
        raise given.refusal("power", "give a chance between 0 and 1, such as 80%")
    test = planner.test()
    enough = test.surely_enough(true_risk, power)
    if enough is None:
        raise given.refusal("true_risk", _TOO_MANY)
    if limit - true_risk < _CLOSEST * min(limit, 1 - limit):
        reason = f"too near the limit for an exact search; {enough:,} examples are surely enough"
        raise given.refusal("true_risk", reason)
    first, samples = planning.samples_for_power(test, true_risk, power, enough)
    allowed, reached = test.allowed_errors(samples), test.power(samples, true_risk)
    notices = []
    if first < samples:
        notices.append(
            f"The chance of passing saw-tooths: {first:,} examples already reach it, but "
            f"{samples - 1:,} give only {show_down(test.power(samples - 1, true_risk), True)}."
        )
    return planner.plan(
        test.method,
        samples,
        f"{samples:,} or more examples prove an error of at most {show_exact(limit, True)} with a "
        f"chance of at least {show_exact(power, True)}, if the true error is "
        f"{show_exact(true_risk, True)}.",
        first_samples=first,
        allowed_errors=allowed,
        power=reached,
        notices=notices,
    )
