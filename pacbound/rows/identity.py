"""Gives each example of an evaluation log its identity, and averages its repeats."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pacbound.errors import FileError, quoted
from pacbound.examples import Example, Slice, averaged
from pacbound.readers.columns import listing
from pacbound.readers.table import Log
from pacbound.rows.part import Part


class Identity(NamedTuple):
    slice: Slice
    #: A digest of the question, which tells apart subtasks whose numbering starts again.
    question: str
    #: The name without the suite, which another report of the same tests may call otherwise.
    portable_name: str
    name: str


class LogReader:
    """Reads the logs that make up one table."""

    def __init__(self) -> None:
        #: The examples before filters and slices, summed over the logs.
        self.size = 0
        self._logs = 0
        self._variants: dict[tuple[str, Slice], set[str]] = defaultdict(set)

    def read(self, part: Part, log: Log) -> dict[Identity, Example]:
        """The examples of a log, each once for every slice that it has rows in."""
        table, self._logs = part.table, self._logs + 1
        naming, columns = log_columns(part, log)
        positions = list(map(table.columns.index, columns))
        attempts: Counter[Identity] = Counter()
        must_differ = bool(log.repeat_column) or not log.repeats
        seen, examples = set(), set()
        groups: dict[Identity, list[tuple[Example, int]]] = defaultdict(list)
        for block, more in part.blocks(positions):
            for index, (graded, *cells) in enumerate(zip(part.graded(block), *more, strict=True)):
                row: Mapping[str | None, str] = dict(
                    zip(columns, map(str.strip, cells), strict=True)
                )
                name = row[naming[0]] if len(naming) == 1 else str(tuple(map(row.get, naming)))
                question = row.get(log.question, "")
                examples.add((question, name))
                if not (example := graded.example):
                    continue
                key = question, name, *map(row.get, (*log.variants, log.repeat_column))
                if not name or (must_differ and key in seen):
                    problem = f"{quoted(name)} is repeated" if name else "is empty"
                    raise FileError(
                        f"{table.name}, {block.place(index)}: the {' and '.join(naming)} "
                        f"{problem}; give the log of one run, with one row for each example"
                    )
                seen.add(key)
                for column in log.variants:
                    self._variants[column, example.slice].add(row[column])
                # An example with rows in several slices counts once in the figures of all rows.
                cluster = example.cluster or f"{self._logs} {question} {name}"
                if part.reading.grading == "attempts" and question:
                    cluster += f" {question}"  # Subtasks may give one number to several questions.
                example = example._replace(
                    cluster=cluster, label=example.label or row.get("target")
                )
                portable = " ".join(row[column] for column in naming if column != "suite")
                identity = Identity(example.slice, question, portable, name)
                if part.reading.grading == "attempts":  # Each repeat stays an attempt of its own.
                    attempts[identity] += 1
                    identity = identity._replace(name=f"{name}, attempt {attempts[identity]}")
                groups[identity].append((example, 1))
        self.size += len(examples)
        self._check_variants(table.name)
        for identity, repeats in groups.items():
            _check_repeats(part, log, identity.name, [example for example, _ in repeats])
        return {identity: averaged(repeats) for identity, repeats in groups.items()}

    def _check_variants(self, name: str) -> None:
        """Different systems or gradings must never be pooled in one slice."""
        mixed = {column: found for (column, _), found in self._variants.items() if len(found) > 1}
        if mixed:
            held = " and of ".join(f"{c} ({listing(sorted(found))})" for c, found in mixed.items())
            choices = " ".join(f"--where {column}=VALUE" for column in mixed)
            slices = " ".join(f"--by {column}" for column in mixed)
            raise FileError(
                f"{name} holds several values of {held}; choose one with {choices}, or bound each "
                f"by adding {slices}"
            )


def log_columns(part: Part, log: Log) -> tuple[list[str], list[str]]:
    """The columns that name an example, and those with all others that its identity rests on."""
    known = part.table.columns
    naming = [known[part.roles["id"]]] if "id" in part.roles else list(log.example)
    others = [*log.variants, log.repeat_column, log.question, "target"]
    return naming, naming + [name for name in others if name and name in known]


def _check_repeats(part: Part, log: Log, name: str, repeats: Sequence[Example]) -> None:
    """Refuse repeats whose average would mean nothing to the metric."""
    start, reading = f"{part.table.name}: the repeats of {quoted(name)} differ", part.reading
    if len({(example.cluster, example.group) for example in repeats}) > 1:
        raise FileError(f"{start} in cluster or group; use --by")
    labels = {example.label for example in repeats} if reading.grading != "results" else set()
    if len(labels) > 1 or (not reading.can_average and len(set(repeats)) > 1):
        column = log.repeat_column
        fix = (
            f"keep one with --where {column}=1, or add --by {column}" if column else "give one run"
        )
        raise FileError(f"{start}, and this metric cannot average them; {fix}")
