"""What is particular to PostgreSQL. Every run here is by a role that can only read."""

import os
import signal
import threading
import time
import traceback

import pytest
from engines import messy
from engines.agreement import assert_agree
from engines.servers import PASSWORD, Relay

import truelift
from truelift.api.session import open_session
from truelift.config.load import load
from truelift.errors import EngineError, InputError

pytestmark = pytest.mark.servers


def reading(source, rows):
    config = messy.simple()
    {"enrollments": config["enrollments"], **config["data_sources"]}[source]["from_expression"] = (
        rows
    )
    return config


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_native_types_and_infinite_times(postgres, reference):
    postgres.execute(
        """CREATE VIEW uuid_enrollments AS SELECT md5(user_id::text)::uuid AS user_id,
        "Branch"::varchar(20), COALESCE("enrolled at", 'infinity') AS "enrolled at"
        FROM enrollments""",
        """CREATE VIEW uuid_orders AS SELECT md5(split_part(user_id, '.', 1))::uuid AS user_id,
        COALESCE(ordered_at, '-infinity')::text AS ordered_at,
        NULLIF(amount, 'NaN')::numeric AS amount FROM orders""",
    )
    config = reading("enrollments", "uuid_enrollments")
    config["data_sources"]["orders"]["from_expression"] = "uuid_orders"
    found = truelift.run(config, engine=postgres.address).to_dict()
    keys = ("statistics", "trends", "accounting")
    assert_agree(*({key: each[key] for key in keys} for each in (found, reference(messy.simple))))


def test_a_low_memory_limit_changes_nothing(postgres, reference, monkeypatch):
    monkeypatch.setattr("truelift.engines.postgres.engine.UNITS_SHARE", 0.01)
    said = []
    found = truelift.run(
        messy.simple(), engine=postgres.address, memory_limit="64MB", progress=said.append
    )
    assert any("part 2 of" in line for line in said)
    assert_agree(found.to_dict(), reference(messy.simple))


def test_all_queries_see_one_snapshot(postgres, reference):
    postgres.execute("CREATE TABLE growing AS SELECT * FROM enrollments")

    def enroll_more(message):
        if message == "Reading the logs":
            postgres.execute(
                'INSERT INTO growing SELECT -user_id, "Branch", "enrolled at" FROM enrollments'
            )

    config = reading("enrollments", "growing")
    found = truelift.run(config, engine=postgres.address, progress=enroll_more).to_dict()
    expected = reference(messy.simple)["statistics"]
    assert_agree({"statistics": found["statistics"]}, {"statistics": expected})


def test_enrollments_that_change_between_queries_are_refused(postgres):
    config = reading("enrollments", "(SELECT * FROM enrollments ORDER BY random() LIMIT 900)")
    with pytest.raises(InputError, match="other rows each time"):
        truelift.run(config, engine=postgres.address)


def test_no_plan_loops_over_the_units(postgres):
    with open_session(load(messy.means()), engine=postgres.address) as session:
        for feed in session.reader.job(session.study(), session.calendar).feeds:
            cursor = session.engine._cursor
            cursor.adbc_statement.set_options(**{"adbc.postgresql.use_copy": "false"})
            plan = str(session.engine.fetch(f"EXPLAIN {feed.sql}"))
            assert "Join" in plan
            assert "Nested Loop" not in plan


def test_files_and_frames_are_refused(postgres, logs):
    with pytest.raises(InputError, match="only its own tables"):
        truelift.run(messy.simple(), engine=postgres.address, tables=logs)


def test_the_password_is_in_no_result(postgres, tmp_path, capfd):
    truelift.run(messy.simple(), engine=postgres.address, out=tmp_path, progress=print)
    written = b"".join(files_in(tmp_path).values())
    assert b"postgres" in written
    assert PASSWORD[:4].encode() not in written + "".join(capfd.readouterr()).encode()


def test_a_wrong_password_is_not_repeated(postgres):
    with pytest.raises(EngineError, match="password authentication failed") as caught:
        truelift.run(messy.simple(), engine=postgres.address.replace("%2Fpw", "-wrong"))
    assert caught.value.__context__ is None
    assert PASSWORD[:4] not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("sent", [0, 20_000, 400_000])
def test_a_lost_connection_leaves_earlier_results_whole(sent, postgres, tmp_path):
    """It is cut before the units, among them, and among the events."""
    truelift.run(messy.simple(), engine=postgres.address, out=tmp_path)
    earlier, relay = files_in(tmp_path), Relay(postgres.port)

    def cut(message):
        if message == "Reading the logs":
            relay.cut_after(sent)

    with pytest.raises(EngineError, match="connection was lost"):
        truelift.run(
            messy.simple(), engine=postgres.address_through(relay), out=tmp_path, progress=cut
        )
    assert files_in(tmp_path) == earlier


def test_a_timeout_is_the_engines_failure(postgres):
    postgres.execute("CREATE VIEW stuck AS SELECT orders.* FROM orders, pg_sleep(60)")
    address = f"{postgres.address}?options=-c%20statement_timeout%3D2000"
    with pytest.raises(EngineError, match="statement timeout"):
        truelift.run(reading("orders", "stuck"), engine=address)


def test_ctrl_c_cancels_the_query(postgres):
    postgres.execute("CREATE VIEW slow AS SELECT orders.* FROM orders, pg_sleep(60)")
    interrupt = threading.Timer(3, os.kill, [os.getpid(), signal.SIGINT])
    began = time.monotonic()
    interrupt.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            truelift.run(reading("orders", "slow"), engine=postgres.address)
    finally:
        interrupt.cancel()
    assert time.monotonic() - began < 30
