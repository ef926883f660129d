"""The time and the memory that it takes to work out the code length of a large checkpoint."""

import json
import math
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from tests.benchmarks.speed import answer, row

WEIGHTS = 10**8
CALL = "compression -k 1000 -n 1e9 --weights"


def quantised(rng, size, dtype, levels=15):
    """Return weights that take so many values, of which 0 is by far the commonest."""
    values = rng.integers(-(levels // 2), levels // 2 + 1, size, dtype=np.int32)
    values[rng.random(size, dtype=np.float32) < 0.8] = 0
    return values.astype(dtype)


def layers(rng, dtype, count=100, levels=15):
    return {f"layer{n}": quantised(rng, WEIGHTS // count, dtype, levels) for n in range(count)}


def save_shards(tensors, count):
    names = [f"model-{n + 1:05}-of-{count:05}.safetensors" for n in range(count)]
    shard_of = {name: names[n % count] for n, name in enumerate(tensors)}
    for shard in names:
        save_file({name: one for name, one in tensors.items() if shard_of[name] == shard}, shard)
    Path("model.safetensors.index.json").write_text(json.dumps({"weight_map": shard_of}))
    return "model.safetensors.index.json"


def entropy_bits(tensor):
    """A code by counts is a little longer than this, by what the values and their counts take."""
    counts = np.unique(tensor, return_counts=True)[1]
    return math.fsum(counts * np.log2(tensor.size / counts))


def measured(task, flags, paid_for):
    bits = answer("-m", "pacbound", *f"{CALL} {flags} --json".split())["bits"]
    excess = bits / math.fsum(map(entropy_bits, paid_for)) - 1
    return *row(task, f"{CALL} {flags}", runs=3)[:3], f"{bits:,}", f"{excess:.3%}"


def code_length():
    rng = np.random.default_rng(0)
    yield "100 million weights", "Time", "Peak memory", "Bits", "Above the entropy"
    tensors = layers(rng, np.int8)
    save_file(tensors, "w.safetensors")
    yield measured("int8, 100 tensors", "w.safetensors", tensors.values())
    np.savez_compressed("w.npz", **tensors)
    yield measured("The same as a compressed `.npz`", "w.npz", tensors.values())
    head = quantised(rng, 10**6, np.int8)
    save_file(tensors | {"layer99": head}, "tuned.safetensors")
    flags = "tuned.safetensors --base w.safetensors"
    yield measured("The same, with 99 tensors as in `--base`", flags, [head])
    tensors = layers(rng, np.float16)
    yield measured("float16, in 4 shards", save_shards(tensors, 4), tensors.values())
    tensors = layers(rng, np.float32, count=1, levels=255)
    save_file(tensors, "w.safetensors")
    yield measured("float32, one tensor of 255 values", "w.safetensors", tensors.values())
