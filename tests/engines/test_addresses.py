"""Choosing an engine, and the failures that need no server."""

import sys
import traceback

import pytest
from engines import messy
from engines.servers import free_port

import truelift
from truelift.engines.faults import blames_query
from truelift.errors import EngineError, InputError


def failure(kind, address):
    """All that a log could show of the error, with those chained to it."""
    with pytest.raises(kind) as caught:
        truelift.run(messy.simple(), engine=address)
    error, shown = caught.value, ""
    while error is not None:
        shown += "".join(traceback.format_exception_only(error))
        error = error.__cause__ or error.__context__
    return shown


@pytest.mark.parametrize(
    ("address", "library", "extra"),
    [
        ("postgresql://127.0.0.1/db", "adbc_driver_postgresql", "postgres"),
        ("spark:local[2]", "pyspark", "spark"),
        ("sc://127.0.0.1", "pyspark", "spark"),
    ],
)
def test_a_missing_extra_names_its_command(address, library, extra, monkeypatch):
    for name in list(sys.modules):
        if name.startswith((f"truelift.engines.{extra}.", f"{library}.")):
            monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, library, None)
    assert f'pip install ".[{extra}]"' in failure(EngineError, address)


def test_an_unknown_engine_is_not_repeated():
    shown = failure(InputError, "mysql://me:hunter2@127.0.0.1/db")
    assert "Unknown engine" in shown
    assert "hunter2" not in shown


@pytest.mark.parametrize(
    ("address", "kind"),
    [
        ("postgresql://me:hunter2@127.0.0.1:{}/db", EngineError),
        ("postgres://127.0.0.1:{}/db?password=hunter2", EngineError),
        ("postgresql://me:a@hunter2@127.0.0.1:{}/db", InputError),
        ("postgresql://me:hunter2/a@127.0.0.1:{}/db", InputError),
        ("postgresql://me:hunter2%zz@127.0.0.1:{}/db", InputError),
        ("postgresql://127.0.0.1:{}/db?password=a&hunter2", InputError),
    ],
)
def test_no_part_of_a_password_is_shown(address, kind):
    pytest.importorskip("adbc_driver_postgresql")
    shown = failure(kind, address.format(free_port()))
    assert ("Connection refused" if kind is EngineError else "percent-encoded") in shown
    assert "hunter2" not in shown


@pytest.mark.parametrize(
    ("sqlstate", "message", "expected"),
    [
        ("22012", "division by zero", True),
        (None, "Job aborted: [CAST_INVALID_INPUT] ... SQLSTATE: 22018", True),
        ("53100", "disk full", False),
        ("57P01", "terminating connection", False),
        (None, "server closed the connection unexpectedly", False),
    ],
)
def test_only_faults_of_sql_or_data_spare_the_other_metrics(sqlstate, message, expected):
    assert blames_query(sqlstate, message) is expected
