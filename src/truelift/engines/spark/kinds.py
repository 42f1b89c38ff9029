"""Recognises Spark's objects without importing Spark."""

from typing import Any


def is_spark(value: Any) -> bool:
    """Whether a session or a frame is Spark's, classic or Connect."""
    return any(kind.__module__.startswith("pyspark.sql") for kind in type(value).__mro__)
