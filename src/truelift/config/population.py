"""Resolves who is analysed: enrollments, segments and the exposure signal."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from truelift.config import schema
from truelift.config.entries import Entry, merged, read_entry
from truelift.config.layers import Layer
from truelift.config.problems import Origin
from truelift.config.scope import Scope
from truelift.config.sources import build_source, find_source, rows_origin
from truelift.errors import InputError
from truelift.plan.experiment import Enrollments, ExposureSignal, Segment, SignalLimit, Source

MAX_SEGMENTS = 500


def resolve_enrollments(scope: Scope, layers: Sequence[Layer]) -> Enrollments | None:
    """From the last layer that says where the enrollments are, by either way of saying it."""
    entry = merged(layers[0].enrollments, (layer.enrollments for layer in layers[1:]))
    saying = [
        layer
        for layer in layers
        if layer.enrollments.has_rows or "enrollment_query" in layer.experiment
    ]
    if not saying:
        if scope.templates.need_data:
            message = "Say where the enrollments are: add a 'path' or 'from_expression' here."
            scope.problems.error(entry.origin, message)
        return None
    last = saying[-1]
    if not last.enrollments.has_rows:
        # Columns written for another table do not describe the query.
        return _from_query(scope, last.enrollments if entry.has_rows else entry)
    if "enrollment_query" in scope.experiment:
        origin = scope.experiment.where("enrollment_query")
        scope.problems.warning(origin, f"Ignored: {last.origin.file} has [enrollments].")
    scope.origins["enrollments"] = rows_origin(entry)
    source = build_source(scope, "enrollments", entry, "enrollment_date")
    if source is None:
        return None
    named = "client_id_column" in entry or "group_id_column" in entry
    return replace(
        _enrollments(scope, source, entry), other_id_columns=() if named else ("analysis_id",)
    )


def resolve_segments(scope: Scope, named: Mapping[str, Origin]) -> tuple[Segment, ...]:
    if len(named) > MAX_SEGMENTS:
        raise InputError(f"An experiment can have at most {MAX_SEGMENTS} segments.")
    return tuple(filter(None, (_segment(scope, name, origin) for name, origin in named.items())))


def resolve_signal(scope: Scope) -> ExposureSignal | None:
    if "exposure_signal" not in scope.experiment:
        return None
    entry = read_entry(scope.experiment["exposure_signal"], schema.EXPOSURE_SIGNAL, scope.problems)
    with scope.problems.tolerating():
        if not scope.require(entry, "select_expression", "data_source"):
            return None
    scope.origins["exposure_signal"] = entry.where("select_expression")
    source = find_source(scope, entry["data_source"])
    condition = scope.sql(entry["select_expression"], "condition")
    start: SignalLimit = entry.get("window_start", 0)
    end: SignalLimit = entry.get("window_end") or ExposureSignal.window_end
    if isinstance(start, int) and isinstance(end, int) and start > end:
        scope.problems.blocker(entry.where("window_start"), "window_start is after window_end.")
    if source is None or condition is None:
        return None
    return ExposureSignal(entry.get("name", "exposure"), source, condition, start, end)


def _from_query(scope: Scope, entry: Entry) -> Enrollments | None:
    written = scope.experiment["enrollment_query"]
    scope.origins["enrollments"] = written.origin
    query = scope.sql(written, "rows", scope.templates.expression)
    if query is None:
        return None
    source = Source(
        "enrollments",
        query,
        id_column=scope.column(entry, "client_id_column", "analysis_id"),
        time_column=scope.column(entry, "enrollment_date_column", "enrollment_date"),
        date_order=entry.get("date_order"),
    )
    unit = scope.experiment.get("analysis_unit", "client_id")
    others = () if "client_id_column" in entry else tuple(dict.fromkeys((unit, *schema.UNITS)))
    return replace(_enrollments(scope, source, entry), other_id_columns=others)


def _enrollments(scope: Scope, source: Source, entry: Entry) -> Enrollments:
    exposed = "exposure_date_column" in entry
    return Enrollments(
        source,
        branch_column=scope.column(entry, "branch_column", "branch"),
        segment_columns=entry.get("segment_columns", ()),
        exposure_column=scope.column(entry, "exposure_date_column") if exposed else None,
    )


def _segment(scope: Scope, name: str, named_at: Origin) -> Segment | None:
    if name == "all":
        scope.problems.blocker(named_at, "The segment 'all' always exists. Use another name.")
        return None
    entry = scope.catalogs["segments"].find(name, named_at, "segment")
    with scope.problems.tolerating():
        if entry is None or not scope.require(entry, "select_expression", "data_source"):
            return None
    scope.origins[f"segments.{name}"] = entry.where("select_expression")
    named = entry["data_source"]
    own, shared = scope.catalogs["segments.data_sources"], scope.catalogs["data_sources"]
    catalog = shared if named.value in shared and named.value not in own else own
    if not any(own):
        catalog = shared
    source = find_source(scope, named, catalog.section)
    expression = scope.sql(entry["select_expression"], "aggregate", scope.templates.expression)
    if source is None or expression is None:
        return None
    window = (catalog.find(named.value, named.origin, "data source") or entry).under(entry)
    start, end = window.get("window_start", 0), window.get("window_end", 0)
    if start > end:
        message = f"window_start ({start}) is after window_end ({end})."
        scope.problems.blocker(window.where("window_start"), message)
    return Segment(name, replace(source, day0_condition=None), expression, start, end)
