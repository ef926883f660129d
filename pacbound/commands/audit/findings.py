"""Sets the fields of a stored result against fresh ones, and words what is found."""

import json
import math
import re
from collections.abc import Collection, Iterator

from pacbound.errors import quoted
from pacbound.readers.records import Stored
from pacbound.results.audit import Finding
from pacbound.version import __version__

#: In `detail`, what shows that a finding is unchecked for want of a file.
NOT_AT_HAND = "not at hand: "

# These are the user's words or the tool's remarks, and no part of what is proved.
_UNPROVED = {"inputs", "notices", "notes", "name", "advisory", "pacbound_version"}
_WORDING = {"statement", "quantity", "assumptions", "advice", "samples_needed"}
_COUNTED = {"samples", "errors", "empirical_risk", "estimate", "worse", "better", "graded"}
_COUNTED |= {"rows_read", "rows_missing", "rows_filtered", "columns", "format", "test_risk"}
# How far two correct computations may differ, besides 1e-9 of the figure: searches stop short of
# the exact value, and a fitted posterior depends a little on the linear algebra library.
_ROOM = {"gaffke": 2e-8, "two-sample": 1e-6, "gibbs": 1e-6, "vote": 1e-6, "second-order": 1e-6}
_MOST_SHOWN = 2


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


def finding(part: str, what: str, problems: list[str], detail: str = "") -> Finding:
    if not problems:
        return Finding(part=part, what=what, outcome="confirmed", detail=detail)
    more = f"; and {len(problems) - _MOST_SHOWN:,} more" if problems[_MOST_SHOWN:] else ""
    detail = "; ".join(problems[:_MOST_SHOWN]) + more
    return Finding(part=part, what=what, outcome="differs", detail=detail)


def unchecked(part: str, what: str, why: str) -> Finding:
    return Finding(part=part, what=what, outcome="unchecked", detail=why)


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
