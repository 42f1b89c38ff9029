"""Runs a Jinja template with no reach outside its variables, and a budget for its work."""

from collections.abc import Callable, Iterator, Mapping, Sized
from datetime import date
from functools import wraps
from typing import Any

from jinja2 import StrictUndefined, TemplateError, Undefined, nodes, pass_context
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from truelift.config.budget import LARGEST_VALUE, STEP, Budget, too_much_work
from truelift.errors import InputError, suggest

MAX_CHARACTERS = 200_000

# None of these makes a result larger than the product of its arguments' sizes.
_FILTERS = (
    "abs capitalize count d default first float int items join last length list lower max min"
    " replace reverse sort string title trim unique upper"
)
_METHODS = (
    "capitalize date endswith get isoformat items join keys lower lstrip replace rstrip split"
    " startswith strip title upper values strftime"
)


def render_template(source: str, variables: Mapping[str, Any], budget: Budget) -> str:
    if len(source) > MAX_CHARACTERS:
        raise InputError(f"The template is longer than {MAX_CHARACTERS:,} characters.")
    budget.spend(10 * len(source))
    sandbox = _Sandbox(variables, budget)
    try:
        tree = _Metered(budget).visit(sandbox.parse(source))
        return sandbox.from_string(tree.set_environment(sandbox)).render(variables)
    except InputError:
        raise
    except (RecursionError, SyntaxError, MemoryError):
        raise InputError("The template is nested too deeply. Simplify it.") from None
    except (
        TemplateError,
        ArithmeticError,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"The template fails: {str(error)[:300].rstrip('.')}.") from None


def _size(value: Any) -> int:
    """Counts a shared part each time it appears, as printing the value would."""
    if isinstance(value, Undefined | LoopContext):
        return 1
    if isinstance(value, int):
        return value.bit_length() ** 2 // 1000
    if isinstance(value, Mapping):
        value = [*value, *value.values()]
    if isinstance(value, list | tuple):
        total = 0
        for item in value:
            total += STEP // 4 + _size(item)
            if total > LARGEST_VALUE:
                break
        return total
    return len(value) if isinstance(value, Sized) else 1


def _check_growth(*arguments: Any) -> None:
    sizes = sorted(map(_size, arguments))
    if len(sizes) > 1 and sizes[-1] * sizes[-2] > 10 * LARGEST_VALUE:
        raise too_much_work()


class _Metered(NodeTransformer):
    """Passes every value that a template reads or computes through the `charge` filter."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        self._budget.spend(5 * STEP)
        if isinstance(
            node, nodes.Block | nodes.Extends | nodes.Include | nodes.Import | nodes.FromImport
        ):
            raise InputError("A template cannot use blocks or other files.")
        node = super().generic_visit(node, *args, **kwargs)
        if isinstance(node, nodes.For):
            step = _charged(nodes.Const(True))
            node.test = nodes.And(step, node.test) if node.test else step
        is_value = isinstance(node, nodes.Expr) and getattr(node, "ctx", "load") == "load"
        is_part = isinstance(node, nodes.Slice | nodes.NSRef)
        if isinstance(node, nodes.Filter) and node.node is None:
            raise InputError("A template cannot filter a block.")
        return _charged(node) if is_value and not is_part else node


def _charged(node: nodes.Node) -> nodes.Node:
    return nodes.Filter(node, "charge", [], [], None, None, lineno=node.lineno or 1)


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "%"})

    def __init__(self, variables: Mapping[str, Any], budget: Budget) -> None:
        class Unknown(StrictUndefined):
            @property
            def _undefined_message(self) -> str:
                name = self._undefined_name
                if self._undefined_hint or not isinstance(name, str):
                    return super()._undefined_message
                owner = self._undefined_obj
                known = owner if isinstance(owner, dict) else variables
                return f"{name!r} is not defined. {suggest(name, map(str, known))}"

        super().__init__(undefined=Unknown, optimized=False)
        self._budget = budget
        self.globals = {"range": self.globals["range"]}
        self.filters = {name: self._bounded(self.filters[name]) for name in _FILTERS.split()}
        self.filters["charge"] = pass_context(lambda context, value: self._charge(value))

    def _charge(self, value: Any) -> Any:
        size = _size(value)
        self._budget.spend(STEP + size)
        if size > LARGEST_VALUE:
            raise too_much_work()
        return value

    @staticmethod
    def _bounded(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def bounded(*args: Any, **kwargs: Any) -> Any:
            _check_growth(*args, *kwargs.values())
            result = function(*args, **kwargs)
            return list(result) if isinstance(result, Iterator) else result

        return bounded

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        is_method = callable(value) and isinstance(
            obj, str | int | float | date | list | tuple | dict | range
        )
        is_allowed = not is_method or attr in _METHODS.split()
        return is_allowed and super().is_safe_attribute(obj, attr, value)

    def wrap_str_format(self, value: Any) -> Callable[..., str] | None:
        return None  # `format` is not among the allowed methods

    def call(__self, __context: Context, __obj: Any, *args: Any, **kwargs: Any) -> Any:
        owner = None if isinstance(__obj, Undefined) else getattr(__obj, "__self__", None)
        _check_growth(owner, *args, *kwargs.values())
        if isinstance(owner, date) and sum(map(_size, (*args, *kwargs.values()))) > 200:
            raise too_much_work()
        result = super().call(__context, __obj, *args, **kwargs)
        is_view = isinstance(owner, dict) and __obj.__name__ != "get"
        return list(result) if is_view else result

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "%" and isinstance(left, str):
            raise InputError("A template cannot format with %. Join text with ~.")
        if operator == "**" and (abs(right) > 64 or _size(left) > 10):
            raise too_much_work()
        if operator == "*":
            for count, repeated in ((left, right), (right, left)):
                is_repeat = isinstance(count, int) and isinstance(repeated, Sized)
                if is_repeat and count * _size(repeated) > LARGEST_VALUE:
                    raise too_much_work()
        return super().call_binop(context, operator, left, right)
