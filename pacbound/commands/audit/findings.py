"""Sets the fields of a stored result against fresh ones, and words what is found."""

import json
import math
import re
from collections.abc import Collection, Iterator
from enum import Enum, auto
from typing import NamedTuple

from pacbound.errors import quoted
from pacbound.readers.records import Stored
from pacbound.results.audit import Finding, Outcome
from pacbound.version import __version__

ADAPTIVE = "an adaptive certificate has no figures, and a recount would show them"

# These are the user's words or the tool's remarks, and no part of what is proved.
_UNPROVED = {"inputs", "notices", "notes", "name", "advisory", "pacbound_version"}
_WORDING = {"statement", "quantity", "assumptions", "advice", "samples_needed"}
_COUNTED = {"samples", "errors", "empirical_risk", "estimate", "worse", "better", "graded"}
_COUNTED |= {"rows_read", "rows_missing", "rows_filtered", "columns", "format", "test_risk"}
_COUNTED |= {"doubts"}
# How far two correct computations may differ, besides 1e-9 of the figure: searches stop short of
# the exact value, and a fitted posterior depends a little on the linear algebra library.
_ROOM = {"gaffke": 2e-8, "two-sample": 1e-6, "gibbs": 1e-6, "vote": 1e-6, "second-order": 1e-6}
_MOST_SHOWN = 2


class Obstacle(Enum):
    """Why a step could not be checked."""

    SOURCE_ABSENT = auto()
    ADAPTIVE = auto()
    #: Only the rows could show it, and they were not read.
    NEEDS_SOURCES = auto()
    #: Nothing that was stored could show it.
    NO_EVIDENCE = auto()


class Step(NamedTuple):
    """One thing that `verify` checks, and what became of it."""

    #: The check that it belongs to. Empty for the file as a whole.
    part: str
    what: str
    outcome: Outcome
    detail: str
    obstacle: Obstacle | None = None

    def as_finding(self) -> Finding:
        return Finding(part=self.part, what=self.what, outcome=self.outcome, detail=self.detail)


def is_before_0_3_0(stored: Stored) -> bool:
    """Return whether release 0.1.0, which stored no version, or 0.2.0 wrote the record."""
    return stored.get("pacbound_version") in (None, "0.2.0")


def compared(stored: Stored, fresh: Stored, skipped: Collection[str] = ()) -> dict[str, list[str]]:
    """The differences, under "sources", "recount", "bound" and "verdict".

    Another release may word things otherwise, and have fewer fields. Of its statement, only the
    figures count.
    """
    is_current = stored.get("pacbound_version") == __version__
    ignored = {*_UNPROVED, *skipped, *(() if is_current else _WORDING)}
    room = _ROOM.get(str(stored.get("method")), 0.0)
    found: dict[str, list[str]] = {"sources": [], "recount": [], "bound": [], "verdict": []}
    for path, old, new in _differences(stored, fresh, (), ignored, room, is_current):
        kind = "recount" if _COUNTED & set(path) else "bound"
        kind = {"sha256": "sources", "sources": "sources", "verdict": "verdict"}.get(path[-1], kind)
        text = difference(".".join(path), old, new)
        if path[-1] == "sha256":
            text = f"{stored['sources'][int(path[1])]['name']} has changed: its SHA-256 is another"
        found[kind].append(text)
    return found


def difference(name: str, old: object, new: object) -> str:
    old, new = (quoted(x, 120) if isinstance(x, str) else json.dumps(x)[:120] for x in (old, new))
    return f"{name} is stored as {old}, but comes to {new}"


def finding(part: str, what: str, problems: list[str], detail: str = "") -> Step:
    if not problems:
        return Step(part, what, "confirmed", detail)
    more = f"; and {len(problems) - _MOST_SHOWN:,} more" if problems[_MOST_SHOWN:] else ""
    detail = "; ".join(problems[:_MOST_SHOWN]) + more
    return Step(part, what, "differs", detail)


def unchecked(part: str, what: str, obstacle: Obstacle, why: str) -> Step:
    return Step(part, what, "unchecked", why, obstacle)


def sources_absent(part: str, names: str) -> Step:
    return unchecked(part, "sources", Obstacle.SOURCE_ABSENT, f"not at hand: {names}")


def is_close(old: float | None, new: float | None, room: float = 0.0) -> bool:
    if old is None or new is None:
        return old is new
    return math.isclose(old, new, rel_tol=1e-9, abs_tol=room)


def figures_in(text: str) -> set[str]:
    return set(re.findall(r"\d[\d,]*(?:\.\d+)?(?:e-?\d+)?(?<!,)", text))


def _differences(
    old: object, new: object, path: tuple[str, ...], ignored: set[str], room: float, strict: bool
) -> Iterator[tuple[tuple[str, ...], object, object]]:
    if isinstance(old, dict) and isinstance(new, dict):
        room = 0.0 if path[-1:] == ("delta_spent",) else room
        # The names of slices and groups are part of the claim. Those of files and checks are not.
        is_named = path[-2:-1] in (("slices",), ("groups",))
        for key in {**old, **new} if strict else old:
            if key not in ignored or (key == "name" and is_named):
                own = 0.0 if key in ("delta", "limit") else room
                if strict or (key, old[key]) != ("sha256", None):
                    step = old.get(key), new.get(key), (*path, key)
                    yield from _differences(*step, ignored, own, strict)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _differences(pair[0], pair[1], (*path, str(index)), ignored, room, strict)
    elif isinstance(new, float) and isinstance(old, int | float) and abs(old) < 1e308:
        if not is_close(old, new, room):
            yield path, old, new
    elif old != new:
        yield path, old, new
