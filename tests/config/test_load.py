import copy
import glob
import json
from datetime import date

import duckdb
import pytest
from config_samples import BASE, config, metric

from truelift.config.load import load
from truelift.errors import InputError
from truelift.plan.experiment import Sql
from truelift.plan.statistics import Adjustment, PreTreatment, Statistic
from truelift.sql.parse import parse_expression, parse_rows
from truelift.sql.render import render


def test_a_minimal_dict_gets_the_defaults_and_is_not_changed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = config()
    before = copy.deepcopy(given)
    experiment = load(given)
    (revenue,) = experiment.metrics
    assert given == before
    assert (experiment.slug, experiment.warnings) == ("experiment", ())
    assert experiment.enrollments.source.rows == str(tmp_path / "enrollments.csv")
    assert revenue.statistics == (Statistic("linear_model_mean"),)
    assert revenue.source.id_column == Sql("client_id")
    assert revenue.source.time_column == Sql("submission_date")
    assert revenue.source.day0_condition is None


def test_experiment_settings():
    experiment = load(
        config("""
        [experiment]
        start_date = 2026-03-02
        end_date = "2026-4-5"
        enrollment_period = 6.0
        reference_branch = 0
        branches = [0, "new"]
        timezone = "europe/berlin"
        correction = "bh"
        planned_units = 5e4
        """)
    )
    assert (experiment.start_date, experiment.end_date) == (date(2026, 3, 2), date(2026, 4, 5))
    assert (experiment.enrollment_period, experiment.planned_units) == (6, 50_000)
    assert (experiment.reference_branch, experiment.ratios) == ("0", {"0": 1, "new": 1})
    assert (experiment.timezone, experiment.correction) == ("Europe/Berlin", "benjamini_hochberg")
    assert load(config("experiment.reference_branch = nan")).reference_branch is None


def test_paths_start_at_the_file_that_wrote_them(write):
    data = write("shared [old]/data/events-1.csv", "")
    literal = write("shared [old]/users[1].csv", "")
    defaults = write(
        "shared [old]/defaults.toml",
        "[tables]\nraw.events = 'data\\events-*.csv'\n\"raw.users\" = 'users[1].csv'",
    )
    path = write("tests/my-test.v2.toml", BASE)
    experiment = load(path, defaults=[defaults])
    assert experiment.slug == "my-test.v2"
    assert glob.glob(experiment.tables["raw.events"]) == [str(data)]
    assert glob.glob(experiment.tables["raw.users"]) == [str(literal)]
    assert experiment.enrollments.source.rows == str(path.parent / "enrollments.csv")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_config_saved_on_windows(tmp_path, encoding):
    path = tmp_path / "test.toml"
    path.write_bytes(f'description = "Café"\n{BASE}'.replace("\n", "\r\n").encode(encoding))
    assert load(path).description == "Café"


def test_defaults_add_guardrails_and_each_expression_keeps_its_dialect(write):
    defaults = write(
        "defaults.toml",
        """
        experiment.sql_dialect = "bigquery"
        metrics.guardrails = ["crashes"]
        [metrics.crashes]
        data_source = "events"
        select_expression = "COUNTIF(crashed)"
        bigger_is_better = false
        """,
    )
    assert metric(load(config(), defaults=[defaults]), "revenue").expression.dialect == "bigquery"
    experiment = load(config('experiment.sql_dialect = "duckdb"'), defaults=[defaults])
    revenue, crashes = experiment.metrics
    assert (revenue.expression.dialect, crashes.expression.dialect) == ("duckdb", "bigquery")
    assert (crashes.guardrail, crashes.bigger_is_better) == (True, False)
    assert crashes.periods == {"week", "overall"}


