"""Window values against a plain loop over units."""

import statistics

import numpy as np
import pandas as pd
import pytest
from experiments import config, days, rows, run
from hypothesis import given, settings
from hypothesis import strategies as st

METRICS = {
    "SUM(x)": sum,
    "COUNT(x)": len,
    "AVG(x)": lambda xs: statistics.mean(xs) if xs else None,
    "MIN(x)": lambda xs: min(xs, default=None),
    "COALESCE(MAX(x), -9)": lambda xs: max(xs, default=-9),
    "COUNT(DISTINCT x)": lambda xs: len(set(xs)),
    "BOOL_OR(x > 2)": lambda xs: any(x > 2 for x in xs),
    "SUM(x) FILTER (WHERE x > 0) - COUNT_IF(x = 1)": lambda xs: sum(x for x in xs if x > 1),
    "SUM(x * x) / SUM(x)": lambda xs: sum(x * x for x in xs) / sum(xs) if sum(xs) else None,
    "CASE WHEN SUM(x) > 3 AND COUNT(x) > 1 THEN 2 ELSE 0 END": lambda xs: (
        2 * (sum(xs) > 3 and len(xs) > 1)
    ),
    "MEDIAN(x)": lambda xs: statistics.median(xs) if xs else None,
    "ABS(SUM(x)) + COUNT(DISTINCT x)": lambda xs: abs(sum(xs)) + len(set(xs)),
}
LENGTHS = {"day": 1, "week": 7, "days28": 28}
HISTORY = {"preenrollment_week": (-7, -1), "preenrollment_days28": (-28, -1)}


def windows(last, period):
    for name, length in LENGTHS.items():
        for index in range(1, (last + 1) // length + 1):
            yield name, index, ((index - 1) * length, index * length - 1), True
    yield "overall", 1, (0, last if period is None else last - period - 1), period is not None
    yield from ((name, 1, span, True) for name, span in HISTORY.items())


@settings(max_examples=8)
@given(st.integers(0, 2**32), st.integers(5, 31), st.sampled_from([None, 0, 4]), st.booleans())
def test_every_window_matches_a_plain_loop(seed, last, period, spill):
    random = np.random.default_rng(seed)
    entry = np.append([0, 0], random.integers(5 if period is None else period + 1, size=18))
    units = pd.DataFrame(
        {
            "client_id": range(20),
            "branch": ["control", "treatment"] * 10,
            "enrollment_date": days(entry),
        }
    )
    who, when = (
        random.integers(22, size=400),
        np.append([last, -3], random.integers(-40, last + 1, size=398)),
    )
    values = np.where(random.random(400) < 0.1, np.nan, random.integers(-2, 6, size=400))
    log = pd.DataFrame({"client_id": who, "submission_date": days(when), "x": values})
    names = {f"m{index}": sql for index, sql in enumerate(METRICS)}
    settings = config(
        names,
        ["daily", "weekly", "28_day", "overall"],
        "none",
        enrollment_period=period,
        end_date=None,
    )
    with pytest.MonkeyPatch.context() as patch:
        if spill:
            patch.setattr("truelift.engines.cells.job.Job.bytes_per_unit", 4e6)
        result = run(units, log, settings, memory_limit="64MB")

    expected = {}
    for name, index, (first, final), must_complete in windows(last, period):
        done = [unit for unit in range(20) if not must_complete or entry[unit] + final <= last]
        inside = (
            (when[:, None] - entry >= first)
            & (when[:, None] - entry <= final)
            & (values == values)[:, None]
        )
        for metric, sql in names.items():
            for parity, branch in enumerate(["control", "treatment"]):
                found = [
                    METRICS[sql](values[inside[:, u] & (who == u)].tolist())
                    for u in done
                    if u % 2 == parity
                ]
                found = [value for value in found if value is not None]
                expected[metric, name, index, branch] = [
                    len(found),
                    np.mean(found) if found else None,
                ]
    actual = {
        (row["metric"], row["period"], row["window_index"], row["branch"]): [row["n"], row["point"]]
        for row in rows(result, statistic="mean_lm", comparison=None)
    }
    assert not result.errors
    assert actual.keys() == expected.keys()
    assert all(actual[key] == pytest.approx(expected[key], abs=1e-9) for key in expected)
