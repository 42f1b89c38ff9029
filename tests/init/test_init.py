import tomllib
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

from truelift.api.init import init
from truelift.api.run import run
from truelift.config.load import load
from truelift.errors import InputError
from truelift.reading.files import read_table

UNITS, ROWS = 200, 1500


@pytest.fixture
def logs():
    random = np.random.default_rng(1)
    arm = random.choice(["control", "redesign"], UNITS)
    enrollments = pd.DataFrame(
        {
            "id": range(UNITS),
            "Member": [f"m{number}" for number in range(UNITS)],
            "birth_date": "1990-01-20",
            "assignedAt": random.choice(pd.date_range("2024-03-01", periods=5), UNITS),
            "converted": random.choice([0, 1], UNITS),
            "platform": random.choice(["ios", "web"], UNITS),
            "cell": arm,
            "theme": np.where(arm == "control", "light", "dark"),
            "order_status": random.choice(["open", "done"], UNITS),
        }
    )
    events = pd.DataFrame(
        {
            "id": range(ROWS),
            "who": random.choice(enrollments["Member"], ROWS),
            "ts": random.integers(1_707_000_000, 1_711_500_000, ROWS) * 1000,
            "Event Type": random.choice(["o'brien", "{{ view }}", "crash"], ROWS),
            'Net "€" amount': random.integers(0, 9, ROWS) / 2,
            "daily": 1,
            "product_id": random.integers(0, 9, ROWS),
            "paid": random.choice(["yes", "no"], ROWS),
        }
    )
    return enrollments, events


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def start(enrollments, events, **options):
        enrollments.to_csv("who is in.csv", index=False)
        events.to_csv("app events.csv", index=False)
        path, guesses = init("who is in.csv", ["app events.csv"], **options)
        return tomllib.loads(path.read_text(encoding="utf-8")), guesses

    return start


def test_columns_are_guessed_from_names_and_values(logs, start):
    config, guesses = start(*logs)
    assert config["experiment"] == {"reference_branch": "control"}
    assert config["enrollments"] == {
        "path": "who is in.csv",
        "client_id_column": "Member",
        "branch_column": "cell",
        "enrollment_date_column": "assignedAt",
        "segment_columns": ["platform"],
    }
    assert config["data_sources"]["app_events"] == {
        "path": "app events.csv",
        "client_id_column": "who",
        "submission_date_column": "ts",
    }
    assert config["metrics"]["crash_count"]["bigger_is_better"] is False
    assert not any("CHECK" in guess for guess in guesses)


def test_the_metrics_load_and_compute_what_they_say(logs, start):
    start(*logs)
    experiment, events = load(Path("experiment.toml")), logs[1]
    table = duckdb.from_arrow(read_table("app events.csv"))
    counts = events["Event Type"].value_counts()
    assert experiment.warnings == ()
    assert {
        m.name: table.aggregate(m.expression.text).fetchall()[0][0] for m in experiment.metrics
    } == {
        "net_amount": events['Net "€" amount'].sum(),
        "app_events_daily": ROWS,
        "paid": True,
        "app_events_count": ROWS,
        "o_brien_count": counts["o'brien"],
        "view_count": counts["{{ view }}"],
        "crash_count": counts["crash"],
    }


def test_the_config_runs(logs, start):
    start(*logs)
    result = run(Path("experiment.toml")).to_dict()
    assert result["errors"] == []
    assert sum(result["experiment"]["units"].values()) == UNITS
    assert len({row["metric"] for row in result["statistics"]}) >= 7


def test_a_guessed_control_comes_first(logs, start):
    logs[0]["cell"] = logs[0]["cell"].map({"control": "no e-mail", "redesign": "e-mail"})
    config, guesses = start(*logs)
    assert config["experiment"]["reference_branch"] == "no e-mail"
    assert guesses[0].startswith("CHECK THE CONTROL")
    assert "CHECK THE CONTROL" in Path("experiment.toml").read_text(encoding="utf-8")[:200]


def test_paths_hold_from_the_config(logs, start):
    Path("configs").mkdir()
    config, _ = start(*logs, output=Path("configs/a.toml"))
    assert config["enrollments"]["path"] == "../who is in.csv"


def test_no_file_is_overwritten(logs, start):
    Path("experiment.toml").write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        start(*logs)
    assert Path("experiment.toml").read_text() == "mine"


def test_ambiguous_dates_need_their_order(logs, start):
    logs[0]["assignedAt"] = logs[0]["assignedAt"].dt.strftime("%d/%m/%Y")
    with pytest.raises(InputError, match="--date-order"):
        start(*logs)
    assert not Path("experiment.toml").exists()
    assert start(*logs, date_order="dmy")[0]["enrollments"]["date_order"] == "dmy"


def test_trouble_in_the_logs_is_named(logs, start):
    enrollments, events = logs
    enrollments["experiment"] = ["one", "two"] * (UNITS // 2)
    events = events.drop(columns=["id", "who", "product_id"]).assign(user_id="stranger")
    events["price"] = ["free", *range(1, ROWS)]
    warnings = " ".join(start(enrollments, events)[1][:3])
    assert "CHECK THE ENROLLMENTS" in warnings
    assert "CHECK THE IDS" in warnings
    assert "Row 1 of the column 'price' holds 'free'" in warnings


def test_a_table_without_dates_is_sent_to_analyze(logs, start):
    with pytest.raises(InputError, match="truelift analyze"):
        start(logs[0][["Member", "cell"]], logs[1])


def test_the_retail_log(public_data, tmp_path):
    files = public_data / "retail_enrollments.csv", public_data / "retail_invoices.csv"
    path, _ = init(*files, output=tmp_path / "retail.toml")
    names = [metric.name for metric in load(path).metrics]
    assert sorted(names) == ["lines", "quantity", "retail_invoices_count", "revenue"]
