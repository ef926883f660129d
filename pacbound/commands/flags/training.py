"""The options of `train`, and the rows, filters and networks that they come to."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Literal

from pacbound.errors import InputError
from pacbound.options import option
from pacbound.options.call import Options
from pacbound.options.groups import CLASS_COLUMN, IGNORE, SEED, Seed
from pacbound.options.option import (
    Choice,
    Count,
    Data,
    IfDropped,
    Option,
    Real,
    Switch,
    flag,
    switch,
)
from pacbound.options.parsers import path, path_or_data, rate, several, text, whole

if TYPE_CHECKING:
    from pacbound.models.networks.arrays import Tensors
    from pacbound.models.networks.edges import EdgeFilters
    from pacbound.models.networks.prior import Settings
    from pacbound.models.networks.training_data import TrainingData

Widths = Option[int | str | Sequence[int] | None, tuple[int, ...] | None]
Labels = Option[int | str | Sequence[int | str] | None, tuple[str, ...] | None]


def _widths(value: object) -> tuple[int, ...]:
    widths = several(whole(0, 10**5), ",")(value)
    if 0 in widths and len(widths) > 1:
        raise InputError("0 stands alone, and means no hidden layer; give widths of 1 or more")
    return widths


class OwnNetwork(Options):
    heading = "Your own network"
    prior_weights: Data = flag(
        path_or_data,
        "FILE",
        "Centre the prior on this ReLU network: .npz or .safetensors.",
        if_dropped=IfDropped.HARMLESS,
    )
    prior_rows: Count = flag(
        whole(0),
        "T",
        "That network has seen only the first T rows, which are not certified.",
        if_dropped=IfDropped.HARMLESS,
    )
    start: Data = flag(
        path_or_data,
        "FILE",
        "Start the posterior at this network. It may have seen every row.",
        if_dropped=IfDropped.HARMLESS,
    )


class Training(OwnNetwork):
    heading = "Training"
    out: option.File = flag(
        path, "DIR", "Where to save the model. Required.", if_dropped=IfDropped.HARMLESS
    )
    label: option.Name = CLASS_COLUMN
    method: Choice[Literal["gaussian", "compression"]] = option.one_of(
        "Default gaussian.", if_dropped=IfDropped.HARMLESS
    )
    hidden: Widths = flag(
        _widths,
        "WIDTH,...",
        "Widths of hidden layers; 0 for a linear model.",
        if_dropped=IfDropped.HARMLESS,
    )
    features: Choice[Literal["edges", "raw"]] = option.one_of(
        "Put fixed edge filters before the network, or not. By default only compression tries "
        "them.",
        if_dropped=IfDropped.HARMLESS,
    )
    single: Switch = switch(
        "Certify and save one drawn network, in place of the Gibbs classifier.",
        if_dropped=IfDropped.HARMLESS,
    )
    positive: Labels = flag(
        several(text, ","),
        "LABEL,...",
        "These labels are 1, all others 0.",
        if_dropped=IfDropped.HARMLESS,
    )
    train_size: Count = flag(
        whole(2), "N", "Use the first N rows only.", if_dropped=IfDropped.HARMLESS
    )
    prior_fraction: Real = flag(
        rate,
        "F",
        "Learn the prior on this share; certify on the rest.",
        if_dropped=IfDropped.HARMLESS,
    )
    random_labels: Switch = switch(
        "Replace the labels with random ones.", if_dropped=IfDropped.HARMLESS
    )
    epochs: Count = flag(
        whole(1, 10**6),
        "E",
        "Passes over the data. Default: set by its size.",
        if_dropped=IfDropped.HARMLESS,
    )
    seed: Seed = SEED
    ignore: option.Names = IGNORE
    overwrite: Switch = switch(
        "Replace a model that is already in --out.", if_dropped=IfDropped.HARMLESS
    )

    def check_training(self) -> None:
        if self.method == "compression":
            self.forbid(Training.prior_fraction, reason="a code has no prior to learn; drop it")
            reason = "it is for --method gaussian; drop one"
            self.forbid(*OwnNetwork.flags.values(), Training.single, reason=reason)
        if self.prior_weights is None:
            self.forbid(Training.prior_rows, reason="it describes --prior-weights; add that")
        elif self.prior_rows is None:
            reason = "add --prior-rows T if the network has seen the first T rows, or 0 for none"
            raise InputError(f"--prior-weights: {reason}")
        if own := next(filter(self.has, (Training.start, Training.prior_weights)), None):
            reason = f"the network of {own} sets its own layers, and any prior; drop one"
            self.forbid(Training.prior_fraction, Training.hidden, reason=reason)
            if self.features == "edges":
                raise self.refusal(Training.features, f"{own} takes the features as they are")

    def prepared(self, data: Iterable[object] | None) -> "TrainingData":
        from pacbound.models.networks.own_weights import MAX_WEIGHTS
        from pacbound.models.networks.training_data import training_data
        from pacbound.readers.datasets import read_arrays, read_training_table

        if data is None:
            raise InputError("train needs data; run `pacbound train DATA --out DIR`")
        if dataset := read_arrays(data):
            reason = "it names a column of a table; drop it"
            self.forbid(Training.label, Training.ignore, reason=reason)
        rows = training_data(
            dataset or read_training_table(data, self.label, self.ignore),
            label=self.label,
            positive=self.positive,
            train_size=self.train_size,
            prior_fraction=self.prior_fraction,
            random_labels=self.random_labels,
            seed=self.seed,
            pays_for_seed=self.method != "compression",
            is_gate=bool(self.limits()),
            prior_rows=self.prior_rows or 0 if self.has(*OwnNetwork.flags.values()) else None,
            has_edges=self.features == "edges",
        )
        widths = [rows.x.shape[1], *(self.layers() or ()), len(rows.classes.names)]
        if sum(inputs * units for inputs, units in pairwise(widths)) > MAX_WEIGHTS:
            raise self.refusal(
                Training.hidden, f"over {MAX_WEIGHTS:,} weights; use narrower layers"
            )
        return rows

    def layers(self) -> tuple[int, ...] | None:
        """The hidden widths, or None for the default ones."""
        return None if self.hidden is None else tuple(filter(None, self.hidden))

    def filter_choices(self, rows: "TrainingData") -> "list[EdgeFilters | None]":
        from pacbound.models.networks.edges import EdgeFilters

        is_open = self.features is None and self.method == "compression"
        if rows.image_shape is None or not (is_open or self.features == "edges"):
            return [None]
        return [EdgeFilters(*rows.image_shape), *([None] if is_open else [])]

    def settings(self, prior_samples: int, hidden: Sequence[int] | None = None) -> "Settings":
        """`hidden` are the widths of a user's network, which take the place of --hidden."""
        from pacbound.models.networks.prior import Settings

        return Settings(
            self.layers() if hidden is None else hidden,
            self.seed,
            self.features == "edges",
            prior_samples if self.prior_fraction else 0,
            self.prior_fraction == 0.5,
            self.epochs,
        )

    def own_networks(self, rows: "TrainingData") -> "tuple[Tensors | None, Tensors | None]":
        """Those of --prior-weights and of --start."""
        from pacbound.models.networks.own_weights import check_start, read_network

        size = rows.x.shape[1], len(rows.classes.names)
        centre, start = (
            None if source is None else read_network(source, flag, *size)
            for source, flag in ((self.prior_weights, "--prior-weights"), (self.start, "--start"))
        )
        if centre and start:
            check_start(start, centre)
        return centre, start
