"""The one outcome of all the steps that `verify` took."""

from collections.abc import Sequence

from pacbound.commands.audit.findings import Obstacle, Step
from pacbound.results.audit import Outcome


def conclude(steps: Sequence[Step], name: str, reads_sources: bool) -> tuple[Outcome, str]:
    """Return the outcome for the stored result of this name, and the statement that says why."""
    differing = [step for step in steps if step.outcome == "differs"]
    if differing:
        first = differing[0]
        where = f"{first.part}, {first.what}" if first.part else first.what
        return "differs", f"{name} differs, in {where}: {first.detail}."
    if adaptive := _stopped_by(Obstacle.ADAPTIVE, steps):
        return "unchecked", f"{name} is not confirmed: {adaptive[0].detail}."
    absent = _stopped_by(Obstacle.SOURCE_ABSENT, steps)
    if not absent:
        caveats = [
            f" But its {step.what} cannot be checked: {step.detail}."
            for step in steps
            if step.outcome == "unchecked"
        ]
        return "confirmed", f"Confirmed: {name} is what its inputs give.{''.join(caveats)}"
    if reads_sources:
        return "unchecked", (
            f"{name} is not confirmed, as a source is {absent[0].detail}. Say where it is with "
            "--data, or settle for the arithmetic with --no-sources."
        )
    if _stopped_by(Obstacle.NEEDS_SOURCES, steps):
        return "confirmed", (
            f"The figures of {name} agree with each other. Its sources were not read, and "
            "without them not every bound can be worked out again."
        )
    return "confirmed", f"The arithmetic of {name} is confirmed. Its sources were not read."


def not_read(steps: Sequence[Step]) -> list[Step]:
    """Return the steps for a user who asked for no sources, so that none is said to be absent."""
    return [
        step._replace(detail="not read") if step.obstacle is Obstacle.SOURCE_ABSENT else step
        for step in steps
    ]


def _stopped_by(obstacle: Obstacle, steps: Sequence[Step]) -> list[Step]:
    return [step for step in steps if step.obstacle is obstacle]
