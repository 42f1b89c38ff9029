"""A limit on the work that the templates of one config can do together."""

from truelift.errors import InputError

LARGEST_VALUE = 1_000_000  # in characters
STEP = 100  # what a node, a value or a list's item costs, in characters


class Budget:
    def __init__(self) -> None:
        self._left = 20 * LARGEST_VALUE

    def spend(self, cost: int) -> None:
        self._left -= cost
        if self._left < 0:
            raise too_much_work()


def too_much_work() -> InputError:
    return InputError("The template does too much work. Simplify it.")
