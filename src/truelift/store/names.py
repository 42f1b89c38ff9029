"""Jetstream's names for tables and views."""

import re

# Each period with the name of its view.
VIEWS = {
    "day": "daily",
    "week": "weekly",
    "days28": "days28",
    "overall": "overall",
    "preenrollment_week": "preenrollment_weekly",
    "preenrollment_days28": "preenrollment_days28",
}


def table_name(text: str) -> str:
    """A slug or a source as it is written in table names."""
    return re.sub(r"[^A-Za-z0-9_]", "_", text)
