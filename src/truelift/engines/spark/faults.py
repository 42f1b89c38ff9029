"""Spark's errors as truelift's."""

import re

from pyspark.errors import AnalysisException, PySparkException, PythonException

from truelift.engines.faults import blames_query, one_line
from truelift.errors import EngineError, QueryError, TrueliftError

SAME_PYTHON = (
    "Install the same versions of Python and truelift on every executor, and point PYSPARK_PYTHON "
    "at them."
)


def translated(error: Exception) -> TrueliftError:
    reason = reason_of(error)
    if missing := re.search(r"(ModuleNotFoundError|PYTHON_VERSION_MISMATCH).*", str(error)):
        return EngineError(f"Spark's executors cannot run truelift ({missing[0]}). {SAME_PYTHON}")
    state = error.getSqlState() if isinstance(error, PySparkException) else None
    if not isinstance(error, PythonException) and (
        isinstance(error, AnalysisException) or blames_query(state, str(error))
    ):
        return QueryError(reason)
    return EngineError(
        f"A Spark job failed, or the connection was lost: {reason} Nothing was written. Check "
        "the cluster, and run again."
    )


def reason_of(error: Exception) -> str:
    """The message without its query, plan and stack."""
    text = str(error).strip()
    raised = re.findall(r"^[\w.]+(?:Error|Exception): .*", text.partition("JVM stack")[0], re.M)
    if isinstance(error, PythonException) and raised:
        return one_line(raised[-1])
    text = re.sub(r"^An error occurred while calling \S+\n: ", "", text)
    return one_line(re.split(r" SQLSTATE: |\n\s*at |\n== |\nJVM stacktrace", text)[0])
