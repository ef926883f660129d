"""Prepares the rows for `train`, so that nothing about the certified ones reaches the prior."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pacbound.errors import FileError, InputError, quoted
from pacbound.models.networks.arrays import Floats, Integers
from pacbound.models.networks.streams import Stream
from pacbound.options.flags import Given
from pacbound.readers.cells import Cells
from pacbound.readers.datasets import Dataset, Split, read_arrays, read_training_table
from pacbound.workflows.models.encoding import Classes, Scaling, fixed_scaling, learnt_scaling
from pacbound.workflows.terms import LIMITS

FEWEST_ROWS = 10


class TrainingData(NamedTuple):
    dataset: Dataset
    classes: Classes
    scaling: Scaling
    #: The rows that are trained on and certified.
    x: Floats
    y: Integers
    #: The rows that were set aside to make the scaling, and with --prior-fraction the prior.
    aside: tuple[Floats, Integers]
    image_shape: tuple[int, int] | None
    test_classes: Integers | None
    notices: Sequence[str]


def training_data(given: Given) -> TrainingData:
    dataset, seed = _dataset(given), given.get("seed", 0)
    x, labels = _first_rows(given, dataset)
    positive = [Cells().key(label) for label in given["positive"]] if "positive" in given else None
    name = dataset.name + (f", column {given['label']!r}" if "label" in given else "")
    classes = Classes.of(name, labels, positive)
    y = classes.numbered(labels)
    test_labels = dataset.test.labels if dataset.test else None
    test_classes = classes.numbered(test_labels) if test_labels else None
    if "random_labels" in given:
        rng = Stream.RANDOM_LABELS.generator(seed)
        y = rng.integers(len(classes.names), size=len(y))
        test_classes = (
            rng.integers(len(classes.names), size=len(test_labels)) if test_labels else None
        )

    scaling, notices = fixed_scaling(x), [*dataset.notices, *_order_notices(given, dataset, len(y))]
    count = math.floor(given.get("prior_fraction", 0) * len(y))
    if given.get("prior_fraction") and not 2 <= count <= len(y) - 2:
        raise given.refusal("prior_fraction", "it leaves too few rows on one side; try 0.5")
    if not count and not scaling:
        count = min(max(len(y) // 25, min(20, len(y) // 4)), 500)
        notices.append(
            f"{count:,} rows were set aside to scale the features, and are not certified."
        )
    # At random, as files are often sorted by class. A code pays for no seed, so it gets none.
    paid_seed = 0 if given.get("method") == "compression" else seed
    is_aside = Stream.SETTING_ASIDE.generator(paid_seed).permutation(len(y)) < count
    scaling = scaling or learnt_scaling(x[is_aside])
    aside = scaling.apply(x[is_aside]) if count else np.empty((0, x[0].size)), y[is_aside]
    sides = [side for side in x.shape[1:] if side > 1]
    shape = (sides[0], sides[1]) if len(sides) == 2 else None
    certified = scaling.apply(x[~is_aside]), y[~is_aside]
    return TrainingData(dataset, classes, scaling, *certified, aside, shape, test_classes, notices)


def _dataset(given: Given) -> Dataset:
    if "data" not in given:
        raise InputError("train needs data; run `pacbound train DATA --out DIR`")
    if dataset := read_arrays(given["data"]):
        given.forbid("label", "ignore", reason="it names a column of a table; drop it")
        if dataset.train and dataset.test and dataset.train.x[0].size != dataset.test.x[0].size:
            raise FileError(f"{dataset.name}: training and test rows differ in length; mend that")
        return dataset
    return read_training_table(given["data"], given.get("label"), given.get("ignore", ()))


def _first_rows(given: Given, dataset: Dataset) -> tuple[Floats, Sequence[str]]:
    x, labels = dataset.train or Split(np.empty(0), None)
    if labels is None:
        raise FileError(f"{dataset.name} has no training examples with labels; give x and y")
    size = given.get("train_size", len(labels))
    if size > len(labels):
        raise given.refusal("train_size", f"there are only {len(labels):,} rows; give fewer")
    if size < FEWEST_ROWS:
        raise FileError(f"{dataset.name}: {size} rows are too few; give at least {FEWEST_ROWS}")
    return x[:size], labels[:size]


def _order_notices(given: Given, dataset: Dataset, size: int) -> list[str]:
    """The first rows of a sorted file are no sample of it."""
    labels = dataset.train.labels if dataset.train else None
    if not labels or size == len(labels):
        return []
    kept, everywhere = Counter(labels[:size]), Counter(labels)
    for label, total in everywhere.items():
        expected = total * size / len(labels)
        # The variance of a shuffled count is at most this, so chance stays far within the margin.
        if abs(kept[label] - expected) > 6 * math.sqrt(expected * (1 - size / len(labels))) + 3:
            problem = (
                f"the first {size:,} rows hold {kept[label]:,} of the {total:,} with the label "
                f"{quoted(label)}, so they are no random sample; shuffle the file"
            )
            if given.keys() & set(LIMITS):
                raise given.refusal("train_size", problem)
            return [f"The bound may not hold: {problem}."]
    return []
