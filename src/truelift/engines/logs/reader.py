"""An experiment's logs on an engine: a first look at them, and then the job for a study."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import pyarrow as pa
from sqlglot import exp

from truelift.engines.cells.job import Job
from truelift.engines.logs.clock import Clock
from truelift.engines.logs.enrollment import FAR, Enrolled, enroll
from truelift.engines.logs.feeds import Feeds, Request
from truelift.engines.logs.ids import Key
from truelift.engines.logs.log import BUILT_IN, Bound, Log
from truelift.engines.logs.relations import Catalog
from truelift.engines.protocol import Engine, Tables
from truelift.errors import InputError, QueryError, SourceError
from truelift.plan.census import Census, Traits
from truelift.plan.covariates import activity_of
from truelift.plan.experiment import Experiment, Source, Sql
from truelift.plan.logs import inputs_of
from truelift.plan.study import LAGS, Course, Measure, Series, Span, Study
from truelift.plan.windows import Calendar, date_text
from truelift.sql.decompose import Part, fill_empty
from truelift.sql.parse import parse_expression

ROW_COUNT = Bound(exp.Count(this=exp.Star()), Part("count"), pa.int64(), Traits(False, True, True))


@dataclass
class LogReader:
    """A series that fails is noted in `errors`, and the others go on."""

    experiment: Experiment
    catalog: Catalog
    enrolled: Enrolled
    errors: dict[Series, str]
    logs: dict[Source, Log] = field(default_factory=dict)
    bound: dict[Series, tuple[Source, Bound]] = field(default_factory=dict)

    @classmethod
    def open(
        cls, engine: Engine, experiment: Experiment, tables: Tables, horizon: int | None
    ) -> "LogReader":
        if experiment.enrollments is None:
            raise InputError("The config names no enrollments. Add an [enrollments] table.")
        trees: dict[Source, dict[Series, exp.Expr]] = {}
        errors, faults = {}, {}
        for series, source, sql in _definitions(experiment):
            try:
                trees.setdefault(source, {})[series] = _parsed(series, sql)
            except InputError as error:
                errors[series] = str(error)
        columns = [
            c for own in trees.values() for tree in own.values() for c in tree.find_all(exp.Column)
        ]
        read = {column.name.lower() for column in columns if column.table == "e"} - BUILT_IN
        catalog = Catalog(engine, {**experiment.tables, **tables})
        reader = cls(
            experiment,
            catalog,
            enroll(catalog, experiment, experiment.enrollments, horizon, read),
            errors,
        )
        for source, own in trees.items():
            try:
                reader._bind(reader._open(source, own), own)
            except QueryError as error:
                errors |= dict.fromkeys(own, str(error))
            except InputError as error:
                faults[f"data_sources.{source.name}"] = str(error)
        if faults:
            raise SourceError(faults)
        return reader

    @property
    def census(self) -> Census:
        coverage = {source: log.clock.coverage for source, log in self.logs.items()}
        traits = {series: bound.traits for series, (_, bound) in self.bound.items()}
        return Census(self.enrolled.roll, coverage, traits)

    def job(self, study: Study, calendar: Calendar) -> Job:
        feeds, enrolled = Feeds(), self.enrolled
        for request in self._requests(study, calendar):
            feeds.add(request)
        attributes = [column for column, _ in enrolled.attributes.values()]
        return Job(
            enrolled.units,
            int(enrolled.roll.counts.sum()),
            (
                "tl_slot",
                "tl_id",
                "tl_branch",
                "tl_day",
                *attributes,
                *["tl_exposed"] * enrolled.exposure,
            ),
            tuple(feeds.feeds),
            feeds.formulas,
            enrolled.attributes,
            {
                (column, label): code
                for column, labels in enrolled.roll.attributes.items()
                for code, label in enumerate(labels)
            },
        )

    def drop_failing(self, study: Study, calendar: Calendar) -> bool:
        """After a query failed on the data, try each series alone. True if one was at fault."""
        before = len(self.errors)
        for request in self._requests(study, calendar):
            for series, bound in request.series.items():
                try:
                    alone = Feeds()
                    alone.add(replace(request, series={series: bound}))
                    (feed,) = alone.feeds
                    read = ", ".join(f"MAX({column.name or 1})" for column in feed.columns)
                    request.log.engine.fetch(f"SELECT {read or 1} FROM ({feed.sql}) AS feed")
                except QueryError as error:
                    self.errors[series] = str(error)
        self.bound = {name: found for name, found in self.bound.items() if name not in self.errors}
        return len(self.errors) > before

    def _open(self, source: Source, trees: dict[Series, exp.Expr]) -> Log:
        tag = [parse_expression(source.day0_condition)] if source.day0_condition else []
        relation = self.catalog.open(source, (), (), _columns_read([*trees.values(), *tag]))
        key = Key.of(relation, source.id_column)
        zone = self.experiment.timezone
        unit = key.untidied or key.sql
        clock = Clock.of(relation, source.time_column, "submission_date_column", zone, unit)
        if not clock.coverage.rows:
            raise QueryError(f"The source {source.name!r} has no rows with a date.")
        first_entry, coverage = int(self.enrolled.roll.dates[0]), clock.coverage
        if coverage.last < first_entry - 1:
            raise QueryError(
                f"The log {source.name!r} ends on {date_text(coverage.last)}, before the first "
                f"enrollment on {date_text(first_entry)}. Give it the experiment's dates."
            )
        self.logs[source] = Log(source, relation, key, clock, self.enrolled)
        return self.logs[source]

    def _bind(self, log: Log, trees: dict[Series, exp.Expr]) -> None:
        for series, tree in trees.items():
            try:
                self.bound[series] = log.source, log.bind(tree)
                if series.kind == "metric":
                    self.bound[activity_of(log.source)] = log.source, ROW_COUNT
            except InputError as error:
                self.errors[series] = str(error)

    def _requests(self, study: Study, calendar: Calendar) -> Iterator[Request]:
        horizon = FAR if calendar.horizon is None else calendar.horizon
        segments = {segment.name: segment for segment in self.experiment.segments}
        grouped: dict[tuple[Source, tuple[Span, ...], bool], dict[Series, Bound]] = {}
        for series, (source, bound) in self.bound.items():
            bins: tuple[Span, ...]
            if series.kind == "segment":
                bins = ((segments[series.name].window_start, segments[series.name].window_end),)
            elif series.kind == "exposure":
                bins = _days(
                    min(self.logs[source].clock.coverage.last, calendar.last_seen)
                    - calendar.first_entry
                    + 1
                )
            else:
                bins = LAGS + _days(calendar.days(source))
            outcomes = series.kind not in ("segment", "exposure")
            grouped.setdefault((source, bins, outcomes), {})[series] = bound
        for (source, bins, outcomes), own in grouped.items():
            spans = tuple(dict.fromkeys([*bins, *(_spans(study, own) if outcomes else ())]))
            through = calendar.through(source) if outcomes else horizon
            yield Request(self.logs[source], bins, spans, through, outcomes, own)


def _definitions(experiment: Experiment) -> Iterator[tuple[Series, Source, Sql]]:
    wanted = {
        series
        for metric in experiment.metrics
        for statistic in metric.statistics
        for series in inputs_of(metric, statistic)
    }
    for metric in experiment.metrics:
        if metric.source and metric.expression:
            yield Series(metric.name), metric.source, metric.expression
            if (with_nulls := Series(metric.name, "metric_with_nulls")) in wanted:
                yield with_nulls, metric.source, metric.expression
    for segment in experiment.segments:
        yield Series(segment.name, "segment"), segment.source, segment.expression
    if signal := experiment.exposure_signal:
        yield Series(signal.name, "exposure"), signal.source, signal.condition


def _parsed(series: Series, sql: Sql) -> exp.Expr:
    tree = parse_expression(sql)
    if series.kind == "exposure":
        return exp.Count(this=exp.case().when(tree, exp.Literal.number(1)))
    return tree if series.kind == "metric_with_nulls" else fill_empty(tree)


def _columns_read(trees: list[exp.Expr]) -> set[str] | None:
    """The source's columns that some trees name; None where that cannot be told."""
    columns = [column for tree in trees for column in tree.find_all(exp.Column)]
    if any(column.is_star or column.table not in ("", "ds", "e") for column in columns):
        return None
    return {column.name for column in columns if column.table != "e"}


def _days(count: int) -> tuple[Span, ...]:
    return tuple((day, day) for day in range(max(count, 1)))


def _spans(study: Study, own: dict[Series, Bound]) -> Iterator[Span]:
    """The windows, and the stretches of history, over which a study reads some series."""
    for measure in study.measures:
        if any(series in own for series in measure.series):
            yield from (window.span for window in measure.windows)
    users: list[Measure | Course] = [*study.measures, *study.courses.values()]
    for covariate in (covariate for user in users for covariate in user.covariates):
        if covariate.series in own:
            yield covariate.spans[0][0], covariate.spans[-1][1]
