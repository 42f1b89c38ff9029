"""Checks that the logs cover the units and dates, and the account of their rows."""

from collections.abc import Iterator

from truelift.document import Account, Check, Status
from truelift.findings.evidence import Evidence, check
from truelift.findings.values import account, unassigned
from truelift.plan.covariates import activity_of
from truelift.plan.experiment import Source
from truelift.plan.windows import HISTORY, Calendar, date_text, dates_text
from truelift.summaries.intake import NO_ID

FEW = 0.2  # of the units, and of the log's rows


def logs_of(evidence: Evidence, calendar: Calendar) -> list[Source]:
    sources = dict.fromkeys(metric.source for metric in calendar.experiment.metrics)
    return [each for each in sources if each and activity_of(each) in evidence.study.activity]


def has_history(evidence: Evidence, source: Source) -> bool:
    return bool(evidence.summaries["activity", activity_of(source)][0])


def coverage_checks(evidence: Evidence, calendar: Calendar) -> Iterator[Check]:
    sources = logs_of(evidence, calendar)
    yield from (_id_match(evidence, calendar, source) for source in sources)
    yield from (_dates(calendar, source) for source in sources)
    yield from (_history(evidence, calendar, source) for source in sources)


def log_account(evidence: Evidence, calendar: Calendar, source: Source) -> Account:
    coverage = calendar.census.coverage[source]
    dated, used = sum(coverage.rows.values()), _rows_used(evidence, source)
    left_out = {
        "no date": coverage.undated,
        NO_ID: coverage.without_id,
        "not of an enrolled unit, or outside its windows": dated - coverage.without_id - used,
    }
    return account(f"rows of {source.name}", dated + coverage.undated, unassigned(left_out))


def _rows_used(evidence: Evidence, source: Source) -> int:
    return int(evidence.summaries["activity", activity_of(source)][:2].sum())


def _id_match(evidence: Evidence, calendar: Calendar, source: Source) -> Check:
    """A log of rare events matches few units too, but then most of its rows are theirs."""
    matched, units = (
        int(evidence.summaries["activity", activity_of(source)][2]),
        evidence.units().sum(),
    )
    first, last = calendar.first_entry, calendar.through(source)
    rows = sum(
        n for day, n in calendar.census.coverage[source].rows.items() if first <= day <= last
    )
    theirs = evidence.summaries["activity", activity_of(source)][1]
    few = matched < FEW * units and theirs < FEW * rows
    status: Status = "fail" if not matched else "warn" if few else "pass"
    opening = "" if status == "pass" else "Few units match any event: only "
    message = (
        f"{opening}{matched:,} of {units:,} units ({matched / units:.1%}) "
        f"have rows in {source.name}."
    )
    remedy = "Check that both tables use the same kind of id, and that their dates overlap."
    return check("id_match", status, message, remedy)


def _dates(calendar: Calendar, source: Source) -> Check:
    coverage, through = calendar.census.coverage[source], calendar.through(source)
    problems = []
    gaps = calendar.gaps(source)
    if gaps and gaps[-1] >= calendar.first_entry:
        problems.append(
            f"It has no rows on {dates_text(gaps)}, so windows over that gap are incomplete."
        )
    expected = calendar.end if calendar.horizon is None else min(calendar.end, calendar.horizon)
    if coverage.last < expected:
        problems.append(
            f"It ends early, on {date_text(coverage.last)} and not {date_text(expected)}, so "
            "windows use only the units that had completed them by then."
        )
    message = f"{source.name} covers {date_text(coverage.first)} to {date_text(through)}."
    if gaps and gaps[-1] < calendar.first_entry:
        message += f" Its history has a gap, with no rows on {dates_text(gaps)}."
    remedy = "Load the missing dates, unless nothing happened on them or they are still to come."
    return check(
        "data_coverage", "warn" if problems else "pass", " ".join([message, *problems]), remedy
    )


def _history(evidence: Evidence, calendar: Calendar, source: Source) -> Check:
    remedy = "Where units were active before enrollment, add 28 to 112 days of their history."
    if not has_history(evidence, source):
        message = f"{source.name} has no history from before enrollment, so there is no A/A test."
        return check("history", "unknown", message, remedy)
    short = calendar.short_history(
        calendar.census.coverage[source], HISTORY["preenrollment_days28"]
    )
    message = f"{source.name} has history from before enrollment."
    return check("history", "pass", f"{message} {short or 'It covers at least 28 days.'}")
