"""How a long run says what it is doing."""

from collections.abc import Callable

Progress = Callable[[str], None]


def quiet(message: str) -> None:
    """Report nothing."""
