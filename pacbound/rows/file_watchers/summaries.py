"""Refuses a report of averages, in which no row is an example."""

from pacbound.errors import FileError, quoted
from pacbound.messages import Message, Setting
from pacbound.readers.columns import ROW_NAMES, folded, positions_named
from pacbound.rows.block import Block
from pacbound.rows.file_watchers.watcher import FileScene, FileWatcher

_AVERAGES = {"macro avg", "weighted avg"}


class SummaryRows(FileWatcher):
    """scikit-learn's classification_report names its last rows so."""

    def __init__(self, scene: FileScene) -> None:
        super().__init__(scene)
        table = scene.table
        names = {*positions_named(table, ROW_NAMES - {"id"}), *table.index_positions}
        is_like_a_report = bool(positions_named(table, ["support", "f1score", "precision"]))
        self.positions = sorted({0, *names} if is_like_a_report else names)

    def is_needed(self) -> bool:
        return bool(self.positions) and not self.scene.table.log

    def see(self, block: Block) -> None:
        for position in self.positions:
            cells = block.cells[position]
            if " avg" not in "\n".join(cells).lower():
                continue
            for row, cell in enumerate(cells):
                if folded(cell) in _AVERAGES:
                    raise FileError(
                        f"{self.scene.table.name}, {block.unit} {block.numbers[row]} is named "
                        f"{quoted(cell.strip())}, so the file is a summary and its rows are no "
                        "examples; ",
                        Message(
                            "give a row for each example, or the confusion matrix with ",
                            Setting("matrix"),
                        ),
                    )
