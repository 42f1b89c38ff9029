"""The JSON files that Jetstream publishes, for tools that already read them."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from operator import itemgetter
from typing import Any

import msgspec

from truelift.document import Document, ExperimentInfo, Row
from truelift.store.names import VIEWS, table_name

SCHEMA_VERSION = 4
COLUMNS = list(Row.__annotations__)[:12]
OVERRIDES = ("reference_branch", "start_date", "end_date", "enrollment_period")
METRIC_FIELDS = ("friendly_name", "description", "bigger_is_better", "analysis_bases")
OUTCOME_FIELDS = ("friendly_name", "description", "metrics", "default_metrics", "commit_hash")
UNKNOWN_ERROR_FIELDS = (
    "statistic",
    "segment",
    "analysis_basis",
    "exception",
    "exception_type",
    "filename",
    "func_name",
)

_ViewRow = msgspec.defstruct("_ViewRow", [*COLUMNS, "window_index"], gc=False)


def jetstream_files(document: Document) -> Iterator[tuple[str, object]]:
    """Each file's relative path and content."""
    name, now = table_name(document["experiment"]["slug"]), datetime.now(UTC).isoformat()
    views, columns = defaultdict(list), itemgetter(*COLUMNS)
    for row in document["statistics"]:
        views[row["period"]].append(_ViewRow(*columns(row), str(row["window_index"])))
    for period, rows in views.items():
        yield f"statistics/statistics_{name}_{VIEWS[period]}.json", rows
    yield f"metadata/metadata_{name}.json", _metadata(document, now)
    yield f"errors/errors_{name}.json", _errors(document, now)


def _metadata(document: Document, now: str) -> dict[str, Any]:
    experiment = document["experiment"]
    return {
        "metrics": {
            metric["name"]: {field: metric.get(field) for field in METRIC_FIELDS}
            for metric in document["metrics"]
        },
        "outcomes": {
            slug: {"slug": slug} | {field: outcome.get(field) for field in OUTCOME_FIELDS}
            for slug, outcome in experiment["outcomes"].items()
        },
        "external_config": _external_config(experiment),
        "analysis_start_time": now,
        "schema_version": SCHEMA_VERSION,
    }


def _external_config(experiment: ExperimentInfo) -> dict[str, Any] | None:
    written = experiment["config"].get("experiment") or {}
    overrides = {key: written.get(key) for key in OVERRIDES}
    if all(value is None for value in overrides.values()):
        return None
    return overrides | {"skip": written.get("skip", False), "url": None}


def _errors(document: Document, now: str) -> list[dict[str, Any]]:
    shared = {
        "timestamp": now,
        "experiment": document["experiment"]["slug"],
        "log_level": "ERROR",
        "source": "truelift",
        **dict.fromkeys(UNKNOWN_ERROR_FIELDS),
    }
    return [{**shared, **error} for error in document["errors"]]
