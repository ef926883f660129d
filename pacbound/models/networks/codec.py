"""The code of a quantised network: all that is needed to rebuild it, and so all that is paid for.

Format 1 is a big-endian CRC-16 (CCITT, from 0xFFFF) of the rest, then one arithmetic code of:

    version - 1
    a bit: are there edge filters?
    if so: height, width, directions and cells, each less 1; if not: the number of inputs - 1
    the number of layers - 1
    for each layer: its units - 1, its scale, and its levels row by row (the biases last)

A level is a bit for "not zero", then its sign, then its size in unary.

Only one in 2^16 strings passes the check, which leaves room for the few ways in which the inputs
may be scaled. Nothing pays for the design of this decoder and of the edge filters, which were
developed on MNIST and Fashion-MNIST.
"""

from binascii import crc_hqx
from dataclasses import astuple

import numpy as np

from pacbound.errors import FileError, InputError
from pacbound.models.networks.arithmetic import Decoder, Encoder, damaged
from pacbound.models.networks.arrays import Integers
from pacbound.models.networks.edges import EdgeFilters
from pacbound.models.networks.quantised import (
    LARGEST_LEVEL,
    LARGEST_SCALE,
    Layer,
    QuantisedNetwork,
)

FORMAT_VERSION = 1
CHECK_BYTES = 2
# Runs of zeros cost almost nothing, so a short code could otherwise ask for any amount of memory.
MOST_WEIGHTS = 2**21
MOST_DIRECTIONS_OR_CELLS = 32


def encode(network: QuantisedNetwork) -> bytes:
    """The bytes from which `decode` rebuilds exactly this network."""
    encoder = Encoder()
    encoder.number(FORMAT_VERSION - 1)
    encoder.bit(network.edges is not None)
    for size in astuple(network.edges) if network.edges else [network.features]:
        encoder.number(size - 1)
    encoder.number(len(network.layers) - 1)
    for index, layer in enumerate(network.layers):
        if np.abs(layer.levels).max() > LARGEST_LEVEL or not 0 <= layer.scale <= LARGEST_SCALE:
            raise InputError(f"layer {index} has a level or scale that the format cannot hold")
        encoder.number(layer.levels.shape[1] - 1)
        encoder.number(layer.scale)
        _encode_levels(encoder, index, layer.levels)
    body = encoder.finish()
    return _check(body) + body


def decode(code: bytes) -> QuantisedNetwork:
    """The network that `code` stands for. Damaged bytes raise `FileError`."""
    check, body = code[:CHECK_BYTES], code[CHECK_BYTES:]
    if check != _check(body):
        raise damaged("its checksum is wrong")
    decoder = Decoder(body)
    if (version := decoder.number() + 1) != FORMAT_VERSION:
        raise FileError(f"the compressed model has format {version}: upgrade pacbound to read it")
    edges = EdgeFilters(*(decoder.number() + 1 for _ in range(4))) if decoder.bit() else None
    if edges and max(edges.directions, edges.cells) > MOST_DIRECTIONS_OR_CELLS:
        raise damaged("its filters are out of range")
    inputs = edges.features if edges else decoder.number() + 1
    layers, weights = [], 0
    for index in range(decoder.number() + 1):
        units, scale = decoder.number() + 1, decoder.number()
        weights += (inputs + 1) * units
        if weights > MOST_WEIGHTS or scale > LARGEST_SCALE:
            raise damaged("a layer is out of range")
        layers.append(Layer(_decode_levels(decoder, index, inputs + 1, units), scale))
        inputs = units
    decoder.finish()
    return QuantisedNetwork(tuple(layers), edges)


def _check(body: bytes) -> bytes:
    return crc_hqx(body, 0xFFFF).to_bytes(CHECK_BYTES, "big")


def _encode_levels(encoder: Encoder, layer: int, levels: Integers) -> None:
    for row in levels.tolist():
        used = False  # An input that feeds one unit is likelier to feed another.
        for level in row:
            encoder.bit(level != 0, ("not zero", layer, used))
            if level:
                used = True
                encoder.bit(level < 0)
                for size in range(1, min(abs(level) + 1, LARGEST_LEVEL)):
                    encoder.bit(abs(level) > size, ("above", size))


def _decode_levels(decoder: Decoder, layer: int, rows: int, units: int) -> Integers:
    levels = np.zeros((rows, units), np.int64)
    for row in levels:
        used = False
        for unit in range(units):
            if decoder.bit(("not zero", layer, used)):
                used = True
                negative, size = decoder.bit(), 1
                while size < LARGEST_LEVEL and decoder.bit(("above", size)):
                    size += 1
                row[unit] = -size if negative else size
    return levels
