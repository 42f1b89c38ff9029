"""Is this lift real, and will it last?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from truelift.errors import EngineError, InputError, StorageError, TrueliftError

if TYPE_CHECKING:
    from truelift.api.analyze import analyze
    from truelift.api.calibrate import calibrate
    from truelift.api.compare import compare_branches_lm
    from truelift.api.model import LinearModel
    from truelift.api.novelty import check_novelty_effects
    from truelift.api.run import run
    from truelift.result import Result

__version__ = "0.1.0"
__all__ = [
    "EngineError",
    "InputError",
    "LinearModel",
    "Result",
    "StorageError",
    "TrueliftError",
    "analyze",
    "calibrate",
    "check_novelty_effects",
    "compare_branches_lm",
    "run",
]

# Each is imported on first use, so that a command loads only the libraries that it needs.
_HOMES = {
    "LinearModel": "api.model",
    "Result": "result",
    "analyze": "api.analyze",
    "calibrate": "api.calibrate",
    "check_novelty_effects": "api.novelty",
    "compare_branches_lm": "api.compare",
    "run": "api.run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'truelift' has no attribute {name!r}")
    return getattr(import_module(f"truelift.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
