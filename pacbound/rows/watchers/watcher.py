"""What every watcher does."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from pacbound.doubts import Doubt
from pacbound.examples import ResultKind
from pacbound.rows.block import Block
from pacbound.rows.held import HeldRows
from pacbound.rows.read_options import ReadOptions


class Scene(NamedTuple):
    """What a watcher knows before the first row."""

    #: What messages call the rows.
    name: str
    options: ReadOptions
    #: The rows that have gone by, as far as a doubt may go back to them.
    held: HeldRows
    result_kind: ResultKind | None = None
    #: Whether the command can take the rows that share an id as one cluster.
    has_clusters: bool = True
    #: Whether the rows are those of an evaluation log.
    is_log: bool = False
    #: The column that names the clusters, if it is one of ids such as task_id.
    cluster_ids: str | None = None
    #: The column that paired the models' rows, in which a repeated or empty id is refused.
    paired_by: str | None = None


class Watcher(ABC):
    def __init__(self, scene: Scene) -> None:
        self.scene = scene

    @classmethod
    @abstractmethod
    def is_needed(cls, scene: Scene) -> bool:
        """Whether its doubts can arise at all."""

    @abstractmethod
    def see(self, block: Block) -> None: ...

    @abstractmethod
    def doubts(self) -> list[Doubt]:
        """Return the doubts about the rows so far. More rows may follow."""

    def needs_rows(self) -> bool:
        """Whether its doubt would go back to all the rows. Once it does not, it never does."""
        return False

    def notices(self) -> list[str]:
        return []

    def assumptions(self) -> list[str]:
        """Return what a claim must assume beyond what it could check."""
        return []


def side_of(block: Block, scene: Scene) -> str | None:
    """Return which of two unpaired models a block is of. They come one after the other."""
    if scene.options.group is None:
        return None
    return next((kind.example.group for kind in block.kinds if kind.example), None)
