"""Certifies a pretrained ResNet-18 with a new head, from its training set alone.

    python tests/benchmarks/resnet_head.py MNIST_FOLDER OUTPUT_FOLDER

It needs torch, safetensors and huggingface_hub, and is no part of the tests.
"""

import gzip
import shutil
import sys
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file, save_file
from torch.nn import functional

import pacbound

SIDE = 56
#: The head keeps this many of its 5,120 weights, and each is a whole multiple of one step.
KEPT = 700
LARGEST_MULTIPLE = 3
STEP = 0.5
EPOCHS = 40
BATCH = 500


def read_idx(path, header_bytes):
    with gzip.open(path) as file:
        return torch.from_numpy(np.frombuffer(file.read(), np.uint8, offset=header_bytes).copy())


def convolved(x, tensors, convolution, norm, stride=1):
    kernel = tensors[f"{convolution}.weight"]
    x = functional.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
    parts = ("running_mean", "running_var", "weight", "bias")
    return functional.batch_norm(x, *(tensors[f"{norm}.{part}"] for part in parts))


def block(x, tensors, name):
    shrinks = f"{name}.downsample.0.weight" in tensors
    y = convolved(x, tensors, f"{name}.conv1", f"{name}.bn1", stride=2 if shrinks else 1)
    y = convolved(y.relu(), tensors, f"{name}.conv2", f"{name}.bn2")
    if shrinks:
        x = convolved(x, tensors, f"{name}.downsample.0", f"{name}.downsample.1", stride=2)
    return (x + y).relu()


def body(images, tensors):
    """Return 512 features for each image. No statistic of these images enters."""
    x = functional.interpolate(images[:, None] / 127.5 - 1, size=SIDE, mode="bilinear")
    x = x.expand(-1, 3, -1, -1).contiguous(memory_format=torch.channels_last)
    x = convolved(x, tensors, "conv1", "bn1", stride=2).relu()
    x = functional.max_pool2d(x, 3, stride=2, padding=1)
    for layer in range(1, 5):
        x = block(block(x, tensors, f"layer{layer}.0"), tensors, f"layer{layer}.1")
    return x.mean((2, 3))


def examples(mnist, split, base, out):
    """Return the features and the labels. The body never changes, so its features are kept."""
    kept = out / f"{split}-features.npy"
    if not kept.exists():
        images = read_idx(mnist / f"{split}-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)
        np.save(kept, torch.cat([body(part, base) for part in images.split(100)]).numpy())
    labels = read_idx(mnist / f"{split}-labels-idx1-ubyte.gz", 8)
    return torch.from_numpy(np.load(kept)), labels.long()


def quantised(weight):
    # Adding 0 turns -0 into 0. Otherwise the two would count as different values.
    return (weight / STEP).round().clamp(-LARGEST_MULTIPLE, LARGEST_MULTIPLE) * STEP + 0.0


def fitted_head(x, y):
    """Fit a linear head, prune it little by little, and go on fitting it once it is quantised."""
    centre, spread = x.mean(0), x.std(0)
    weight = torch.zeros(10, x.shape[1], requires_grad=True)
    bias = torch.zeros(10, requires_grad=True)
    mask = torch.ones_like(weight)
    optimiser = torch.optim.Adam([weight, bias], 0.02)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, EPOCHS)
    for epoch in range(EPOCHS):
        progress = min(2 * epoch / EPOCHS, 1)
        kept = round(KEPT + (weight.numel() - KEPT) * (1 - progress) ** 3)
        importance = (weight.detach() * mask * spread).abs()
        mask = (importance >= importance.flatten().topk(kept).values[-1]).float()
        for rows in torch.randperm(len(x)).split(BATCH):
            used = weight * mask
            if progress == 1:  # The gradient passes straight through the rounding.
                used = used + (quantised(used) - used).detach()
            loss = functional.cross_entropy((x[rows] - centre) @ used.T + bias, y[rows])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            weight.data.clamp_(-LARGEST_MULTIPLE * STEP, LARGEST_MULTIPLE * STEP)
        schedule.step()
    final = quantised(weight.detach() * mask)
    # The centre came from these rows, so it goes into the bias, where it is paid for.
    return {"fc.weight": final.half(), "fc.bias": (bias.detach() - final @ centre).half()}


def errors(tensors, x, y):
    outputs = functional.linear(x, tensors["fc.weight"].float(), tensors["fc.bias"].float())
    return int((outputs.argmax(1) != y).sum())


def main(mnist, out):
    torch.manual_seed(0)
    out.mkdir(parents=True, exist_ok=True)
    base_file, tuned_file = out / "base.safetensors", out / "tuned.safetensors"
    shutil.copyfile(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"), base_file)
    base = load_file(base_file)
    x, y = examples(mnist, "train", base, out)
    save_file(base | fitted_head(x, y), tuned_file)

    # The errors must be those of the checkpoint as it was saved.
    tuned = load_file(tuned_file)
    wrong = errors(tuned, x, y)
    result = pacbound.compression(errors=wrong, samples=len(y), weights=tuned_file, base=base_file)
    print(f"{wrong:,} errors in {len(y):,} examples, and a code of {result.bits:,} bits.")
    print(result.statement)
    x, y = examples(mnist, "t10k", base, out)
    print(f"On the test split, which had no part in it: {errors(tuned, x, y) / len(y):.2%}.")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
