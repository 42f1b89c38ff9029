"""What a result from logs says besides its statistics."""

from collections.abc import Iterator, Mapping

from truelift.document import Enrolled, MetricInfo
from truelift.findings.assemble import Setting
from truelift.findings.coverage import coverage_checks, has_history, log_account, logs_of
from truelift.findings.evidence import Evidence
from truelift.plan.experiment import Metric
from truelift.plan.logs import OUTCOME_PERIODS
from truelift.plan.windows import Calendar, date_text

EXPOSURES = {
    True: "Results are also given on the exposures basis, for the exposed units alone.",
    False: (
        "There are no results on the exposures basis, because the config has no "
        "exposure_date_column and no working exposure signal."
    ),
}


def setting_of(
    evidence: Evidence, calendar: Calendar, engine: str, errors: Mapping[str, str]
) -> Setting:
    experiment, roll = calendar.experiment, calendar.census.roll
    sources = logs_of(evidence, calendar)
    barren = {
        m.name
        for m in experiment.metrics
        if m.source in sources and m.source and not has_history(evidence, m.source)
    }
    return Setting(
        experiment={
            "slug": experiment.slug,
            "friendly_name": experiment.friendly_name,
            "description": experiment.description,
            "kind": "logs",
            "engine": engine,
            "interval_kind": "fixed" if calendar.ended else "sequential",
            "start_date": date_text(roll.start),
            "last_enrollment_date": date_text(calendar.last_entry),
            "end_date": date_text(calendar.end),
            "data_from": date_text(min(calendar.census.coverage[each].first for each in sources)),
            "data_through": date_text(max(map(calendar.through, sources))),
            "timezone": experiment.timezone,
            "exposures": EXPOSURES["exposures" in evidence.study.bases],
            "config": dict(experiment.written),
            "outcomes": {name: dict(outcome) for name, outcome in experiment.outcomes.items()},
        },
        metrics={metric.name: _info(metric) for metric in experiment.metrics if metric.periods},
        intake=roll.intake,
        notes=[*experiment.warnings, *roll.notes, *_notes(evidence, calendar, errors)],
        errors=errors,
        checks=list(coverage_checks(evidence, calendar)),
        accounts=[log_account(evidence, calendar, source) for source in sources],
        enrollment=[
            Enrolled(date=date_text(date), branch=branch, units=count)
            for date, counts in zip(roll.dates.tolist(), roll.counts.tolist(), strict=True)
            for branch, count in zip(roll.branches, counts, strict=True)
        ],
        without_history=frozenset(
            measure.metric
            for measure in evidence.study.measures
            if any(series.name in barren for series in measure.series)
        ),
    )


def _info(metric: Metric) -> MetricInfo:
    return MetricInfo(
        name=metric.name,
        friendly_name=metric.friendly_name,
        description=metric.description,
        definition=metric.expression.text if metric.expression else None,
        bigger_is_better=metric.bigger_is_better,
        guardrail=metric.guardrail,
        analysis_bases=list(metric.bases),
    )


def _notes(evidence: Evidence, calendar: Calendar, errors: Mapping[str, str]) -> Iterator[str]:
    study = evidence.study
    metrics = [m for m in calendar.experiment.metrics if m.periods and m.name not in errors]
    computed = {(each.metric, window.period) for each in study.measures for window in each.windows}
    for period in OUTCOME_PERIODS:
        waiting = [
            m.name for m in metrics if period in m.periods and (m.name, period) not in computed
        ]
        if waiting:
            yield (
                f"No unit has completed a window of the period {period!r} "
                f"yet for {', '.join(waiting)}."
            )
    units, planned = int(evidence.units().sum()), study.planned_units
    if not calendar.ended and units < planned / 5:
        yield (
            f"The intervals are wide because they are tuned for {planned:,} units. Set "
            "planned_units to the size you planned, or end_date if the experiment is over."
        )
    only = [metric.name for metric in metrics if "enrollments" not in metric.bases]
    if only and "exposures" not in study.bases:
        yield f"There are no exposures, so all enrolled units are used for {', '.join(only)}."