def test_statistics_and_the_metrics_that_they_read():
    experiment = load(
        config("""
        [metrics]
        28_day = ["per_order"]
        orders = { data_source = "events", select_expression = "COUNT(*)" }
        visits = { data_source = "events", select_expression = "COUNT(DISTINCT day)" }
        [metrics.per_order]
        depends_on = ["revenue", "orders"]
        statistics.population_ratio = { numerator = "revenue", denominator = "orders" }
        [metrics.revenue.statistics.linear_model_mean]
        pre_treatments = ["remove_nulls", "log", { name = "log", base = 2 }]
        confidence_interval = 0.9
        drop_highest = 0.01
        variance = "classical"
        covariate_adjustment = { period = "preenrollment_days_28", metric = "visits" }
        """)
    )
    assert metric(experiment, "revenue").statistics == (
        Statistic(
            pre_treatments=(
                PreTreatment("remove_nulls"),
                PreTreatment("log", 10),
                PreTreatment("log", 2),
            ),
            drop_highest=0.01,
            level=0.9,
            adjustment=Adjustment("preenrollment_days28", ("visits",)),
            variance="classical",
        ),
    )
    assert metric(experiment, "per_order").expression is None
    assert {each.name: set(each.periods) for each in experiment.metrics} == {
        "revenue": {"overall"},
        "per_order": {"days28"},
        "orders": set(),
        "visits": set(),
    }


def test_an_enrollment_query_with_its_dates_and_analysis_unit():
    given = config("""
        [experiment]
        start_date = "2026-01-30"
        enrollment_period = 3
        analysis_unit = "profile_group_id"
        enrollment_query = '''SELECT * FROM e WHERE slug = '{{experiment.normandy_slug}}'
            AND day <= '{{ experiment.last_enrollment_date_str }}' '''
        """)
    table = {"enrollments": given.pop("enrollments") | {"branch_column": "arm"}}
    experiment = load(given, defaults=[table])
    enrollments = experiment.enrollments
    assert "'experiment'" in enrollments.source.rows.text
    assert "'2026-02-02'" in enrollments.source.rows.text
    assert enrollments.source.id_column.text == "analysis_id"
    assert enrollments.branch_column.text == "branch"
    assert enrollments.other_id_columns == ("profile_group_id", "client_id")
    assert experiment.metrics[0].source.id_column.text == "profile_group_id"

    del given["experiment"]["start_date"]
    with pytest.raises(InputError, match="Set start_date under"):
        load(given)
    assert "'2000-01-04'" in load(given, need_data=False).enrollments.source.rows.text


def test_segments_and_the_exposure_signal():
    experiment = load(
        config("""
        [experiment]
        segments = ["new"]
        [experiment.exposure_signal]
        data_source = "events"
        select_expression = "saw"
        window_start = -1
        window_end = 0
        [segments.new]
        data_source = "past"
        select_expression = "COUNT(*) = 0"
        window_start = -7
        [segments.data_sources.past]
        from_expression = "past"
        window_start = -28
        window_end = -1
        """)
    )
    (segment,), signal = experiment.segments, experiment.exposure_signal
    assert (segment.window_start, segment.window_end) == (-7, -1)
    assert (signal.window_start, signal.window_end) == (-1, "enrollment_end")


@pytest.mark.parametrize(
    ("kind", "column"),
    [
        ("simple", "MAP {tag: 'a'} AS experiments"),
        ("native", "[{'key': tag, 'value': {'branch': 'a'}}] AS experiments"),
        ("glean", "{'experiments': MAP {tag: {'branch': 'a'}}} AS ping_info"),
        ("events_stream", "JSON_OBJECT('experiment', tag) AS event_extra"),
    ],
)
def test_day_0_rows_count_where_they_are_tagged(write, kind, column):
    text = BASE.replace('parquet"', f'parquet"\nexperiments_column_type = "{kind}"')
    condition = load(write("o'brien.toml", text)).metrics[0].source.day0_condition
    rows = f"(SELECT tag, {column} FROM (VALUES ('o''brien'), ('other')) AS t(tag)) AS ds"
    query = f"SELECT tag FROM {rows} WHERE {render(parse_expression(condition), 'duckdb')}"
    assert duckdb.sql(query).fetchall() == [("o'brien",)]


