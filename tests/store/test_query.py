import json
import shutil
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from store.examples import result, rows_of_every_period, store, tree

from truelift.errors import InputError, StorageError
from truelift.store import query as querying
from truelift.store.query import query, to_rows
from truelift.store.write import write

TWELVE = (
    "metric statistic parameter branch comparison comparison_to_branch ci_width point lower upper "
    "segment analysis_basis"
)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    out = tmp_path_factory.mktemp("results")
    store(out, "fake-experiment-slug", statistics=rows_of_every_period())
    store(out)
    (out / "not results").mkdir()
    (out / "notes.txt").write_text("mine")
    return out


def column(sql, out):
    return query(sql, out).column(0).to_pylist()


def test_the_retrospective_aa_query(out):
    found = query(
        """SELECT * FROM statistics_fake_experiment_slug_preenrollment_week_1
        WHERE comparison = 'relative_uplift' AND comparison_to_branch = 'control'
        AND statistic != 'deciles' AND analysis_basis = 'enrollments'
        ORDER BY metric, branch, statistic""",
        out,
    )
    assert found.column_names[:12] == TWELVE.split()
    assert found["period"].to_pylist() == ["preenrollment_week"]


@pytest.mark.parametrize(
    ("ending", "period", "windows"),
    [
        ("day_2", "day", [2]),
        ("daily", "day", [1, 2]),
        ("WEEKLY", "week", [1, 2]),
        ("overall_1", "overall", [1]),
        ("days28_2", "days28", [2]),
        ("days_28_2", "days28", [2]),
        ("days_28", "days28", [1, 2]),
        ("preenrollment_weekly", "preenrollment_week", [1]),
        ("preenrollment_days28_1", "preenrollment_days28", [1]),
        ("preenrollment_days_28_1", "preenrollment_days28", [1]),
        ("preenrollment_days_28", "preenrollment_days28", [1]),
    ],
)
def test_tables_and_views(out, ending, period, windows):
    table = f"statistics_fake_experiment_slug_{ending}"
    found = query(f"SELECT DISTINCT period, window_index FROM {table} ORDER BY ALL", out)
    assert to_rows(found) == [{"period": period, "window_index": index} for index in windows]


def test_listing_tables(out):
    names = column("show tables;", out)
    assert {"checks_exp", "statistics_exp_week_1", "statistics_exp_overall"} < set(names)
    assert len(names) == 30
    assert column("SELECT count(*) FROM (SHOW TABLES) WHERE name LIKE 'trends%'", out) == [2]
    main = "SELECT table_name FROM information_schema.tables WHERE table_schema = 'main'"
    assert sorted(column(main, out)) == names


def test_other_statements_that_read(out):
    assert "status" in column("DESCRIBE checks_exp", out)
    assert column("SELECT effect.difference.point FROM headlines_exp", out) == []
    pivot = (
        "PIVOT statistics_fake_experiment_slug_daily ON window_index USING max(point) GROUP BY n"
    )
    assert to_rows(query(pivot, out)) == [{"n": 5000, "1": 0.25, "2": 0.5}]


@pytest.mark.parametrize(
    "sql",
    [
        "",
        "SELECT 1; SELECT 2",
        "CREATE TABLE t AS SELECT 1",
        "DROP VIEW checks_exp",
        "COPY checks_exp TO '{out}/a.csv'",
        "WITH c AS (COPY statistics_exp_weekly TO '{out}/exp/statistics.parquet') SELECT 1",
        "ATTACH '{out}/a.db'",
        "SET threads = 1",
        "FROM read_text('{out}/notes.txt')",
    ],
)
def test_a_query_only_reads_results(out, sql):
    before = tree(out)
    with pytest.raises(InputError, match="one SELECT"):
        query(sql.format(out=out), out)
    assert tree(out) == before


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("FROM statistics_fake_experimnt_slug_daily", "statistics_fake_experiment_slug_daily"),
        ('FROM "checks_fake-experiment-slug"', "mean 'checks_fake_experiment_slug'"),
        ("FROM statistics_exp_week_9", "mean 'statistics_exp_week_1'"),
        ("FROM enrollments_exp", "--unit-tables"),
        ("FROM exp_enrollments_weekly", "--unit-tables"),
        ("FROM 2024_enrollments_weekly", 'Quote .* "2024_enrollments_weekly"'),
        ("SELECT pont FROM statistics_exp_weekly", "point"),
    ],
)
def test_errors_point_the_way(out, sql, message):
    with pytest.raises(InputError, match=message):
        query(sql, out)


def test_no_results(tmp_path):
    assert column("SHOW TABLES", tmp_path) == []
    for folder in (tmp_path, tmp_path / "missing"):
        with pytest.raises(InputError, match="--out"):
            query("FROM checks_exp", folder)


