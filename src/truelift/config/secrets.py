"""Keeps passwords out of messages, results and reports."""

import math
import re
from collections.abc import Mapping
from typing import Any

_HIDDEN = "***"
_WORDS = r"password|passwd|pwd|secret|secret_access_key|api_?key|access_token|auth_token"
_SECRET_KEY = re.compile(rf"(?:^|[_.-])(?:{_WORDS}|token)$", re.IGNORECASE)
_IN_ADDRESS = re.compile(r"(://[^\s:/@]{0,200}:)[^\s]{1,500}(?=@)")
_IN_QUERY_STRING = re.compile(r"([?&;](?:token|sig|[\w-]{0,20}signature)=)[^\s&;'\"]+", re.I)
_ASSIGNED = re.compile(
    rf"""((?:{_WORDS})\s{{0,9}}(?::=|=>|=)\s{{0,9}})(?:'[^']*'|"[^"]*"|[^\s&;'",)]+)""", re.I
)


def without_passwords(text: str) -> str:
    for pattern in (_IN_ADDRESS, _IN_QUERY_STRING, _ASSIGNED):
        text = pattern.sub(rf"\1{_HIDDEN}", text)
    return text


def as_public_json(value: Any) -> Any:
    """A copy of a config that strict JSON can hold and anyone may read."""
    if isinstance(value, Mapping):
        return {
            str(key): _HIDDEN if _is_secret(key, item) else as_public_json(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [as_public_json(item) for item in value]
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    return without_passwords(str(value))


def _is_secret(key: object, value: object) -> bool:
    return not isinstance(value, Mapping) and _SECRET_KEY.search(str(key)) is not None
