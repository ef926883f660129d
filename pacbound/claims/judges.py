"""Sets a bound that a judge helped with beside what each source of grades would say alone."""

from dataclasses import replace

from pacbound.bounds.budget import Budget
from pacbound.metrics.judge import Grades
from pacbound.metrics.mean import Mean
from pacbound.results.certificate import Certificate


def with_each_alone(record: Certificate, grades: Grades, budget: Budget) -> Certificate:
    record = replace(record, best_judge_weight=grades.best_weight)
    if record.slices:  # The bounds on all rows would not be those of the claim.
        return record
    trusted, judge = (Mean().bound(one, budget).upper for one in (grades.trusted, grades.judge))
    # Either estimate may be the luckier, so it is the distance to the bound that is compared.
    reach = (record.bound or 0) - (record.empirical_risk or 0)
    hurts = grades.judge_on_others is not None and trusted - grades.trusted.worst.risk < reach
    return replace(
        record,
        graded=grades.trusted.worst.samples,
        trusted_alone=record.units.convert_bound(trusted),
        judge_alone=record.units.convert_bound(judge),
        notices=[*record.notices, _no_help(grades)] if hurts else record.notices,
    )


def _no_help(grades: Grades) -> str:
    return (
        "The judge does not help here: with the trusted grades alone, the bound lies closer to the "
        f"estimate. In your next evaluation, give --judge-weight {round(grades.best_weight, 2):g} "
        "or leave the judge out; choosing after seeing both is not covered."
    )
