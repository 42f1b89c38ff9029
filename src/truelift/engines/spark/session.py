"""Starting or borrowing a Spark session, and working in it without leaving a trace."""

import logging
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import pyspark
from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from truelift.engines.spark.faults import reason_of, translated
from truelift.errors import EngineError, InputError, TrueliftError

# What the SQL relies on. A session has these only while truelift is using it.
SETTINGS = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.ansi.enabled": "true",
    "spark.sql.ansi.doubleQuotedIdentifiers": "false",
    "spark.sql.caseSensitive": "false",
    "spark.sql.groupByOrdinal": "true",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.variable.substitute": "false",
    "spark.sql.execution.arrow.localRelationThreshold": "0",  # uploads go to the executors
    "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning": "true",  # few tasks for few rows
}
LOOPBACK = "127.0.0.1"
CONNECT_RETRIES = 5  # about 17 seconds in all; the client's default is over 10 minutes
SPARK_ERRORS = (PySparkException, Py4JError, OSError)
_UNREACHABLE = re.compile(r"StatusCode\.UNAVAILABLE|RETRIES_EXCEEDED")


class Cluster:
    """A session, and what must be released when the work is done."""

    def __init__(self, engine: Any, settings: Mapping[str, str] = SETTINGS) -> None:
        self._settings, self._lost = settings, False
        self._made, self._own_session = ExitStack(), ExitStack()
        if not isinstance(engine, str):
            self.session = engine
        elif engine.startswith("sc://"):
            self.session = self._connect(engine)
        else:  # a standalone master is spark://host:port, with or without our prefix
            self.session = self._start(re.sub(r"^spark:(?!//)", "", engine))

    @contextmanager
    def working(self, *, settings: bool = True) -> Iterator[None]:
        """Apply the settings for a moment, and turn Spark's errors into truelift's."""
        with ExitStack() as restore:
            restore.enter_context(_without_logs())
            try:
                for name, value in self._settings.items() if settings else ():
                    self._set(name, value, restore)
                yield
            except SPARK_ERRORS as error:
                self._lost = bool(_UNREACHABLE.search(str(error)))
                raise translated(error) from None

    def on_close(self, release: Any, *arguments: Any) -> None:
        self._made.callback(self._release, release, *arguments)

    def close(self) -> None:
        """Spark Connect finds a cached plan again only under the settings that made it."""
        with self._own_session, suppress(TrueliftError), self.working(settings=not self._lost):
            self._made.close()

    def _release(self, release: Any, *arguments: Any) -> None:
        """A lost session has nothing left to release, and each try would wait for it again."""
        if not self._lost:
            with suppress(*SPARK_ERRORS), _without_logs():
                release(*arguments)

    def _set(self, name: str, value: str, restore: ExitStack) -> None:
        conf = self.session.conf
        if (before := conf.get(name)) == value:
            return
        if conf.get(name, None) is None:  # it has its default
            restore.callback(self._release, conf.unset, name)
        else:
            restore.callback(self._release, conf.set, name, before)
        conf.set(name, value)

    def _connect(self, address: str) -> Any:
        from pyspark.sql.connect.client.retries import DefaultPolicy
        from pyspark.sql.connect.session import SparkSession as Remote

        session = None
        with suppress(PySparkException, ValueError):  # their messages quote any token
            session = Remote(address)
        if session is None:
            raise InputError(
                "The Spark Connect address is malformed. Write it as sc://host:15002, or "
                "sc://host:15002/;token=... with options."
            )
        session.client.set_retry_policies([DefaultPolicy(max_retries=CONNECT_RETRIES)])
        self._own_session.callback(session.client.close)
        self._own_session.callback(self._release, session.client.release_session)
        return session

    def _start(self, master: str) -> Any:
        if not master.strip():
            raise InputError("Name Spark's master after the colon, as in spark:local[2].")
        running = pyspark.SparkContext._active_spark_context
        if running is not None and running.master != master:
            raise InputError(
                "This process already runs Spark with another master. Pass that SparkSession as "
                "`engine`, or stop it first."
            )
        if running is not None:
            return SparkSession.builder.getOrCreate()
        session = start(master)
        self._own_session.callback(self._release, session.stop)
        return session


def start(master: str, settings: Mapping[str, str] | None = None) -> Any:
    """A quiet new session. One on this machine uses this Python, and listens on loopback only."""
    options: dict[str, Any] = {"spark.ui.showConsoleProgress": "false", "spark.log.level": "OFF"}
    environment = {}
    if master.startswith("local"):
        options |= {"spark.ui.enabled": "false", "spark.driver.host": LOOPBACK}
        environment = {
            "SPARK_LOCAL_IP": LOOPBACK,
            "PYSPARK_PYTHON": sys.executable,
            "SPARK_HOME": os.path.dirname(pyspark.__file__),
            "SPARK_SCALA_VERSION": "2.13",
        }
    builder = SparkSession.builder.appName("truelift").master(master)
    try:
        with _defaults(environment):
            return builder.config(map={**options, **(settings or {})}).getOrCreate()
    except SPARK_ERRORS as error:
        raise EngineError(
            f"Spark did not start. It needs Java 17 or later, and a master such as local[2] or "
            f"spark://host:7077. ({reason_of(error)})"
        ) from None


@contextmanager
def _defaults(environment: Mapping[str, str]) -> Iterator[None]:
    added = {name: value for name, value in environment.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


@contextmanager
def _without_logs() -> Iterator[None]:
    """PySpark logs each refused query in full, though it raises the error too."""
    log = logging.getLogger("SQLQueryContextLogger")
    was_disabled, log.disabled = log.disabled, True
    try:
        yield
    finally:
        log.disabled = was_disabled
