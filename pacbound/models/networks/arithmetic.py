"""A binary arithmetic coder in exact integers, so that every platform reads the same bits.

The message is a number in an interval that each bit narrows, in proportion to how often that bit
has been seen in its context (the Krichevsky-Trofimov estimate). The counts start equal, so no
table of frequencies is needed. A bit without a context is a fair coin.
"""

from collections.abc import Hashable

from pacbound.errors import FileError

WINDOW_BYTES = 8
# The interval is magnified by a byte whenever it is narrower than this.
LEAST_WIDTH = 256 ** (WINDOW_BYTES - 1)
MOST_NUMBER_BITS = 32


def damaged(reason: str) -> FileError:
    """The error for bytes that no encoder wrote."""
    return FileError(f"the compressed model is damaged ({reason}): copy or train it again")


class _Interval:
    """What encoder and decoder must track alike: the interval's width and the counts."""

    def __init__(self) -> None:
        self.width: int = 256**WINDOW_BYTES
        self._counts: dict[Hashable, list[int]] = {}

    def zero_width(self, context: Hashable) -> int:
        """The lower part of the interval, which stands for a 0."""
        zeros, ones = self._counts.setdefault(context, [1, 1])
        return self.width * zeros // (zeros + ones)

    def narrow(self, bit: bool, zero_width: int, context: Hashable) -> int:
        """Keep the part that stands for `bit`, and return the bytes of magnification."""
        if context is not None:
            self._counts[context][bit] += 2
        self.width = self.width - zero_width if bit else zero_width
        magnified = 0
        while self.width < LEAST_WIDTH:
            self.width *= 256
            magnified += 1
        return magnified


class Encoder:
    """Turns bits and whole numbers into bytes."""

    def __init__(self) -> None:
        self._interval = _Interval()
        self._low = 0  # Of unlimited size, so carries take care of themselves.
        self._length = 1

    def bit(self, bit: bool, context: Hashable = None) -> None:
        zero_width = self._interval.zero_width(context)
        if bit:
            self._low += zero_width
        if magnified := self._interval.narrow(bit, zero_width, context):
            self._low <<= 8 * magnified
            self._length += magnified

    def number(self, number: int) -> None:
        """A number from 0, as the Elias gamma code of its successor: small ones are short."""
        digits = f"{number + 1:b}"
        for digit in "0" * (len(digits) - 1) + digits:
            self.bit(digit == "1")

    def finish(self) -> bytes:
        """The first point of the interval whose last seven bytes are zero, without them."""
        return int(-(-self._low // LEAST_WIDTH)).to_bytes(self._length, "big")


class Decoder:
    """Reads back what an `Encoder` was given, if asked in the same order and contexts."""

    def __init__(self, code: bytes) -> None:
        self._interval = _Interval()
        self._code = code + bytes(WINDOW_BYTES - 1)
        self._position = 0
        self._offset = 0  # Of the message from the bottom of the interval.
        self._read(WINDOW_BYTES)

    def bit(self, context: Hashable = None) -> bool:
        zero_width = self._interval.zero_width(context)
        bit = self._offset >= zero_width
        if bit:
            self._offset -= zero_width
        self._read(self._interval.narrow(bit, zero_width, context))
        return bit

    def number(self) -> int:
        digits = 0
        while not self.bit():
            digits += 1
            if digits > MOST_NUMBER_BITS:
                raise damaged("a number is too long")
        successor = 1
        for _ in range(digits):
            successor = 2 * successor + self.bit()
        return successor - 1

    def finish(self) -> None:
        """Refuse bytes that were not needed."""
        if self._position < len(self._code):
            raise damaged("it goes on after its end")

    def _read(self, count: int) -> None:
        for _ in range(count):
            if self._position == len(self._code):
                raise damaged("it ends too soon")
            self._offset = 256 * self._offset + self._code[self._position]
            self._position += 1
