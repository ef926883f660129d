"""Pairs the means of clusters, where several models' repeats differ in order or in number."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from pacbound.doubts import Doubt, Unknown
from pacbound.errors import FileError, quoted
from pacbound.examples import Example, Slice, averaged
from pacbound.rows.block import Block
from pacbound.rows.held import HeldRows
from pacbound.rows.watch import Watch
from pacbound.rows.watchers.watcher import Scene

NOTICE = "The rows could not be paired one by one, so the means of the clusters were."
_SAME = "run both models on the same examples"


class ModelRows(NamedTuple):
    name: str
    blocks: Sequence[Block]


class _Place(NamedTuple):
    """Rows with one of these are repeats of one example."""

    cluster: str
    slice: Slice
    #: A rate is about the rows of one class, so those are averaged by themselves.
    label: str | None


def aligned_means(models: Sequence[ModelRows], grading: str) -> list[Block]:
    """Return a block for each model, all of the same examples, or refuse clusters that differ."""
    grouped = [_grouped(model.blocks, keeps_classes=grading == "binary") for model in models]
    for other, repeats in zip(models[1:], grouped[1:], strict=True):
        _check_same(f"{models[0].name} and {other.name}", grouped[0], repeats, grading)
    blocks = []
    for model, repeats in zip(models, grouped, strict=True):
        if grading == "attempts":  # These are not averaged, and their order does not matter.
            examples = [example for place in grouped[0] for example in repeats[place]]
        else:
            examples = [averaged(repeats[place]) for place in grouped[0]]
        blocks.append(Block.of_examples(model.name, examples))
    return blocks


def doubts_about_rows(model: ModelRows, scene: Scene) -> list[Doubt]:
    """Return what the watchers see in the rows themselves. Their means can answer none of it."""
    watch = Watch(scene._replace(name=model.name, held=HeldRows(), paired_by=None), True)
    for block in model.blocks:
        watch.see(block)
    return [doubt._replace(effect=Unknown()) for doubt in watch.doubts() if doubt.kind != "scale"]


def _grouped(blocks: Sequence[Block], keeps_classes: bool) -> dict[_Place, list[Example]]:
    repeats: dict[_Place, list[Example]] = defaultdict(list)
    for block in blocks:
        for example in filter(None, block.examples()):
            label = example.label if keeps_classes else None
            repeats[_Place(str(example.cluster), example.slice, label)].append(example)
    return repeats


def _check_same(
    both: str, ours: dict[_Place, list[Example]], theirs: dict[_Place, list[Example]], grading: str
) -> None:
    if alone := ours.keys() ^ theirs.keys():
        cluster = min(place.cluster for place in alone)
        is_in_both = all(any(place.cluster == cluster for place in side) for side in (ours, theirs))
        what = "the slices or labels of" if is_in_both else "whether they have"
        raise FileError(f"{both} differ in {what} the cluster {quoted(cluster)}; {_SAME}")
    for place, repeats in ours.items():
        labels = [{one.label for one in side} - {None} for side in (repeats, theirs[place])]
        if all(labels) and labels[0] != labels[1]:
            raise FileError(
                f"{both} differ in the labels of the cluster {quoted(place.cluster)}; {_SAME}"
            )
        if grading == "attempts" and len(repeats) != len(theirs[place]):
            raise FileError(
                f"{both} differ in the number of attempts at {quoted(place.cluster)}; give both "
                "models the same number, with NA for an attempt that crashed"
            )
