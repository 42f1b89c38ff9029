"""Simulated inputs for the timings. Files are written once, and kept in a folder."""

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import duckdb
import numpy as np

START, ENROLLMENT_DATES, HISTORY = date(2026, 3, 2), 7, 28


@dataclass(frozen=True)
class Logs:
    """Each unit has a row on about half of its days: 31 rows at the defaults."""

    units: int = 1_000_000
    days: int = 28
    metrics: int = 5
    branches: int = 2
    segments: int = 0
    uuids: bool = False
    shuffled: bool = False
    suffix: str = "parquet"
    hard_metrics: bool = False

    @property
    def expressions(self):
        sums = {
            f"m{k}": f"SUM(x{k % 5} * {1 + k // 5})" if k > 4 else f"SUM(x{k})"
            for k in range(self.metrics)
        }
        hard = {"m3": "COUNT(DISTINCT item)", "m4": "SUM(x0) / SUM(x1)"}
        return sums | hard if self.hard_metrics else sums

    def files(self, folder: Path):
        """The paths of the enrollments and the events."""
        ids = "uuid" if self.uuids else "int"
        order = "shuffled" if self.shuffled else "dated"
        enrollments = folder / f"units-{self.units}-{ids}-{self.branches}-{self.segments}"
        events = folder / f"events-{self.units}-{ids}-{self.days}-{order}"
        enrollments, events = (
            path.with_suffix(f".{self.suffix}") for path in (enrollments, events)
        )
        unit = "CAST(CAST(MD5(CAST(u AS TEXT)) AS UUID) AS TEXT)" if self.uuids else "u"
        code = f"HASH(CONCAT(u, 'branch')) % {self.branches}"
        _write(
            enrollments,
            f"""SELECT {unit} AS client_id,
                    CASE {code} WHEN 0 THEN 'control' ELSE 'treatment-' || {code} END AS branch,
                    DATE '{START}' + CAST(HASH(CONCAT(u, 'date')) % {ENROLLMENT_DATES} AS INT)
                        AS enrollment_date,
                    'c' || HASH(CONCAT(u, 'country')) % {max(self.segments, 1)} AS country
                FROM RANGE({self.units}) AS units(u)""",
        )
        level = "(0.2 + POW(HASH(HASH(u)) % 1000 / 600, 3))"
        draws = [f"(HASH(HASH(u * 1000 + d + 99) // 8 + {k}) % 9973 + 1) / 9974" for k in range(5)]
        values = ", ".join(
            f"CAST(-3 * {level} * LN({draw}) AS INT) + 1 AS x{k}"
            if k % 2
            else f"ROUND(-{level} * LN({draw}), 2) AS x{k}"
            for k, draw in enumerate(draws)
        )
        dates = range(-HISTORY, ENROLLMENT_DATES + self.days)
        queries = [
            f"""SELECT {unit} AS client_id, DATE '{START}' + d AS submission_date, {values},
                    CAST(HASH(u * 9 + CAST(HASH(d) % 9 AS INT)) % 5000 AS INT) AS item
                FROM RANGE({self.units}) AS units(u), (SELECT {day} AS d)
                WHERE HASH(u * 1000 + d + 99) % 1000 < 492"""
            for day in dates
        ]
        order = " ORDER BY HASH(CONCAT(client_id, submission_date))" if self.shuffled else ""
        _write(events, f"FROM ({' UNION ALL '.join(queries)}){order}")
        return enrollments, events

    def config(self, folder: Path):
        enrollments, events = self.files(folder)
        end = START + timedelta(ENROLLMENT_DATES - 1 + self.days)
        metrics = {
            name: {"data_source": "events", "select_expression": sql}
            for name, sql in self.expressions.items()
        }
        return {
            "experiment": {
                "start_date": str(START),
                "enrollment_period": ENROLLMENT_DATES - 1,
                "end_date": str(end),
            },
            "enrollments": {
                "path": str(enrollments),
                "segment_columns": ["country"] * bool(self.segments),
            },
            "data_sources": {"events": {"path": str(events)}},
            "metrics": {period: list(metrics) for period in ("daily", "weekly", "overall")}
            | metrics,
        }


def connect():
    connection = duckdb.connect()
    connection.sql("SET enable_progress_bar = false")
    return connection


def _write(path: Path, sql: str):
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_stem("partial")
        connect().sql(f"COPY ({sql}) TO '{partial}'")
        partial.rename(path)


def table(rows, metrics=1, branches=3):
    """A Polars frame with text labels, and a covariate z for each metric y."""
    import polars as pl

    random = np.random.default_rng(0)
    codes = random.integers(branches, size=rows, dtype=np.uint8)
    columns = {
        "branch": pl.Series(["control", *(f"treatment-{k}" for k in range(1, branches))]).gather(
            codes
        )
    }
    for k in range(metrics):
        columns[f"z{k}"] = random.gamma(2, size=rows)
        columns[f"y{k}"] = columns[f"z{k}"] + random.gamma(2, size=rows) + 0.05 * codes
    return pl.DataFrame(columns)


def panel(rows, as_logged=False, days=25):
    """A pandas frame with a row for each unit and day, and a lift that fades.

    Branches and days are integers, or `as_logged`, text and timestamps.
    """
    import pandas as pd

    random, units = np.random.default_rng(0), rows // days
    unit, day = np.tile(np.arange(units), days), np.arange(days).repeat(units)
    treated = random.integers(2, size=units)[unit]
    mean = 5 * random.lognormal(0, 0.8, units)[unit] * (1 + 0.1 * treated * np.exp(-day / 5))
    if as_logged:
        treated = pd.array(["control", "treatment"], "str").take(treated)
        day = np.datetime64(START, "us") + day.astype("m8[D]")
    return pd.DataFrame(
        {"unit": unit, "treated": treated, "day": day, "y": random.poisson(mean) * 1.0}
    )