@pytest.mark.parametrize(
    ("join", "other", "expected"),
    [
        ("", "", [(10, 3)]),
        ('relationship = "one_to_many"', "", [(10, 3), (20, None)]),
        ('on_expression = "events.amount > extra.n"', "", [(10, 3), (20, 3)]),
        ("", 'client_id_column = "CAST(client_id AS INT64) + 1"', [(20, 3)]),
    ],
)
def test_joins_compose_files_and_queries_of_any_dialect(join, other, expected):
    extra = "(SELECT 1 AS client_id, 5 AS submission_date, CAST(x AS INT64) AS n FROM halves)"
    defaults = config(f"""
        experiment.sql_dialect = "bigquery"
        [data_sources.extra]
        from_expression = "{extra}"
        {other}
        """)
    given = config(f'experiment.sql_dialect = "duckdb"\n[data_sources.events.joins.extra]\n{join}')
    experiment = load(given, defaults=[defaults])
    ((name, path),) = experiment.tables.items()
    assert path.endswith("events/*.parquet")
    events = "FROM (VALUES (1, 5, 10), (2, 5, 20)) AS t(client_id, submission_date, amount)"
    tables = {name: f"({events})", "halves": "(SELECT 2.5::DOUBLE AS x)"}
    rows = render(parse_rows(experiment.metrics[0].source.rows), "duckdb", tables)
    assert duckdb.sql(f"SELECT amount, n FROM {rows} ORDER BY 1").fetchall() == expected


@pytest.mark.parametrize(
    ("helper", "expected"),
    [
        ("agg_sum('n')", 3),
        ("agg_any('n > 5')", False),
        ("agg_histogram_mean('h')", 16 / 8),
        ("agg_hist_zero_fract('h')", 3 / 8),
        ("agg_histogram_mean_glean('g')", 18 / 4),
    ],
)
@pytest.mark.parametrize("dialect", ["duckdb", "bigquery", "postgres", "spark"])
def test_template_helpers(helper, expected, dialect):
    changes = f'metrics.revenue.select_expression = "{{{{{helper}}}}}"'
    given = config(f'experiment.sql_dialect = "{dialect}"\n{changes}')
    value = render(parse_expression(load(given).metrics[0].expression), "duckdb")
    rows = "(VALUES (1, '5;1;12;1,20;0:1,4:3'), (2, '3;1;4;1,2;0:2,2:2')) AS t(n, h)"
    glean = "{'sum': 9, 'values': [{'key': '4', 'value': 2}]} AS g"
    query = f"SELECT {value} FROM (SELECT *, {glean} FROM {rows})"
    assert duckdb.sql(query).fetchall() == [(expected,)]


def test_braces_in_sql():
    given = config(
        "metrics.revenue.select_expression = \"COUNT_IF(a LIKE '{%' OR b = {'c': {'d': 1}})\""
    )
    given["data_sources"]["events"] = {"from_expression": "(FROM t WHERE id = '{{d10-f5}}')"}
    (revenue,) = load(given).metrics
    assert revenue.expression.text == given["metrics"]["revenue"]["select_expression"]
    assert revenue.source.rows.text == "(FROM t WHERE id = '{d10-f5}')"


def test_what_is_written_is_strict_json_without_passwords():
    experiment = load(
        config("""
        description = "host=db password=hunter1 user=me"
        experiment.start_date = 2026-03-02
        experiment.reference_branch = nan
        experiment.db_password = "hunter2"
        tables.a = "postgresql://me:hunter3@db/name?password=hunter4"
        """)
    )
    text = json.dumps(experiment.written, allow_nan=False)
    assert "hunter" not in text + "".join(experiment.warnings)
    assert experiment.written["experiment"]["start_date"] == "2026-03-02"
