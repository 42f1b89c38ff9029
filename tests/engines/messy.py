"""A simulated experiment with the faults of real logs, and a config that uses every feature."""

import datetime

import numpy as np
import pyarrow as pa

START = np.datetime64("2026-03-02T00:00", "us")  # New York's clocks change six days later
HOUR, DAY = np.timedelta64(1, "h"), np.timedelta64(1, "D")
BRANCHES = np.array(["control", "blue", "o'brien\\"])


def tables(units=3000, seed=7):
    rng = np.random.default_rng(seed)
    ids = 1000 + rng.permutation(units)
    day = rng.integers(0, 8, units)
    enrolled = START + day * DAY + 5 * HOUR + rng.integers(0, 23 * 3600, units).astype("m8[s]")
    branch = np.where(  # the split changes on the fifth day
        day < 4, rng.choice(3, units, p=[0.7, 0.15, 0.15]), rng.choice(3, units)
    )
    level = rng.lognormal(0, 0.6, units)
    return {
        "enrollments": _enrollments(rng, ids, branch, enrolled),
        "orders": _orders(rng, ids, branch, enrolled, level),
        "visits": _visits(rng, ids, level),
    }


def _enrollments(rng, ids, branch, enrolled):
    units = len(ids)
    repeated, tied, strays = np.split(rng.choice(units, 210, replace=False), [100, 200])
    rows = np.concatenate([np.arange(units), repeated, tied, strays])
    times, codes, size = enrolled[rows], branch[rows], len(rows)
    times[units : units + 100] += 30 * HOUR
    codes[-10:] = (codes[-10:] + 1) % 3
    labels = BRANCHES[codes].astype(object)
    labels[(codes == 0) & (rng.random(size) < 0.02)] = "Control "
    seen = times + rng.integers(-1, 6, size) * DAY

    def sometimes_null(values, share=0.003, kind=None):
        return pa.array(values, kind, mask=rng.random(size) < share)

    table = pa.table(
        {
            "user_id": sometimes_null(ids[rows]),
            "Branch": sometimes_null(labels),
            "enrolled at": sometimes_null(times, kind=pa.timestamp("us", "UTC")),
            "seen_at": sometimes_null(seen, 0.2, pa.timestamp("us", "UTC")),
            # Tied rows differ here. By bytes "Zed" is first; by a dictionary it is last.
            "country": sometimes_null(rng.choice(["Zed", "apple", "Ägypten"], size), 0.1),
            "plan": pa.array(rng.choice(["Zed", "apple"], size)),
        }
    )
    return table.take(rng.permutation(size))


def _orders(rng, ids, branch, enrolled, level):
    """Ids are text here, times have no zone, and blue's lift fades."""
    owner = np.repeat(np.arange(len(ids)), rng.poisson(16 * level))
    size = len(owner)
    times = START + rng.integers(-35 * 86400, 24 * 86400, size).astype("m8[s]")
    age = (times - enrolled[owner]) / DAY
    lift = 1 + (branch[owner] == 1) * (age > 0) * np.exp(-np.abs(age) / 3)
    amount = rng.lognormal(2, 0.7, size) * lift
    amount[rng.random(size) < 0.002] = np.nan
    texts = np.char.add(ids[owner].astype(str), rng.choice(["", ".0"], size)).astype(object)
    texts[rng.random(size) < 0.01] = "guest"
    return pa.table(
        {
            "user_id": pa.array(texts, mask=rng.random(size) < 0.01),
            "ordered_at": pa.array(times, mask=rng.random(size) < 0.001),
            "amount": pa.array(amount, mask=rng.random(size) < 0.02),
            "price": pa.array(rng.integers(1, 5000, size) / 100).cast(pa.decimal128(9, 2)),
            "items": rng.integers(1, 40, size),
            "seconds": rng.exponential(30, size),
            "product": rng.choice(["a", "A", "b", "c d", "é", "7"], size),
            "gift": pa.array(rng.random(size) < 0.1, mask=rng.random(size) < 0.05),
        }
    )


