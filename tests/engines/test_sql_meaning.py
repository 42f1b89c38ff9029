"""A config's SQL means the same on the servers as on DuckDB, under each engine's own settings."""

from contextlib import closing

import pytest
import sql_cases

from truelift.engines.connect import connect
from truelift.errors import QueryError
from truelift.progress import quiet

pytestmark = pytest.mark.servers
BATCH = 25  # a query takes Spark far longer than its cases do


def wrong_answers(engine):
    name = engine.dialect.name
    cases = [case for case in sql_cases.CASES if name in case.engines]

    def check(batch):
        values = ", ".join(
            f"({sql_cases.query(case, name)}) AS v{at}" for at, case in enumerate(batch)
        )
        try:
            (found,) = engine.fetch(f"SELECT {values}")
        except QueryError as error:
            if len(batch) == 1:
                return [f"{batch[0]}: {error}"]
            return [wrong for case in batch for wrong in check([case])]
        pairs = zip(batch, found, strict=True)
        return [f"{c}: {v!r}" for c, v in pairs if not sql_cases.agrees(v, c.expected)]

    return [wrong for at in range(0, len(cases), BATCH) for wrong in check(cases[at : at + BATCH])]


def test_postgres(postgres):
    """The engine cannot make temporary objects, nor see another connection's."""
    setup = sql_cases.SETUP["postgres"]
    postgres.execute(*(sql.replace("pg_temp.", "").replace("TEMP ", "") for sql in setup))
    with closing(connect(postgres.address, None, ".", quiet)) as engine:
        assert wrong_answers(engine) == []


def test_spark(spark):
    with closing(connect(spark, None, ".", quiet)) as engine:
        for sql in sql_cases.SETUP["spark"]:
            engine.fetch(sql)
        try:
            assert wrong_answers(engine) == []
        finally:
            spark.catalog.dropTempView("cases")
