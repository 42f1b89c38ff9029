"""Simulated logs, and short ways to run them and read the result."""

import numpy as np
import pandas as pd

import truelift

START = pd.Timestamp("2026-03-02")


def days(offsets):
    return START + pd.to_timedelta(offsets, unit="D")


def enrollments(random, units=600, dates=3, treated=0.5):
    entry = random.integers(dates, size=units)
    share = treated(entry) if callable(treated) else treated
    return pd.DataFrame(
        {
            "client_id": np.arange(units),
            "branch": np.where(random.random(units) < share, "treatment", "control"),
            "enrollment_date": days(entry),
        }
    )


def events(random, units, *, level=None, lift=0.0, history=35, last=16, begins=0, drift=0.0):
    """Poisson amounts on about 70% of each unit's days. Treatment begins at the age `begins`."""
    level = random.lognormal(0, 0.7, len(units)) if level is None else level
    dates = np.arange(-history, last + 1)
    unit, date = (random.random((len(units), len(dates))) < 0.7).nonzero()
    age = dates[date] - (units["enrollment_date"] - START).dt.days.to_numpy()[unit]
    treated = (units["branch"] == "treatment").to_numpy()[unit] & (age >= begins)
    mean = 4 * level[unit] * (1 + lift * treated) * np.exp(drift * dates[date])
    return pd.DataFrame(
        {
            "client_id": units["client_id"].to_numpy()[unit],
            "submission_date": days(dates[date]),
            "amount": random.poisson(mean).astype(float),
        }
    )


def logs(seed=0, units=600, **options):
    random = np.random.default_rng(seed)
    enrolled = enrollments(random, units)
    return enrolled, events(random, enrolled, **options)


def config(metrics=None, periods=("overall",), period=None, statistics=None, **experiment):
    """By default three enrollment dates and an overall window of days 0 to 13."""
    metrics = metrics or {"amount": "SUM(amount)"}
    if period:
        statistics = {"linear_model_mean": {"covariate_adjustment": {"period": period}}}
    own = {"statistics": statistics} if statistics else {}
    settings = {"enrollment_period": 2, "end_date": "2026-03-18", **experiment}
    return {
        "experiment": {key: value for key, value in settings.items() if value is not None},
        "enrollments": {"from_expression": "units"},
        "data_sources": {"log": {"from_expression": "log"}},
        "metrics": {
            **{each: list(metrics) for each in periods},
            **{
                name: {"data_source": "log", "select_expression": sql, **own}
                for name, sql in metrics.items()
            },
        },
    }


def run(units, log, settings=None, **options):
    return truelift.run(settings or config(), tables={"units": units, "log": log}, **options)


def rows(result, **wanted):
    return [row for row in result.statistics if wanted.items() <= row.items()]


def row(result, **wanted):
    """By default, the treatment's overall difference from the control."""
    wanted = {
        "statistic": "mean_lm",
        "period": "overall",
        "segment": "all",
        "analysis_basis": "enrollments",
        "branch": "treatment",
        "comparison": "difference",
        **wanted,
    }
    if wanted["comparison"]:
        wanted.setdefault("comparison_to_branch", result.experiment["control"])
    (found,) = rows(result, **wanted)
    return found


def check(result, name, metric=None):
    (found,) = (c for c in result.checks if c["check"] == name and c["metric"] == metric)
    return found


def left_out(result, subject):
    (account,) = (a for a in result.to_dict()["accounting"] if a["subject"] == subject)
    assert account["total"] == account["used"] + sum(each["count"] for each in account["left_out"])
    return {(each["reason"], each["branch"]): each["count"] for each in account["left_out"]}


def figures(found):
    return [found[key] for key in ("point", "lower", "upper")]
