"""From a table to a result."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from truelift.document import MetricInfo
from truelift.engines.tables.prepared import Prepared, prepare
from truelift.engines.tables.repeats import repeated_id
from truelift.engines.tables.request import Names, TableRequest, as_names, metric_named
from truelift.engines.tables.study import study_of
from truelift.errors import InputError
from truelift.estimates.counts import Allocation
from truelift.findings.assemble import Setting, assemble
from truelift.findings.assignment import repeated_units
from truelift.findings.bias import Balance, balance_of
from truelift.findings.evidence import Evidence
from truelift.plan.statistics import Correction, Statistic, Variance, choice
from truelift.plan.study import Covariate, Series, Study
from truelift.reading.frames import is_path
from truelift.reduction.summarise import summarise
from truelift.reduction.units import Summaries, Units, UnitTable
from truelift.result import Result

MOST_VALUES_TO_SORT = 1_000_000  # for the report's distributions, unless they are asked for
PRE_PERIOD = "before the start, so used for the A/A test only"


def analyze(
    data: Any,
    *,
    branch: str,
    metrics: Names,
    control: object = None,
    covariates: Names | Mapping[str, Names] = (),
    unit: str | None = None,
    time: str | None = None,
    start: object = None,
    segments: Names = (),
    lower_is_better: Names = (),
    ratios: Mapping[str, float] | None = None,
    guardrails: Names = (),
    variance: Variance = "robust",
    correction: Correction = "holm",
    threshold_quantile: float | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    distributions: bool | None = None,
) -> Result:
    """Analyse an experiment from a table with a row for each unit, or several.

    Args:
        data: A pandas, Polars, Arrow or Spark table, or a file's path.
        branch: The column of branch labels.
        metrics: The columns to compare.
        control: The control's label. Needed unless one branch has a customary name.
        covariates: Columns from before the treatment: a list for all metrics, or one by metric.
        unit: The column of unit ids. Each unit's rows are averaged first.
        time: A column of dates or numbers. With it, trends are tested.
        start: When the treatment began. Earlier rows are the pre-period.
        segments: Columns whose values each get their own results.
        lower_is_better: The metrics for which a decrease is a gain.
        ratios: The planned split, such as {"control": 9, "treatment": 1}.
        guardrails: The metrics that must not get worse.
        variance: "classical" gives equal-variance errors, to match other tools.
        correction: "holm" or "benjamini_hochberg".
        threshold_quantile: Caps each metric and covariate at this quantile of all branches.
        date_order: Settles dates such as 01/02/2026.
        distributions: Whether to find quantiles for the report. By default, for small tables.
    """
    request = TableRequest.of(
        branch,
        metrics,
        covariates,
        segments=as_names(segments),
        unit=unit,
        time=time,
        date_order=date_order,
    )
    infos = _infos(request, lower_is_better, guardrails)
    statistic = Statistic.mean(variance, threshold_quantile)
    with prepare(data, request, control, ratios, start) as table:
        if distributions is None:
            distributions = table.size * len(infos) <= MOST_VALUES_TO_SORT
        study = replace(
            study_of(table.columns, request, table.branches.labels, statistic),
            ratios=table.branches.ratios,
            distributions=distributions,
            correction=choice("correction", correction, Correction),
        )
        setting = Setting(
            experiment={
                "slug": Path(data).name.partition(".")[0] if is_path(data) else "analysis",
                "kind": "table",
                "engine": table.engine,
                "interval_kind": "fixed",
                "config": _arguments(request, start, statistic),
            },
            metrics=infos,
            intake=table.intake,
            notes=table.branches.notes,
        )
        if unit is None and table.engine == "memory" and (name := repeated_id(data, request)):
            setting = replace(setting, checks=[repeated_units(name)])
        return _result(table, study, setting)


def _result(table: Prepared, study: Study, setting: Setting) -> Result:
    units = table.units
    if entries := table.entries:
        allocation = Allocation.of(np.arange(len(entries.counts)), entries.counts)
        units, study = entries.units, replace(study, breaks=allocation.breaks)
        setting = replace(setting, allocation=allocation, name_date=entries.name)
    if table.earlier is not None:
        counts = table.earlier.reduce(partial(_count_units, len(study.branches)))["units"]
        left_out = {**table.intake.left_out, PRE_PERIOD: counts}
        balance = list(_pre_period_tests(table.earlier, study))
        setting = replace(setting, intake=replace(table.intake, left_out=left_out), balance=balance)
    summaries = summarise(units, study) | table.panels(study)
    return Result(assemble(Evidence(study, summaries), setting))


def _count_units(branches: int, units: Units) -> Summaries:
    return {"units": np.bincount(units.branch[units.branch >= 0], minlength=branches)}


def _pre_period_tests(earlier: UnitTable, study: Study) -> Iterator[Balance]:
    """Without unit ids, the rows before the start are units of their own."""
    plain = tuple(replace(each, covariates=(), statistic=Statistic()) for each in study.measures)
    alone = Study(study.branches, plain, leads=study.leads, distributions=False)
    evidence = Evidence(alone, summarise(earlier, alone))
    for metric in study.leads:
        own = Covariate(f"{metric} before the start", "value", Series(metric, "before"))
        yield from balance_of(evidence.lead_moments(metric), [own], study.branches, metric)


def _infos(request: TableRequest, lower: Names, guardrails: Names) -> dict[str, MetricInfo]:
    lower, guardrails = (
        {metric_named(name, request.metrics) for name in as_names(names)}
        for names in (lower, guardrails)
    )
    if request.branch in request.metrics:
        raise InputError(f"{request.branch!r} is the branch column, so it cannot be a metric.")
    return {
        str(metric): MetricInfo(
            name=str(metric),
            friendly_name=None,
            description=None,
            definition=None,
            bigger_is_better=metric not in lower,
            guardrail=metric in guardrails,
            analysis_bases=["enrollments"],
        )
        for metric in request.metrics
    }


def _arguments(request: TableRequest, start: object, statistic: Statistic) -> dict[str, Any]:
    given = {
        "branch": request.branch,
        "metrics": request.metrics,
        "covariates": {str(key): list(names) for key, names in request.covariates.items() if names},
        "segments": list(request.segments),
        "unit": request.unit,
        "time": request.time,
        "start": None if start is None else str(start),
        "variance": statistic.variance,
        "drop_highest": round(statistic.drop_highest, 12),
    }
    return {key: value for key, value in given.items() if value}
