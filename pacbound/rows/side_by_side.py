"""Joins two models' rows, for a metric whose difference is no mean of the rows' differences."""

from array import array
from collections.abc import Sequence

from pacbound.rows import coding
from pacbound.rows.block import Block, Kind
from pacbound.rows.coding import Codes


class PairsOfKinds:
    """Works out each pair of two models' kinds once. Subclasses say what a pair comes to."""

    def __init__(self) -> None:
        self._forget((), ())

    def combined(self, new: Block, baseline: Block) -> Block:
        """Return one block for two blocks of the same examples."""
        is_full = len(self._codes.kinds) > coding.KINDS_REMEMBERED
        if is_full or new.kinds is not self._ours or baseline.kinds is not self._theirs:
            self._forget(new.kinds, baseline.kinds)
        pairs = zip(new.codes, baseline.codes, strict=True)
        codes = array("i", list(map(self._codes.__getitem__, pairs)))
        block = Block(new.file, self._codes.kinds, codes, clusters=new.clusters)
        if new.values is not None or baseline.values is not None:
            block = self._with_values(block, new, baseline)
        return block._replace(models=[new, baseline])

    def _forget(self, ours: Sequence[Kind], theirs: Sequence[Kind]) -> None:
        self._ours = ours
        self._theirs = theirs
        self._codes: Codes[tuple[int, int]] = Codes(self._kind_of_codes)

    def _kind_of_codes(self, codes: tuple[int, int]) -> Kind:
        return self._kind_of(self._ours[codes[0]], self._theirs[codes[1]])

    def _kind_of(self, ours: Kind, theirs: Kind) -> Kind:
        raise NotImplementedError

    def _with_values(self, block: Block, new: Block, baseline: Block) -> Block:
        """Return the block with what its rows get from the values that either model has."""
        raise NotImplementedError


class Joiner(PairsOfKinds):
    """Its examples are the new model's, each with the baseline's as its rival."""

    def _kind_of(self, ours: Kind, theirs: Kind) -> Kind:
        our, their = ours.example, theirs.example
        if our is None or their is None:
            return Kind(None, "filtered")
        joined = our._replace(
            rival=their,
            dropped=our.dropped or their.dropped,
            doubted=our.doubted or their.doubted,
            is_near_miss=their.is_near_miss,
        )
        if not (ours.takes_value or theirs.takes_value):
            return Kind(joined)
        return Kind(joined.with_both_values(None, None), takes_value=True)

    def _with_values(self, block: Block, new: Block, baseline: Block) -> Block:
        return block._replace(values=new.all_values(), rival_values=baseline.all_values())
