"""What every watcher of a file does."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

from pacbound.doubts import Doubt
from pacbound.readers.cells import Cells
from pacbound.readers.table import Table
from pacbound.rows.block import Block
from pacbound.rows.read_options import ReadOptions
from pacbound.rows.selection import Names

Opener = Callable[[], AbstractContextManager[Table]]


class FileScene(NamedTuple):
    """What a watcher knows before the file's first row."""

    table: Table
    options: ReadOptions
    cells: Cells
    #: The columns that the call makes no use of.
    unused: Sequence[int]
    reopen: Opener
    #: What all the files of one table share.
    names: Names


class FileWatcher(ABC):
    #: The columns that it needs in `Block.cells`.
    positions: Sequence[int] = ()

    def __init__(self, scene: FileScene) -> None:
        self.scene = scene

    @abstractmethod
    def is_needed(self) -> bool:
        """Whether it can find anything in this file."""

    @abstractmethod
    def see(self, block: Block) -> None:
        """See the next rows. It may refuse them."""

    def doubts(self) -> list[Doubt]:
        return []

    def notices(self) -> list[str]:
        return []
