"""Puts every block of rows before every watcher. A new watcher is added to a list here."""

from pacbound.doubts import Doubt
from pacbound.rows.block import Block
from pacbound.rows.file_watchers.counts import CountedRows
from pacbound.rows.file_watchers.jmeter import SubSamples
from pacbound.rows.file_watchers.summaries import SummaryRows
from pacbound.rows.file_watchers.two_scores import TwoScores
from pacbound.rows.file_watchers.watcher import FileWatcher
from pacbound.rows.file_watchers.weights import WeightedRows
from pacbound.rows.watchers.attempts import AttemptCounter, RetryWatcher
from pacbound.rows.watchers.ids import IdWatcher
from pacbound.rows.watchers.judge import UnjudgedRows
from pacbound.rows.watchers.scale import ScaleWatcher
from pacbound.rows.watchers.translations import Translations
from pacbound.rows.watchers.watcher import Scene, Watcher

WATCHERS: tuple[type[Watcher], ...] = (
    AttemptCounter,
    RetryWatcher,
    UnjudgedRows,
    IdWatcher,
    ScaleWatcher,
    Translations,
)

FILE_WATCHERS: tuple[type[FileWatcher], ...] = (
    CountedRows,
    WeightedRows,
    SubSamples,
    SummaryRows,
    TwoScores,
)


class Watch:
    def __init__(self, scene: Scene, has_several_files: bool = False) -> None:
        self._held = scene.held
        # A later file may have the ids that this one lacks.
        self._holds_all = has_several_files
        self._watchers = [watcher(scene) for watcher in WATCHERS if watcher.is_needed(scene)]

    def see(self, block: Block) -> None:
        has_ids = any(model.ids for model in block.each_model())
        if has_ids or self._holds_all or any(watcher.needs_rows() for watcher in self._watchers):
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
