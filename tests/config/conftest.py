import pytest

LIBRARY = {
    "definitions/functions.toml": """
        [functions.agg_sum]
        definition = "COALESCE(SUM({select_expr}), 0)"
        [functions.agg_twice]
        definition = "2 * SUM({select_expr})"
    """,
    "definitions/shop.toml": """
        [metrics.orders]
        data_source = "daily"
        select_expression = '{{agg_sum("orders")}}'
        friendly_name = "Orders"
        misspelt_key = 1
        [metrics.refunds]
        data_source = "daily"
        select_expression = '{{agg_twice("refunds")}}'
        [metrics.visits_long]
        data_source = "daily"
        aggregation = "count_where"
        where = [
            { column = "seconds", op = ">", value = 60 },
            { column = "kind", op = "=", value = "it's" },
        ]
        threshold = { op = ">=", value = 2 }
        scale = 1000
        [metrics.unused_and_broken]
        data_source = "nowhere"
        select_expression = "{{ nonsense("
        [data_sources.daily]
        from_expression = "`warehouse.{dataset}.daily`"
        default_dataset = "shop"
        client_id_column = "customer"
        experiments_column_type = "native"
        [segments.regulars]
        data_source = "history"
        select_expression = "{{agg_any('regular')}}"
        [segments.data_sources.history]
        from_expression = "(SELECT * FROM h WHERE d < '{{experiment.last_enrollment_date_str}}')"
        window_start = -28
        window_end = -1
        [dimensions.os]
        select_expression = "os"
    """,
    "jetstream/definitions/shop.toml": """
        [metrics.'*'.statistics.bootstrap_mean]
    """,
    "jetstream/defaults/shop.toml": """
        [metrics]
        daily = ["orders"]
        [metrics.orders.statistics.deciles]
    """,
    "jetstream/outcomes/shop/banner.toml": """
        friendly_name = "Banner"
        description = "Clicks on one banner."
        default_metrics = ["clicks"]
        [metrics.clicks]
        data_source = "daily"
        select_expression = "COUNTIF(banner = '{{parameters.id}}' AND size > {{parameters.size}})"
        [parameters.id]
        distinct_by_branch = true
        default = { control = "a", treatment = "b" }
        [parameters.size]
        default = "1"
    """,
}


@pytest.fixture
def write(tmp_path):
    def written(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    return written


@pytest.fixture
def library(write, tmp_path):
    """The options that select a small library."""
    for name, text in LIBRARY.items():
        write(f"hub/{name}", text)
    return {"library": tmp_path / "hub", "app": "shop"}
