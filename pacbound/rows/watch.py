"""Puts every block of rows before every watcher. A new watcher is added to the list here."""

from pacbound.doubts import Doubt
from pacbound.rows.block import Block
from pacbound.rows.watchers.attempts import AttemptCounter, RetryWatcher
from pacbound.rows.watchers.ids import IdWatcher
from pacbound.rows.watchers.judge import UnjudgedRows
from pacbound.rows.watchers.translations import Translations
from pacbound.rows.watchers.watcher import Scene, Watcher

WATCHERS: tuple[type[Watcher], ...] = (
    AttemptCounter,
    RetryWatcher,
    UnjudgedRows,
    IdWatcher,
    Translations,
)


class Watch:
    def __init__(self, scene: Scene, has_several_files: bool = False) -> None:
        self._held = scene.held
        # A later file may have the ids that this one lacks.
        self._holds_all = has_several_files
        self._watchers = [watcher(scene) for watcher in WATCHERS if watcher.is_needed(scene)]

    def see(self, block: Block) -> None:
        if self._holds_all or any(model.ids for model in block.each_model()):
            self._held.add(block)
        else:
            self._held.skip(block)
        for watcher in self._watchers:
            watcher.see(block)

    def doubts(self) -> list[Doubt]:
        return [doubt for watcher in self._watchers for doubt in watcher.doubts()]

    def notices(self) -> list[str]:
        return [text for watcher in self._watchers for text in watcher.notices()]

    def assumptions(self) -> list[str]:
        return [text for watcher in self._watchers for text in watcher.assumptions()]
