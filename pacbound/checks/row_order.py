"""Reads the rest of a file after an early pass, to see whether the first rows stood for it."""

from copy import deepcopy

from pacbound.claims.claim import Claim
from pacbound.doubts import Doubt, Unknown
from pacbound.errors import FileError
from pacbound.messages import Message, Setting
from pacbound.metrics.mean import Mean, Sample
from pacbound.metrics.summary import Summary
from pacbound.results.account import Account
from pacbound.rows.block import Block
from pacbound.rows.stepwise import StepwiseReading

_FIX = Message(
    "shuffle the rows, or bound them all with ",
    Setting("sequential", True),
    " in place of ",
    Setting("stop_early", True),
)


def with_order_checked(
    account: Account, claim: Claim, metric: Mean, so_far: Summary[Sample], reading: StepwiseReading
) -> Account:
    """Return the account with a doubt if the whole file fails, and a notice of unreadable rows."""
    whole = deepcopy(so_far)
    unreadable = 0
    notices = []
    known = {doubt.notice() for doubt in reading.first.doubts()}
    try:
        for block in reading.rest():
            unreadable += _unreadable_rows(block)
            for batch in block.batches():
                whole.add(batch)
    except FileError as error:
        notices.append(f"The order of the rows was checked only up to a fault. {error}.")
    unreadable += reading.lines_passed_over()
    if unreadable:
        notices.append(
            f"{reading.name}: {unreadable:,} row(s) after the stop cannot be read, and were left "
            "out of the check of the rows' order."
        )
    later = [doubt for doubt in reading.first.doubts() if doubt.notice() not in known]
    notices += [f"After the stop: {doubt.cause}." for doubt in later]
    account = account._replace(notices=[*account.notices, *notices])
    whole.take_stock()
    if claim.verdict(metric.bound(whole.whole, claim.budget)) != "fail":
        return account
    cause = (
        f"{reading.name}: the first rows meet the limit, but the whole file is proved to miss it, "
        "so the rows may not be in random order"
    )
    return account._replace(doubts=[*account.doubts, Doubt("row-order", cause, _FIX, Unknown())])


def _unreadable_rows(block: Block) -> int:
    codes = {code for code in set(block.codes) if block.kinds[code].problem}
    return sum(map(codes.__contains__, block.codes)) if codes else 0