def _visits(rng, ids, level):
    """Ids are floats here, and times are dates."""
    owner = np.repeat(np.arange(len(ids)), rng.poisson(8 * level))
    size = len(owner)
    return pa.table(
        {
            "client_id": np.where(rng.random(size) < 0.01, np.nan, ids[owner]),
            "submission_date": (START + rng.integers(-20, 24, size) * DAY).astype("M8[D]"),
            "pages": pa.array(rng.integers(0, 9, size), pa.int32()),
        }
    )


def config(metrics, **experiment):
    """The tables are named in SQL, so each engine may hold them in its own way."""
    return {
        "experiment": {
            "start_date": datetime.date(2026, 3, 2),
            "enrollment_period": 7,
            "timezone": "America/New_York",
            **experiment,
        },
        "enrollments": {
            "from_expression": "enrollments",
            "client_id_column": "user_id",
            "enrollment_date_column": "enrolled at",
        },
        "data_sources": {
            "orders": {
                "from_expression": "orders",
                "client_id_column": "user_id",
                "submission_date_column": "ordered_at",
            },
            "visits": {"from_expression": "(SELECT * FROM visits WHERE pages < 8)"},
        },
        "metrics": {"weekly": list(metrics), "overall": list(metrics), **metrics},
    }


def metric(sql, source="orders", **statistics):
    return {"data_source": source, "select_expression": sql} | (
        {"statistics": statistics} if statistics else {}
    )


def simple():
    return config({"revenue": metric("SUM(amount)")})


def means():
    capped = {"drop_highest": 0.013, "covariate_adjustment": {"period": "preenrollment_week"}}
    ratio = {"population_ratio": {"numerator": "revenue", "denominator": "orders"}}
    found = config(
        {
            "revenue": metric("SUM(amount)"),
            "orders": metric("COUNT(*)"),
            "items": metric("SUM(items)", linear_model_mean=capped),
            "spend": metric("SUM(price)", linear_model_mean=capped),
            "basket": metric("AVG(amount)"),
            "longest": metric("MAX(seconds)"),
            "products": metric("COUNT(DISTINCT product)"),
            "typical": metric("MEDIAN(seconds)"),
            "planned": metric("SUM(CASE WHEN e.plan = 'Zed' THEN pages END)", "visits"),
            "order_value": {"depends_on": ["revenue", "orders"], "statistics": ratio},
        },
        segments=["regular"],
    )
    found["metrics"]["daily"] = ["revenue"]
    found["enrollments"] |= {"segment_columns": ["country"], "exposure_date_column": "seen_at"}
    found["segments"] = {
        "regular": {"data_source": "before", "select_expression": "COUNT(*) > 2"},
        "data_sources": {
            "before": {"from_expression": "visits", "window_start": -14, "window_end": -1}
        },
    }
    return found


def distributions():
    """In Jetstream's manner: BigQuery's SQL, an enrollment query and an exposure signal."""
    censor = {"name": "censor_highest_values", "fraction": 0.987}
    found = config(
        {
            "gave": metric("{{agg_any('gift')}}", binomial={}),
            "large": metric("COUNTIF(items > 30)", bootstrap_mean={}, count={}, sum={}),
            "per_item": metric(
                "SAFE_DIVIDE(SUM(seconds), SUM(items))",
                bootstrap_mean={"drop_highest": 0.005, "pre_treatments": ["remove_nulls"]},
                deciles={"pre_treatments": [censor]},
            ),
            "seconds": metric(
                "{{agg_sum('seconds')}}",
                empirical_cdf={"grid_size": 16},
                kernel_density_estimate={"grid_size": 16},
                per_client_dau_impact={},
            ),
            "days": metric("COUNT(DISTINCT DATE(ordered_at))"),
            "pages": metric("COALESCE(SUM(LEAST(pages, 5) / 2), 0)", "visits"),
        },
        sql_dialect="bigquery",
        end_date=datetime.date(2026, 3, 24),
        enrollment_query="SELECT CAST(user_id AS STRING) AS analysis_id, `Branch` AS branch, "
        "DATE(`enrolled at`) AS enrollment_date FROM enrollments",
        exposure_signal={
            "name": "browsed",
            "data_source": "visits",
            "select_expression": "pages > 1",
            "window_end": "analysis_window_end",
        },
    )
    del found["enrollments"]
    return found
