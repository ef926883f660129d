import math
from dataclasses import replace
from typing import Literal

from pacbound.bounds import pac_bayes
from pacbound.bounds.log_loss import log_loss_bound, moment_term
from pacbound.claims.certify import certify
from pacbound.claims.claim import Subject
from pacbound.commands.base import Budget, Certificate, Claim, Question, function
from pacbound.commands.base.explanations import ExplainedCheck
from pacbound.messages import Message
from pacbound.metrics.advice import Advice, by_examples
from pacbound.metrics.metric import Interval, Observed
from pacbound.numerics.rounding import EXACT, show_down
from pacbound.options.groups import MAX_LOSS, ONLY_METHOD, SAMPLES, Complexity, Picture
from pacbound.options.option import Choice, Count, Flag, IfDropped, Pair, Real, flag, one_of
from pacbound.options.parsers import interval, pair, positive, real
from pacbound.results.chart import Chart
from pacbound.results.units import Units


class LogLoss(Complexity, ExplainedCheck, Picture):
    """Bound a log loss, as in Bayesian inference.

    Give one of --range, --sub-gaussian, --sub-gamma and --psi. It says how heavy the loss's tail
    is, which pacbound cannot check.

    >>> log_loss(risk=0.4, kl=30, samples=10000, range=(0, 5), tempering=0.03).statement
    'With 95% confidence the true log loss of the Gibbs predictor is at most 0.6038 nats.'
    """

    is_pac_bayes = True
    question = Question.TRAINING_SET
    usage = ("pacbound log-loss --risk 0.4 --kl 30 -n 10000 --range 0 5 --tempering 0.03",)
    samples: Count = SAMPLES
    risk: Real = flag(
        real(), "NATS", "Mean loss of the Gibbs predictor.", if_dropped=IfDropped.HARMLESS
    )
    max_loss: Real = MAX_LOSS
    tempering: Real = flag(
        positive,
        "C",
        "Fixed before the data. Default 1, as in Bayes' rule.",
        if_dropped=IfDropped.HARMLESS,
    )
    range: Pair = flag(interval, "A B", "The loss lies in [A, B].", if_dropped=IfDropped.HARMLESS)
    sub_gaussian: Real = flag(
        real(0),
        "S2",
        "The loss is sub-Gaussian with variance factor S2.",
        if_dropped=IfDropped.HARMLESS,
    )
    sub_gamma: Pair = flag(
        pair(real(0)), "S2 SCALE", "The loss is sub-gamma.", if_dropped=IfDropped.HARMLESS
    )
    psi: Real = flag(
        real(0), "PSI", "Your own bound on the moment term.", if_dropped=IfDropped.HARMLESS
    )
    method: Choice[Literal["alquier"]] = one_of(ONLY_METHOD, if_dropped=IfDropped.HARMLESS)

    def claim(self, budget: Budget) -> Claim:
        tail = _TAILS[self.exactly_one(*_TAILS)]
        if self.range and not self.range[0] <= self.required(LogLoss.risk) <= self.range[1]:
            raise self.refusal(LogLoss.risk, "outside ", self.typed(LogLoss.range), "; check both")
        ceiling = float(self.range[1]) if self.range else math.inf
        limit = None if self.max_loss is None else float(self.max_loss)
        if limit is not None and limit >= ceiling:
            raise self.refusal(
                MAX_LOSS, "anything in ", LogLoss.range, " would pass; give a lower limit"
            )
        return self.new_claim(
            budget,
            limit,
            Subject("log loss", of="the Gibbs predictor"),
            "true log loss of the Gibbs predictor, in nats, which is at least the cross-entropy of "
            "the posterior predictive; not the loss of the mean network",
            ["The prior and the tempering were fixed beforehand.", tail],
            Units("nats"),
            ceiling,
        )

    def prove(self, claim: Claim) -> Certificate:
        samples, risk = self.required(SAMPLES), float(self.required(LogLoss.risk))
        kl = self.kl_nats()
        log_delta = claim.budget.log_upper
        tempering = float(self.tempering or 1)

        def bound_at(n: int) -> float:
            return log_loss_bound(risk, kl, n, log_delta, tempering, self._psi(n))

        bounds, advice = Interval("alquier", bound_at(samples)), None
        if (limit := claim.missed_limit(bounds)) is not None:
            most = limit - (bounds.upper - risk)
            result = f"an empirical loss of at most {show_down(most)}"
            if self.range and most < self.range[0]:
                result = "no result"
            advice = Advice(f"With {samples:,} examples, {result} would pass.")
            if self.psi is None:  # A psi that the user worked out holds for this n only.
                more = by_examples(risk, samples, bound_at, limit, "a smaller --tempering")
                advice = more._replace(text=f"{advice.text} {more.text}")
        others = None if claim.brief else self._bounded_forms(kl, samples, log_delta)
        record = certify(claim, bounds, Observed(risk, samples), others, advice)
        return replace(record, kl=kl, psi=self._psi(samples))

    def chart(self, record: Certificate) -> Chart | None:
        return super().chart(record) if self.psi is None else None

    def _bounded_forms(self, kl: float, samples: int, log_delta: float) -> dict[str, float] | None:
        """A loss in a known range can be scaled to [0, 1], where the usual bounds apply."""
        if not self.range:
            return None
        low, high = self.range
        above_low = EXACT.subtract(self.required(LogLoss.risk), low)
        risk = float(EXACT.divide(above_low, EXACT.subtract(high, low)))
        cost, units = pac_bayes.cost(kl, samples, log_delta), Units("loss", float(low), float(high))
        return {
            name: units.convert_bound(pac_bayes.SAME_EVENT[name](risk, cost, samples))
            for name in ("seeger", "mcallester")
        }

    def _psi(self, samples: int) -> float:
        tempering = self.tempering or 1
        if self.psi is not None:
            return float(self.psi)
        variance, headroom = float(self.sub_gaussian or 0), 1.0
        if self.range:
            variance = float(EXACT.subtract(self.range[1], self.range[0])) ** 2 / 4
        if self.sub_gamma:
            variance = float(self.sub_gamma[0])
            headroom = float(EXACT.subtract(1, EXACT.multiply(tempering, self.sub_gamma[1])))
        if headroom < 1e-30:
            reason = Message("the scale times ", LogLoss.tempering, " must be below 1; lower that")
            raise self.refusal(LogLoss.sub_gamma, reason)
        return moment_term(samples, float(tempering), variance, headroom)


_TAILS: dict[Flag, str] = {
    LogLoss.range: "The loss lies in the given range for every hypothesis and example.",
    LogLoss.sub_gaussian: "The loss is sub-Gaussian with the given variance for every hypothesis.",
    LogLoss.sub_gamma: "The loss is sub-gamma with the given variance and scale for every "
    "hypothesis.",
    LogLoss.psi: "The given psi bounds the log moment term at this n and tempering.",
}

log_loss = function(LogLoss)
