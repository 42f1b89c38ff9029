"""A config in Jetstream's own style, with every feature, against a plain calculation."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from experiments import days, row, rows
from scipy import stats

import truelift
from truelift.store.query import query, to_rows

FILES = {
    "hub/definitions/desktop.toml": """
        [data_sources.daily]
        from_expression = "mozdata.telemetry.clients_daily"
        group_id_column = "group_id"
        experiments_column_type = "simple"
        [metrics.hours]
        data_source = "daily"
        select_expression = '{{agg_sum("hours")}}'
        [metrics.searches]
        data_source = "daily"
        select_expression = '''{{agg_sum("mozfun.map.get_key(counts, 'search')")}}'''
        [segments.data_sources.before]
        from_expression = "mozdata.telemetry.clients_daily"
        group_id_column = "group_id"
        window_start = -7
        window_end = -1
        [segments.regular]
        data_source = "before"
        select_expression = "COUNTIF(hours > 1) >= 2"
    """,
    "hub/definitions/functions.toml": """
        [functions.top]
        definition = "COALESCE(MAX({select_expr}), 0)"
    """,
    "hub/jetstream/defaults/desktop.toml": """
        [metrics]
        daily = ["hours"]
        [metrics.hours.statistics.linear_model_mean.covariate_adjustment]
        period = "preenrollment_week"
        metric = "searches"
        [metrics.hours.statistics.deciles]
        [metrics.hours.statistics.sum]
        [metrics.hours.statistics.empirical_cdf]
        [metrics.hours.statistics.kernel_density_estimate]
    """,
    "hub/jetstream/outcomes/desktop/engagement.toml": """
        friendly_name = "Engagement"
        description = "Long days"
        [parameters.least]
        default = "100"
        [metrics.long_day]
        data_source = "daily"
        select_expression = '{{agg_any("hours > " ~ parameters.least)}}'
        statistics = { binomial = {} }
    """,
    "local.toml": """
        [tables]
        "mozdata.telemetry.clients_daily" = "daily.parquet"
        "mozdata.telemetry.events" = "events.parquet"
    """,
    "my-test.toml": """
        [experiment]
        start_date = "2026-03-02"
        enrollment_period = 2
        end_date = "2026-03-18"
        analysis_unit = "profile_group_id"
        segments = ["regular"]
        outcomes = ["engagement"]
        enrollment_query = '''
            SELECT group_id AS analysis_id, arm AS branch, MIN(DATE(at_time)) AS enrollment_date,
                COUNT(*) AS num_enrollment_events
            FROM `mozdata.telemetry.events`
            WHERE slug = '{{experiment.normandy_slug}}'
                AND DATE(at_time) <= '{{experiment.last_enrollment_date_str}}'
            GROUP BY 1, 2
        '''
        [experiment.exposure_signal]
        name = "busy"
        friendly_name = "Busy"
        description = "A busy day"
        data_source = "daily"
        select_expression = "hours > 3"
        window_end = "analysis_window_end"
        [parameters.least]
        value = "5"
        [metrics]
        weekly = ["hours"]
        overall = ["hours", "searches", "paint", "per_hour", "dau", "longest", "odd"]
        [metrics.searches.statistics.bootstrap_mean]
        drop_highest = 0.05
        [metrics.searches.statistics.count]
        pre_treatments = [{ name = "censor_values_below_threshold", threshold = 10 }]
        [metrics.paint]
        data_source = "daily"
        select_expression = "SUM(mozfun.hist.extract(paint).sum)"
        [metrics.paint.statistics.linear_model_mean]
        pre_treatments = [
            "remove_nulls", "normalize_over_analysis_period", { name = "log", base = 2 },
            "remove_indefinites", { name = "censor_highest_values", fraction = 0.9 },
            { name = "censor_lowest_values", fraction = 0.1 },
        ]
        [metrics.per_hour]
        depends_on = ["searches", "hours"]
        statistics.population_ratio = { numerator = "searches", denominator = "hours" }
        [metrics.dau]
        data_source = "daily"
        select_expression = "COUNT(DISTINCT submission_date)"
        statistics.per_client_dau_impact.covariate_adjustment.period = "none"
        [metrics.longest]
        data_source = "daily"
        select_expression = "NULLIF({{top('hours')}}, 0)"
        [metrics.longest.statistics.linear_model_mean]
        pre_treatments = ["zero_fill", { name = "censor_values_above_threshold", threshold = 6 }]
        [metrics.odd]
        data_source = "daily"
        select_expression = "SUM(mozfun.norm.nothing(hours))"
    """,
}


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    folder, random, size = tmp_path_factory.mktemp("jetstream"), np.random.default_rng(0), 400
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    units = pd.DataFrame(
        {
            "branch": random.choice(["control", "treatment"], size),
            "entry": random.integers(3, size=size),
        }
    )
    events = {"group_id": units.index, "arm": units["branch"], "slug": "my-test"}
    pd.DataFrame(events | {"at_time": days(units["entry"] + 0.4)}).to_parquet(
        folder / "events.parquet"
    )
    unit, date = (random.random((size, 47)) < random.random((size, 1))).nonzero()
    log = pd.DataFrame(
        {
            "unit": unit,
            "date": date - 30,
            "hours": random.gamma(2, size=len(unit)),
            "searches": random.poisson(2, len(unit)),
            "paint": random.integers(1, 99, len(unit)),
            "tagged": random.random(len(unit)) < 0.5,
        }
    )
    pairs = pa.list_(pa.struct({"key": pa.string(), "value": pa.int64()}))
    daily = {
        "group_id": unit,
        "submission_date": days(log["date"]).dt.date,
        "hours": log["hours"],
        "counts": pa.array([[("other", 9), ("search", n)] for n in log["searches"]], pairs),
        "paint": [json.dumps({"sum": n, "values": {"1": 1}}) for n in log["paint"]],
        "experiments": pa.array(
            [[("my-test" if tag else "other", "x")] for tag in log["tagged"]],
            pa.map_(pa.string(), pa.string()),
        ),
    }
    pq.write_table(pa.table(daily), folder / "daily.parquet")
    result = truelift.run(
        folder / "my-test.toml",
        defaults=[folder / "local.toml"],
        library=folder / "hub",
        app="desktop",
        out=folder,
    )

    log["age"] = log["date"] - units["entry"].to_numpy()[unit]

    def total(values, first=0, last=13, how="sum"):
        kept = log["age"].between(first, last) & ((log["age"] != 0) | log["tagged"])
        return values[kept].groupby(log["unit"]).agg(how).reindex(units.index)

    return result, folder, units["branch"] == "treatment", log, total


def gap(values, treated):
    return values[treated].mean() - values[~treated].mean()


def test_adjusted_means_by_segment_and_basis(experiment):
    result, _, treated, log, total = experiment
    regular = total(log["hours"] > 1, -7, -1).fillna(0) >= 2
    for period, index, first, last in [("day", 1, 0, 0), ("week", 2, 7, 13), ("overall", 1, 0, 13)]:
        busy = log["unit"][(log["hours"] > 3) & (log["age"] >= 0) & (log["date"] <= 2 + last)]
        y, z = total(log["hours"], first, last).fillna(0), total(log["searches"], -7, -1).fillna(0)
        for segment, basis, kept in [
            ("all", "enrollments", y.notna()),
            ("regular", "exposures", regular & y.index.isin(busy)),
        ]:
            design = np.column_stack([np.ones(len(y)), treated, z])[kept]
            found = row(
                result,
                metric="hours",
                period=period,
                window_index=index,
                segment=segment,
                analysis_basis=basis,
            )
            assert found["point"] == pytest.approx(np.linalg.lstsq(design, y[kept])[0][1])


def test_pre_treatments(experiment):
    result, _, treated, log, total = experiment
    paint = np.log2(total(log["paint"]) / 14)
    paint = paint.where(paint < paint.quantile(0.9))
    paint = paint.where(paint > paint.quantile(0.1))
    longest = total(log["hours"], how="max").fillna(0)
    for metric, values in [("paint", paint), ("longest", longest.where(longest < 6))]:
        found = row(result, metric=metric, comparison=None)
        assert [found["n"], found["point"]] == pytest.approx(
            [values[treated].count(), values[treated].mean()]
        )


def test_every_other_statistic(experiment):
    result, _, treated, log, total = experiment
    hours, searches = (total(log[name]).fillna(0) for name in ("hours", "searches"))

    def point(metric, statistic, comparison=None, **more):
        return row(result, metric=metric, statistic=statistic, comparison=comparison, **more)[
            "point"
        ]

    assert point("hours", "sum") == pytest.approx(hours[treated].sum())
    assert point("searches", "count") == (searches[treated] > 10).sum()
    assert point("identity", "count") == treated.sum()
    assert point("searches", "mean") == pytest.approx(
        searches.clip(upper=np.ceil(searches.quantile(0.95)))[treated].mean(), rel=0.002
    )
    long_days = (total(log["hours"] > 5).fillna(0) > 0)[treated]
    assert point("long_day", "binomial") == pytest.approx(
        (long_days.sum() + 1) / (len(long_days) + 2)
    )
    ratios = [searches[each].sum() / hours[each].sum() for each in (treated, ~treated)]
    assert point("per_hour", "population_ratio") == pytest.approx(ratios[0])
    active = total(log["date"], how="nunique").fillna(0)
    assert point("dau", "per_client_dau_impact", "difference") == pytest.approx(
        400 * gap(active, treated)
    )
    ordered = np.sort(hours[treated])
    weights = stats.binom.pmf(np.arange(len(ordered)), len(ordered) - 1, 0.5)
    assert point("hours", "deciles", parameter=0.5) == pytest.approx(weights @ ordered, rel=0.005)
    where = {
        "metric": "hours",
        "period": "overall",
        "branch": "treatment",
        "segment": "all",
        "analysis_basis": "enrollments",
    }
    grid, shares = np.array(
        [(r["parameter"], r["point"]) for r in rows(result, statistic="empirical_cdf", **where)]
    ).T
    assert shares[1:-1] == pytest.approx(stats.ecdf(ordered).cdf.evaluate(grid)[1:-1])
    grid, density = np.array(
        [
            (r["parameter"], r["point"])
            for r in rows(result, statistic="kernel_density_estimate", **where)
        ]
    ).T
    assert density == pytest.approx(stats.gaussian_kde(ordered)(grid), rel=0.01)


def test_an_untranslatable_function_fails_its_metric_alone(experiment):
    (error,) = experiment[0].errors
    assert error["metric"] == "odd" and "mozfun.norm.nothing" in error["message"]


def test_jetstreams_tables_and_files(experiment):
    _, folder, *_ = experiment
    sql = """SELECT DISTINCT metric FROM statistics_my_test_preenrollment_week_1
        WHERE comparison = 'relative_uplift' AND comparison_to_branch = 'control'
            AND statistic != 'deciles' AND analysis_basis = 'exposures'"""
    assert len(to_rows(query(sql, folder))) == 7
    weekly = json.loads((folder / "my-test/statistics/statistics_my_test_weekly.json").read_text())
    assert {each["window_index"] for each in weekly} == {"1", "2"}
    metadata = json.loads((folder / "my-test/metadata/metadata_my_test.json").read_text())
    assert metadata["outcomes"]["engagement"]["metrics"] == ["long_day"]
