"""The folder that `train` writes and `predict` reads."""

import io
import json
import os
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pacbound.errors import FileError
from pacbound.models.networks import codec, quantised, stochastic
from pacbound.models.networks.arrays import Features, Integers, Tensors
from pacbound.models.networks.encoding import Classes, Scaling
from pacbound.readers.files.source import refusing_damage

FORMAT_VERSION = 1
CODE, DESCRIPTION, CERTIFICATE = "model.bin", "model.json", "certificate.json"
GAUSSIAN_FILES = {
    f"{which}_{part}": f"{which}-{part}.npz"
    for which in ("posterior", "prior")
    for part in ("mean", "std")
}
ALL_FILES = (DESCRIPTION, CERTIFICATE, CODE, *GAUSSIAN_FILES.values())

Network = stochastic.GaussianNetwork | quantised.QuantisedNetwork


class SavedModel(NamedTuple):
    network: Network
    classes: Classes
    scaling: Scaling
    #: The columns of a table, or None for arrays.
    features: Sequence[str] | None
    label: str | None

    @property
    def method(self) -> str:
        return "gaussian" if isinstance(self.network, stochastic.GaussianNetwork) else "compression"

    def predict(self, name: str, x: Features, seed: int) -> Integers:
        if x[0].size != self.network.features:
            raise FileError(
                f"{name} has {x[0].size:,} features, but the model takes "
                f"{self.network.features:,}; give data like the training data"
            )
        if isinstance(self.network, stochastic.GaussianNetwork):
            # The rows enter the seed, or calls of one row each would all get the same draw.
            inputs = self.scaling.apply(x)
            return stochastic.predict(
                self.network, inputs, seed=seed << 32 | zlib.crc32(inputs.data)
            )
        return quantised.predict(self.network, self.scaling.apply(x))

    def description(self, seed: int) -> bytes:
        """The content of model.json."""
        return json_bytes(
            {
                "format_version": FORMAT_VERSION,
                "method": self.method,
                "classes": self.classes.names,
                "positive": self.classes.positive,
                "features": self.features,
                "label": self.label,
                "input_scaling": self.scaling._asdict(),
                "prior_seed": seed,
            }
        )


def json_bytes(content: Mapping[str, Any]) -> bytes:
    return (json.dumps(content, indent=2, allow_nan=False) + "\n").encode()


def npz_bytes(tensors: Mapping[str, Any]) -> bytes:
    stream = io.BytesIO()
    np.savez(stream, **tensors)
    return stream.getvalue()


def load_model(folder: str) -> SavedModel:
    path = os.path.join(folder, DESCRIPTION)
    if not os.path.isfile(path):
        raise FileError(f"{folder} has no {DESCRIPTION}; name a folder that `pacbound train` wrote")
    with refusing_damage(folder, "model"):
        with open(path, "rb") as file:
            stored = json.load(file)
        if stored["format_version"] != FORMAT_VERSION:
            raise FileError(
                f"{path} has format version {stored['format_version']}; upgrade pacbound"
            )
        model = SavedModel(
            _network(folder, stored["method"]),
            Classes(list(map(str, stored["classes"])), stored["positive"]),
            Scaling(**stored["input_scaling"]),
            stored["features"],
            stored["label"],
        )
        if len(model.classes.names) != model.network.classes:
            raise ValueError("its classes do not match its network")
        with np.errstate(all="raise", under="ignore"):  # Finds tensors that do not fit together.
            model.predict(folder, np.zeros((1, model.network.features)), seed=0)
    return model


def _network(folder: str, method: str) -> Network:
    if method == "compression":
        with open(os.path.join(folder, CODE), "rb") as file:
            return codec.decode(file.read())
    mean, std = (tensors(folder, GAUSSIAN_FILES[f"posterior_{part}"]) for part in ("mean", "std"))
    return stochastic.GaussianNetwork(mean, std)


def tensors(folder: str, name: str) -> Tensors:
    with np.load(os.path.join(folder, name), allow_pickle=False) as archive:
        arrays = dict(archive)
    if not all(np.isfinite(tensor).all() for tensor in arrays.values()):
        raise ValueError(f"{name} holds NaN")
    return arrays
