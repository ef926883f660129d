"""What becomes of a line that cannot be read."""

from pacbound.errors import FileError


class BadLines:
    """A bad line is refused. Only after an early verdict is it counted and passed over."""

    def __init__(self) -> None:
        self.are_passed_over = False
        self.count = 0

    def add(self, error: FileError) -> None:
        """Raise the error of a bad line, unless such lines are passed over."""
        if not self.are_passed_over:
            raise error from None
        self.count += 1
