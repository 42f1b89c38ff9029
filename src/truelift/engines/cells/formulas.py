"""A metric's formula, evaluated as SQL would: NaN is null, and 1 and 0 are true and false."""

from collections.abc import Callable
from typing import Any

import numpy as np

from truelift.arrays import Floats
from truelift.engines.cells.job import Cell


def evaluate(formula: Any, read: Callable[[Cell], Floats]) -> Any:
    if isinstance(formula, Cell):
        return read(formula)
    if not isinstance(formula, tuple):
        return np.float64(formula)
    operation, *operands = formula
    with np.errstate(all="ignore"):
        return _OPERATIONS[operation](*(evaluate(operand, read) for operand in operands))


def _comparison(test: np.ufunc) -> Callable[[Floats, Floats], Floats]:
    return lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, test(a, b))


def _true(value: Floats) -> Any:
    return np.abs(value) > 0


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "negative": np.negative,
    "divide": lambda a, b: a / b + 0 / b,  # the second term is NaN just where b is 0
    "nullif": lambda a, b: np.where(a == b, np.nan, a),
    "coalesce": lambda a, b: np.where(np.isnan(a), b, a),
    "is_null": lambda a: np.isnan(a) * 1.0,
    "if": lambda test, a, b: np.where(_true(test), a, b),
    "not": lambda a: _comparison(np.equal)(a, np.zeros(())),
    "and": lambda a, b: np.where((a == 0) | (b == 0), 0, np.sign(np.abs(a * b))),
    "or": lambda a, b: np.where(_true(a) | _true(b), 1, a + b),
    **{
        test.__name__: _comparison(test)
        for test in (np.greater, np.greater_equal, np.less, np.less_equal, np.equal, np.not_equal)
    },
}
