import tomllib

import duckdb
import pytest
from config_samples import metric

from truelift.config.load import load
from truelift.config.loose_toml import read_loosely
from truelift.config.validate import check
from truelift.errors import InputError
from truelift.sql.parse import parse_expression
from truelift.sql.render import render


@pytest.fixture
def resolved(write, library):
    return lambda text: load(write("test.toml", text), need_data=False, **library)


def names(statistics):
    return [statistic.name for statistic in statistics]


def test_an_empty_config_gets_the_apps_defaults(resolved):
    experiment = resolved("")
    (orders,) = experiment.metrics
    assert experiment.warnings == ()
    assert (orders.periods, names(orders.statistics)) == ({"day"}, ["deciles"])
    assert (orders.expression.text, orders.friendly_name) == ("COALESCE(SUM(orders), 0)", "Orders")
    assert orders.source.rows.text == "`warehouse.shop.daily`"
    assert orders.source.rows.dialect == "bigquery"


def test_a_partial_entry_patches_the_library_and_a_complete_one_replaces_it(resolved):
    experiment = resolved("""
        [metrics]
        weekly = ["refunds", "orders"]
        refunds.bigger_is_better = false
        orders = { data_source = "own", select_expression = 'COUNTIF(kind = "order")' }
        [data_sources.own]
        from_expression = "own"
    """)
    refunds, orders = experiment.metrics
    assert (refunds.bigger_is_better, refunds.expression.text) == (False, "2 * SUM(refunds)")
    assert names(refunds.statistics) == ["bootstrap_mean"]
    assert (orders.friendly_name, orders.periods) == (None, {"day", "week"})
    assert (names(orders.statistics), orders.expression.dialect) == (["deciles"], "bigquery")


def test_a_pattern_patches_every_match(resolved):
    experiment = resolved("""
        metrics.overall = ["refunds"]
        metrics.'ref*'.statistics.count = {}
        data_sources.'*'.experiments_column_type = "none"
    """)
    assert [names(each.statistics) for each in experiment.metrics] == [["count"], ["deciles"]]
    assert experiment.metrics[0].source.day0_condition is None
    assert experiment.metrics[0].source.id_column.text == "customer"


def test_an_outcome_takes_the_configs_parameters(resolved):
    experiment = resolved("""
        experiment.outcomes = ["banner"]
        parameters.id.value = { treatment = "o'brien" }
        parameters.size.value = 2
    """)
    clicks = metric(experiment, "clicks")
    assert clicks.periods == {"week", "overall"}
    assert experiment.outcomes["banner"]["default_metrics"] == ["clicks"]
    value = render(parse_expression(clicks.expression), "duckdb")
    rows = "('control', 'a', 3), ('treatment', 'o''brien', 3), ('treatment', 'b', 3)"
    rows = f"(VALUES {rows}, ('control', 'a', 2)) AS e(branch, banner, size)"
    assert duckdb.sql(f"SELECT {value} FROM {rows}").fetchall() == [(2,)]


def test_an_outcome_with_only_empty_lists_is_weekly_and_overall(write, resolved):
    write("hub/jetstream/outcomes/shop/returns.toml", "daily = []\n[metrics.refunds]")
    experiment = resolved('experiment.outcomes = ["returns"]')
    assert metric(experiment, "refunds").periods == {"week", "overall"}


def test_a_metric_declared_without_sql(resolved):
    declared = metric(resolved('metrics.overall = ["visits_long"]'), "visits_long")
    value = render(parse_expression(declared.expression), "duckdb")
    rows = "(VALUES (1, 61), (1, 99), (2, 60), (2, 61)) AS t(unit, seconds), (SELECT 'it''s' kind)"
    query = f"SELECT {value} FROM {rows} GROUP BY unit ORDER BY unit"
    assert duckdb.sql(query).fetchall() == [(1000,), (0,)]


@pytest.mark.parametrize(
    "value",
    [
        "{{ experiment.branches[1].slug }}",
        "{{ experiment.app_id.replace('.', '_') }} {{ experiment.reference_branch.upper() }}",
        "{{ experiment.bucket_config.count }}",
        "{{%not jinja%}} {{#nor this}}",
    ],
)
def test_rows_that_need_no_experimenter_without_data(resolved, value):
    assert resolved(f'''data_sources.daily.from_expression = """(SELECT "{value}")"""''').metrics