@pytest.mark.parametrize(
    ("slug", "name"),
    [("2024", "2024"), ("o'b", "o_b"), ("a[1]", "a_1_"), ("n=7", "n_7"), ("Çà", "__")]
    + ([] if sys.platform == "win32" else [('a"*', "a__")]),
)
def test_odd_slugs(tmp_path, slug, name):
    store(tmp_path, slug)
    store(tmp_path, "a1", run="other")
    found = query(f"SELECT metric, n FROM statistics_{name}_weekly", tmp_path)
    assert to_rows(found) == [{"metric": "run-first", "n": 5000}]


def test_a_name_that_two_experiments_claim(tmp_path):
    for slug in ("a-b", "A_b", "c_preenrollment"):
        store(tmp_path, slug)
    store(tmp_path, "c", statistics=rows_of_every_period())
    for name in ("checks_a_b", "statistics_c_preenrollment_week_1"):
        with pytest.raises(InputError, match="could mean any of"):
            query(f"FROM {name}", tmp_path)
    assert query("FROM statistics_c_week_1", tmp_path).num_rows == 2


@pytest.mark.parametrize("file", ["manifest.json", "statistics.parquet", "result.json"])
def test_damage_stays_with_its_experiment(tmp_path, file):
    store(tmp_path)
    (store(tmp_path, "bad") / file).write_text("{")
    assert query("SELECT 'checks_bad' FROM statistics_exp_weekly", tmp_path).num_rows == 1
    assert "checks_exp" in column("SHOW TABLES", tmp_path)
    with pytest.raises(StorageError, match=r"Cannot read .*bad"):
        query("FROM statistics_bad_weekly, checks_bad", tmp_path)


def test_a_query_never_mixes_two_runs(tmp_path, monkeypatch):
    define, reruns = querying.Loader.define, ["second"]

    def define_then_rerun(*arguments):
        define(*arguments)
        if reruns:
            run = reruns.pop()
            store(tmp_path, run=run, checks=[{"check": run, "status": "pass", "message": ""}])

    store(tmp_path)
    monkeypatch.setattr(querying.Loader, "define", define_then_rerun)
    sql = 'SELECT s.metric || "check" FROM statistics_exp_weekly s, checks_exp'
    assert column(sql, tmp_path) == ["run-secondsecond"]


def test_unit_tables(tmp_path):
    units = {"analysis_id": ["u", "v"], "branch": ["control", "treatment"], "new": [True, False]}
    tables = {
        "enrollments_1_x": {},
        "1_x_enrollments_shop_week_1": {"spend": [1.0, None]},
        "1_x_enrollments_shop_week_2": {"spend": [3.0, 4.0]},
        "1_x_enrollments_web_log_week_1": {"clicks": [5, 6]},
        "1_x_enrollments_shop_preenrollment_week_1": {"spend": [7.0, 8.0]},
    }
    for name, metrics in tables.items():
        pq.write_table(pa.table(units | metrics), tmp_path / name)
    out = tmp_path / "out"
    write(result("1-x"), out, "", {name: tmp_path / name for name in tables})
    assert column("FROM enrollments_1_x", out) == ["u", "v"]
    assert column('SELECT clicks FROM "1_x_enrollments_web_log_week_1"', out) == [5, 6]
    assert column('SELECT spend FROM "1_x_enrollments_preenrollment_weekly"', out) == [7, 8]
    assert column('SELECT spend + clicks FROM "1_x_enrollments_week_1" ORDER BY 1', out) == [
        6,
        None,
    ]
    view = query('FROM "1_x_enrollments_weekly" ORDER BY window_index, analysis_id', out)
    assert view.select(["new", "spend", "clicks", "window_index"]).to_pydict() == {
        "new": [True, False, True, False],
        "spend": [1, None, 3, 4],
        "clicks": [5, 6, None, None],
        "window_index": [1, 1, 2, 2],
    }
    shutil.copytree(out / "1-x", out / "copy")
    assert column("FROM enrollments_copy", out) == ["u", "v"]
    assert not (store(out, "1-x") / "units").exists()


def test_rows_are_strict_json(out):
    sql = """SELECT 'nan'::DOUBLE AS a, [1e308 * 10] AS a, {'d': DATE '2026-03-02'} AS b, 1.5 AS c,
        sum(9007199254740993) AS d, INTERVAL 2 DAY AS e, 'a'::BLOB AS f"""
    assert json.loads(json.dumps(to_rows(query(sql, out)), allow_nan=False)) == [
        {
            "a": None,
            "a_1": [None],
            "b": {"d": "2026-03-02"},
            "c": 1.5,
            "d": 9007199254740993,
            "e": {"months": 0, "days": 2, "seconds": 0},
            "f": "61",
        }
    ]
