import json
import subprocess
import sys

import pytest
from experiments import logs

from truelift.cli.main import main

AA_QUERY = (
    "SELECT * FROM statistics_fake_experiment_slug_{period}_1 WHERE comparison = 'relative_uplift' "
    "AND comparison_to_branch = 'control' AND statistic != 'deciles' "
    "AND analysis_basis = '{basis}' ORDER BY metric, branch, statistic"
)
CONFIG = """
[experiment]
end_date = "2026-03-18"
enrollment_period = 2
branches = { control = 1, treatment = 1 }
[enrollments]
path = "units.csv"
exposure_date_column = "enrollment_date"
[data_sources.log]
path = "log.csv"
[metrics]
overall = ["amount", "rows"]
amount = { data_source = "log", select_expression = "SUM(amount)" }
rows = { data_source = "log", select_expression = "COUNT(*)" }
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    for name, table in zip(("units.csv", "log.csv"), logs(units=200), strict=True):
        table.to_csv(name, index=False)

    def run(*arguments, config=CONFIG):
        (tmp_path / "fake-experiment-slug.toml").write_text(config)
        return main(arguments), *capsys.readouterr()

    return run


def test_run_stores_what_it_prints_and_query_reads_it(command, tmp_path):
    status, printed, _ = command("run", "fake-experiment-slug.toml", "--json")
    folder = tmp_path / "results" / "fake-experiment-slug"
    assert status == 0 and (folder / "report.html").exists()
    assert json.loads(printed) == json.loads((folder / "result.json").read_text())
    for period in ("preenrollment_week", "preenrollment_days28", "preenrollment_days_28"):
        for basis in ("enrollments", "exposures"):
            _, printed, _ = command("query", AA_QUERY.format(period=period, basis=basis), "--json")
            assert [row["metric"] for row in json.loads(printed)] == ["amount", "rows"]


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("", "", 0),
        ("control = 1", "control = 9", 3),
        ("SUM(amount)", "SUM(amuont)", 1),
        ("log.csv", "gone.csv", 2),
    ],
)
def test_exit_statuses(command, tmp_path, old, new, status):
    found, printed, errors = command(
        "run", "fake-experiment-slug.toml", "--strict", config=CONFIG.replace(old, new)
    )
    assert found == status
    assert (tmp_path / "results").exists() == (status != 2)
    assert ("gone.csv" in errors and not printed) if status == 2 else "What moved?" in printed


def test_validate_binds_every_metric_to_the_data(command):
    broken = CONFIG.replace("SUM(amount)", "SUM(amuont)").replace("COUNT(*)", "COUNT(nothing)")
    assert command("validate", "fake-experiment-slug.toml", "--no-data", config=broken)[0] == 0
    status, printed, _ = command("validate", "fake-experiment-slug.toml", config=broken)
    assert status == 2
    assert all(
        part in printed for part in ("metrics.amount", "Did you mean 'amount'", "metrics.rows")
    )
    status, printed, _ = command("validate", "fake-experiment-slug.toml", "--sql")
    assert status == 0 and "JOIN" in printed


def test_init_then_run(command):
    assert command("init", "units.csv", "log.csv")[0] == 0
    assert command("run", "experiment.toml")[0] == 0
    assert command("init", "units.csv", "log.csv")[0] == 2


def test_analyze_writes_a_report_and_never_over_its_data(command, tmp_path):
    arguments = ["analyze", "units.csv", "--branch", "branch", "--metric", "client_id"]
    assert command(*arguments, "--ratios", "control=1,treatment=1", "--report", "r.html")[0] == 0
    assert (tmp_path / "r.html").exists()
    assert command(*arguments, "--export", "units.csv")[0] == 2


def test_calibrate_prints_json(command):
    status, printed, _ = command("calibrate", "fake-experiment-slug.toml", "--runs", "5", "--json")
    assert status == 0 and json.loads(printed)["runs"] == 5


def test_the_demo_reaches_its_stated_truth(command, tmp_path):
    status, printed, _ = command("demo", "shop")
    assert status == 0 and "Simulated" in printed
    folder = tmp_path / "shop" / "results" / "demo"
    result = json.loads((folder / "result.json").read_text())
    headlines, trends = (
        {each["metric"]: each for each in result[key]} for key in ("headlines", "trends")
    )
    assert (headlines["revenue"]["raw_verdict"], headlines["revenue"]["verdict"]) == (
        "better",
        "no_change",
    )
    assert headlines["items_saved"]["verdict"] == "better" and trends["items_saved"]["conclusive"]
    assert [trend["classification"].split()[0] for trend in trends.values()] == [
        "Stable",
        "Stable",
        "Novelty",
        "Primacy",
    ]
    assert (
        next(c for c in result["checks"] if c["check"] == "preenrollment_bias")["cause"] == "chance"
    )
    assert (folder / "report.html").stat().st_size < 2e6


def test_analyzing_a_csv_imports_no_costly_library(command):
    script = (
        "import sys; from truelift.cli.main import main;"
        "main(['analyze', 'units.csv', '--branch', 'branch', '--metric', 'client_id']);"
        "print({'pandas', 'duckdb', 'sqlglot', 'jinja2', 'scipy.stats'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("set()\n")