def test_a_segment_of_the_library(resolved):
    text = "[experiment]\nsegments = ['regulars']\nstart_date = 2026-01-01\nenrollment_period = 2"
    (segment,) = resolved(text).segments
    assert "'2026-01-03'" in segment.source.rows.text
    assert (segment.window_start, segment.window_end) == (-28, -1)


@pytest.mark.parametrize(
    "text",
    [
        "experiment.skip = true",
        "experiment.enrollment_period = 7.5",
        "experiment = { start_date = 2026-02-01, end_date = 2026-01-01 }",
        "experiment.branches = 'all of them'",
        "metrics = { daily = ['a'], a = { data_source = 'daily', select_expression = '' } }",
        "metrics.days28 = ['absent']",
        "metrics.orders.data_source = 'absent'",
        "metrics.orders.select_expression = 'SUM(('",
        "metrics.orders.select_expression = 'SUM(mozfun.unknown.helper(x))'",
        "metrics.orders.select_expression = 'MAX(mozfun.norm.truncate_version(v, part))'",
        "metrics.orders.statistics.median = {}",
        "metrics.orders.statistics.bootstrap_mean = { pre_treatments = ['x'], num_samples = 'y' }",
        "metrics.orders.statistics.population_ratio = { numerator = 'absent' }",
        "metrics.orders.statistics.linear_model_mean.covariate_adjustment.period = 'week'",
        "metrics.orders.statistics.linear_model_mean.covariate_adjustment.metric = 'absent'",
        """experiment.segments = ['late']
        [segments.late]
        data_source = "history"
        select_expression = "COUNT(*) > 0"
        window_end = "analysis_window_end"
        """,
    ],
)
def test_what_jetstreams_parser_accepts_is_a_warning_without_data(write, library, text):
    path = write("test.toml", text)
    experiment, problems = check(path, need_data=False, **library)
    assert experiment is not None
    assert {problem.severity for problem in problems} == {"warning"}

    data = {"enrollments": {"path": "enrollments.csv"}}
    _, with_data = check(path, defaults=[data], need_data=True, **library)
    errors = {problem.key for problem in with_data if problem.severity == "error"}
    assert errors >= {problem.key for problem in problems}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"app": "shpo"}, "Did you mean 'shop'"),
        ({"app": None}, "Name an app"),
        ({"library": None}, "Give --library"),
        ({"library": "absent"}, "no library"),
    ],
)
def test_a_wrong_library_or_app(library, options, message):
    with pytest.raises(InputError, match=message):
        load({}, need_data=False, **(library | options))


def test_an_unknown_outcome(resolved):
    with pytest.raises(InputError, match="Did you mean 'banner'"):
        resolved('experiment.outcomes = ["baner"]')


@pytest.mark.parametrize(
    ("text", "contents"),
    [
        ("a = [, 1,, # ]\n 2]", {"a": [1, 2]}),
        ("a = { b = 1 }\n[a.c]\n[a]\nd = 2", {"a": {"b": 1, "c": {}, "d": 2}}),
        ("a = [{ b = 1,\n c = 2 } { b = 3 }]", {"a": [{"b": 1, "c": 2}, {"b": 3}]}),
        ('\xa0a = """\n[b],, "#" \n"""\xa0 # \x08', {"a": '[b],, "#" \n'}),
        ("[[a]]\n[[a]]\n[a.b]\n[a.b]", {"a": [{}, {"b": {}}]}),
    ],
)
def test_the_toml_that_jetstream_forgives(text, contents):
    assert read_loosely(text, tomllib.loads) == contents


def test_such_toml_is_read_only_with_a_library(write, library):
    write("hub/jetstream/definitions/shop.toml", "[metrics]\n[metrics]")
    path = write("test.toml", 'metrics.weekly = ["orders",, "refunds"]')
    experiment = load(path, need_data=False, **library)
    assert names(experiment.metrics) == ["orders", "refunds"]
    (warning,) = experiment.warnings
    assert "line 1" in warning
    with pytest.raises(InputError, match="not valid TOML"):
        load(path, need_data=False)


@pytest.mark.parametrize("text", ["a = 1\na = 2", "a = 1\n[a]", "a = [1", 'a = """b', "a = b"])
def test_toml_without_a_plain_meaning_is_refused(resolved, text):
    with pytest.raises(InputError, match="not valid TOML"):
        resolved(text)
