"""The one verdict of a batch's rows."""

from collections import Counter

from pacbound.commands.base import Check
from pacbound.errors import InputError
from pacbound.results.record import Verdict, overall


class RowVerdicts:
    """Unless the rows share delta, one of many may pass or fail by chance."""

    def __init__(self, rows: int, share_delta: bool) -> None:
        self._rows = rows
        self._share_delta = share_delta
        self.counts: Counter[Verdict | None] = Counter()
        self._one_surely_fails = False
        self._all_surely_pass = True

    def add(self, call: Check, verdict: Verdict | None) -> None:
        self.counts[verdict] += 1
        if verdict == "fail" and not self._one_surely_fails:
            self._one_surely_fails = self._as_one_of_many(call, verdict) == "fail"
        if verdict == "pass" and self._is_pass_open() and not call.has_fixed_claim():
            self._all_surely_pass = self._as_one_of_many(call, verdict) == "pass"

    def conclusion(self) -> tuple[Verdict | None, list[str]]:
        """Return the overall verdict, with a notice if it is not what the rows' own would make."""
        verdict = overall(set(self.counts))
        rows = f"{self._rows:,}"
        if verdict == "fail" and not self._one_surely_fails:
            reason = f"Among {rows} rows, some may fail by chance. None fails at delta/{rows}"
        elif verdict == "pass" and not self._all_surely_pass:
            reason = (
                f"The data choose what these rows claim, so a pass of all {rows} needs each to "
                f"pass at delta/{rows}. Not all do"
            )
        else:
            return verdict, []
        return "inconclusive", [f"{reason}, so the overall verdict is inconclusive."]

    def _is_pass_open(self) -> bool:
        return self._all_surely_pass and overall(set(self.counts)) == "pass"

    def _as_one_of_many(self, call: Check, own_verdict: Verdict) -> Verdict | None:
        if self._share_delta or self._rows == 1:
            return own_verdict
        try:
            return call.one_of_many(self._rows).run_briefly().verdict
        except InputError:  # Such as an --mc-delta that is more than the row's share.
            return "inconclusive"
