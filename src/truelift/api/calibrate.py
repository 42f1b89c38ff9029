"""truelift's error rates on a user's own units."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from truelift.api.run import PathLike
from truelift.api.session import open_session
from truelift.config.load import load
from truelift.errors import InputError
from truelift.findings.calibration import Tally
from truelift.findings.evidence import Evidence
from truelift.findings.rows import Rows
from truelift.plan.study import Family, Lead, Study
from truelift.progress import Progress, quiet
from truelift.reduction.limits import find_limits
from truelift.reduction.rerandomise import Rerandomiser
from truelift.reduction.summarise import Summariser

RUNS = 200
MOST_RUNS = 100_000
RUNS_PER_PASS = 25


def calibrate(
    config: PathLike | Mapping[str, Any],
    *,
    runs: int = RUNS,
    seed: int = 0,
    trends: bool = True,
    tables: Mapping[str, Any] | None = None,
    engine: Any = None,
    as_of: str | datetime.date | None = None,
    defaults: Sequence[PathLike] = (),
    library: PathLike | None = None,
    app: str | None = None,
    memory_limit: str | int | None = None,
    progress: Progress = quiet,
) -> dict[str, Any]:
    """Assign the experiment's units at random `runs` times, and count the false findings.

    The logs are aggregated once. Without `trends` it is much quicker. The other
    arguments are those of `run`.
    """
    if not (2 <= runs <= MOST_RUNS and seed >= 0):
        raise InputError(f"Give from 2 to {MOST_RUNS:,} runs, and a seed of 0 or more.")
    experiment = load(config, defaults=defaults, library=library, app=app)
    with open_session(
        experiment,
        tables=tables,
        engine=engine,
        as_of=as_of,
        memory_limit=memory_limit,
        progress=progress,
    ) as session:
        found = session.summarise()
        errors = {**Rows.of(found.evidence).errors, **session.errors}
        study = _headlines_only(found.evidence.study, errors)
        study = study if trends else replace(study, courses={})
        if not study.leads:
            raise InputError(
                "No metric has a mean over a completed window, so there is nothing to calibrate."
            )
        counts = found.evidence.units()[0]
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        summariser = Summariser(study, find_limits(found.table, study))
        tallies = [Tally(metric) for metric in study.leads]
        for first in range(0, runs, RUNS_PER_PASS):
            progress(f"Re-randomising: {first} of {runs} runs")
            batch = range(first, min(first + RUNS_PER_PASS, runs))
            by_run: dict[int, dict[Any, Any]] = {run: {"caps": {}} for run in batch}
            for (run, key), summary in found.table.reduce(
                Rerandomiser(summariser, shares, batch, seed)
            ).items():
                by_run[run][key] = summary
            for summaries in by_run.values():
                for tally in tallies:
                    tally.add(Evidence(study, summaries))
    return {
        "runs": runs,
        "metrics": [tally.rates() for tally in tallies],
        "errors": [{"metric": metric, "message": message} for metric, message in errors.items()],
    }


def _headlines_only(study: Study, failed: Mapping[str, str]) -> Study:
    leads = {metric: lead for metric, lead in study.leads.items() if metric not in failed}
    measures = [
        replace(measure, windows=(measure.windows[lead.window],), bases=(measure.basis,))
        for lead in leads.values()
        for measure in [study.measures[lead.measure]]
    ]
    places = {metric: index for index, metric in enumerate(leads)}
    return replace(
        study,
        measures=tuple(measures),
        families=(Family(),),
        bases=tuple(dict.fromkeys(measure.basis for measure in measures)),
        leads={metric: Lead(index) for metric, index in places.items()},
        courses={
            m: replace(course, measure=places[m])
            for m, course in study.courses.items()
            if m in places
        },
        histories=(),
        activity={},
        distributions=False,
    )
