"""The counted length is that of a real prefix-free code."""

import itertools
import math
import random
from collections import Counter
from fractions import Fraction

import pytest

from pacbound.bounds.compression import tensor_bits

PLAIN, COUNTED = "01", "10"


def binary(number, width):
    assert number < 2**width
    return format(number, f"0{width}b") if width else ""


def width_for(ways):
    return (ways - 1).bit_length()


def arrangements(counts):
    return math.factorial(sum(counts)) // math.prod(map(math.factorial, counts))


def ways_after(counts, symbol):
    """Return how many arrangements begin with this symbol."""
    return arrangements(counts) * counts[symbol] // sum(counts)


def all_counts(entries, distinct):
    for cuts in itertools.combinations(range(1, entries), distinct - 1):
        yield [high - low for low, high in itertools.pairwise([0, *cuts, entries])]


def encode(tensor, entry_bits):
    plain = PLAIN + "".join(binary(entry, entry_bits) for entry in tensor)
    values = sorted(set(tensor))
    counts = [tensor.count(value) for value in values]
    code = COUNTED + "0" * (len(values).bit_length() - 1) + format(len(values), "b")
    code += "".join(binary(value, entry_bits) for value in values)
    choices = list(all_counts(len(tensor), len(values)))
    code += binary(choices.index(counts), width_for(len(choices)))
    left = list(counts)
    rank = 0
    for symbol in map(values.index, tensor):
        rank += sum(ways_after(left, earlier) for earlier in range(symbol))
        left[symbol] -= 1
    code += binary(rank, width_for(arrangements(counts)))
    code += "0" * padding(len(choices), arrangements(counts))
    return min(plain, code, key=len)


def padding(choices, orders):
    """The number of values takes a bit less than is counted. Rounding twice may use that up."""
    return 1 + width_for(choices * orders) - width_for(choices) - width_for(orders)


def decode(stream, entries, entry_bits):
    """Read one tensor from an iterator of bits, knowing only its size and type."""

    def read(width):
        return int("0" + "".join(next(stream) for _ in range(width)), 2)

    if read(2) == int(PLAIN, 2):
        return [read(entry_bits) for _ in range(entries)]
    zeros = 0
    while not read(1):
        zeros += 1
    values = [read(entry_bits) for _ in range(2**zeros + read(zeros))]
    choices = list(all_counts(entries, len(values)))
    left = choices[read(width_for(len(choices)))]
    orders = arrangements(left)
    rank = read(width_for(orders))
    read(padding(len(choices), orders))
    tensor = []
    for _ in range(entries):
        symbol = 0
        while rank >= ways_after(left, symbol):
            rank -= ways_after(left, symbol)
            symbol += 1
        tensor.append(values[symbol])
        left[symbol] -= 1
    return tensor


def test_tensors_are_encoded_and_decoded_in_exactly_the_counted_length():
    draw = random.Random(0)
    tensors = []
    for _ in range(200):
        entry_bits = draw.choice([2, 8, 16, 32])
        values = [draw.getrandbits(entry_bits) for _ in range(draw.randint(1, 4))]
        tensor = draw.choices(values, [9, 2, 1, 1][: len(values)], k=draw.randint(1, 24))
        tensors.append((tensor, entry_bits))
    codes = [encode(*one) for one in tensors]
    assert {code[:2] for code in codes} == {PLAIN, COUNTED}
    # One follows another with nothing between them, so each must show where it ends.
    stream = iter("".join(codes))
    for (tensor, entry_bits), code in zip(tensors, codes, strict=True):
        assert len(code) == tensor_bits(list(Counter(tensor).values()), entry_bits)
        assert decode(stream, len(tensor), entry_bits) == tensor
    assert list(stream) == []


@pytest.mark.parametrize(("entries", "entry_bits"), [(12, 1), (6, 2), (3, 4)])
def test_the_shares_of_all_tensors_leave_room_for_that_of_the_base(entries, entry_bits):
    tensors = itertools.product(range(2**entry_bits), repeat=entries)
    lengths = [tensor_bits(list(Counter(tensor).values()), entry_bits) for tensor in tensors]
    assert sum(Fraction(1, 2**length) for length in lengths) <= Fraction(3, 4)


@pytest.mark.parametrize("counts", [[16383, 1], [20000, 3000, 17], [7] * 1500, [30000]], ids=len)
def test_a_large_tensor_has_the_length_that_whole_numbers_give(counts):
    ways = arrangements(counts) * math.comb(sum(counts) - 1, len(counts) - 1)
    expected = 2 + width_for(ways) + 32 * len(counts) + 2 * len(counts).bit_length()
    assert tensor_bits(counts, 32) == expected
