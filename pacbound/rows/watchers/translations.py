"""Watches for groups of a log that ask the same questions in other words."""

from collections import defaultdict

from pacbound.doubts import Doubt, Unknown
from pacbound.errors import quoted
from pacbound.examples import Slice
from pacbound.rows.block import Block
from pacbound.rows.watchers.repeats import SHARED_IDS_FIX
from pacbound.rows.watchers.watcher import Scene, Watcher


class Translations(Watcher):
    """Subtasks number their documents alike, but only translations have the same targets too."""

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        #: For each slice and group, the id and the target of each document.
        self._documents: dict[tuple[Slice, str], set[tuple[str, str]]] = defaultdict(set)

    @classmethod
    def is_needed(cls, scene: Scene) -> bool:
        return scene.is_log and "group" in scene.options.columns

    def see(self, block: Block) -> None:
        for code, name in zip(block.codes, block.ids[0].ids, strict=True):
            example = block.kinds[code].example
            if example and example.label and example.group:
                self._documents[example.slice, example.group].add((name, example.label))

    def doubts(self) -> list[Doubt]:
        first_groups: dict[tuple[Slice, frozenset[tuple[str, str]]], str] = {}
        for (slice_, group), documents in self._documents.items():
            first = first_groups.setdefault((slice_, frozenset(documents)), group)
            if first != group and len({target for _, target in documents}) > 1:
                cause = (
                    f"{self.scene.name}: the groups {quoted(first)} and {quoted(group)} have the "
                    "same ids with the same targets, so they may be translations, which are not "
                    "independent"
                )
                return [Doubt("shared-ids", cause, SHARED_IDS_FIX, Unknown())]
        return []
