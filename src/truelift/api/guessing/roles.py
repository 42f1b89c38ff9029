"""Guesses which columns hold the unit, the time, the branch and the segments."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from truelift.api.guessing.sample import Column, Sample, has_word, words_of
from truelift.errors import InputError, listing
from truelift.reading.labels import CUSTOMARY_CONTROLS, MOST_BRANCHES, customary_control

MOST_SEGMENT_VALUES = 12
MOST_SEGMENT_COLUMNS = 4

ID = r"u?u?id|guid|key|no|nr|number|hash|\w*(user|client|customer|device|session|order|event)id"
ENROLLED = r"enrol\w*|assign\w*|bucket\w*|random\w*|allocat\w*|enter\w*|entry|start\w*|join\w*"
HAPPENED = r"event|submission|occur\w*|timestamp|ts|activity"

_PERSON = r"uid|(user|client|customer|cust|visitor|member|account|player|device|unit|person)(id)?"
_TIME = r"\w*date|\w*time|timestamp|ts|at|on|day|dt|when|epoch|ms"
_OTHER_TIME = r"birth\w*|dob|born|signup|regist\w*|update\w*|modif\w*|load\w*|ingest\w*|end|last"
_BRANCH = r"branch|variant|variation|arm|treat\w*|condition"
_GROUP = r"group|grp|bucket|cell|version|test|experiment|exp|ab|cohort|assign\w*|split"
_EXPERIMENT = r"experiment|exp|test|slug"
_CONTROL = (
    r"contr\w*|kontroll\w*|hold\w*|default|original|current|existing|legacy|off|no|none|base\w*"
)
_OUTCOME = (
    r"conver\w*|purchas\w*|b(uy|ought)\w*|order\w*|churn\w*|ret(ain|en)\w*|click\w*|outcome|result"
    r"|status|revenue|spen[dt]|paid|cancel\w*|complet\w*|success\w*|subscribed|upgrade\w*|expos\w*"
    r"|respon\w*|open\w*|activ\w*|engage\w*|visit(s|ed)?|score|rating|after|post|final|current"
    r"|latest|refund\w*|returned|renew\w*|signed|won|saw|seen|viewed"
)
_ATTRIBUTE = (
    r"new\w*|returning|existing|tier|plan|gender|sex|(fe)?male|age|mobile|region|country|platform"
    r"|segment|prior|previous|pre"
)


def guess_time(sample: Sample, hint: str) -> Column:
    """The column of times whose name fits the hint best."""

    def merit(column: Column) -> tuple[float, int]:
        named = 2 * column.is_named(hint) + column.is_named(_TIME)
        return named - 2 * column.is_named(_OTHER_TIME) - column.is_number / 2, column.known

    times = [c for c in sample.columns if not (c.is_number and c.is_named(ID)) and c.holds_times]
    # Reading a column that only its name suggests shows which cell is not a date.
    times = times or [c for c in sample.columns if c.is_text and c.is_named(_TIME)]
    if not times:
        raise InputError(
            f"{sample.path} has no column of dates or timestamps among {_names(sample)}. "
            "For a table with one row per unit and no dates, use `truelift analyze`."
        )
    return max(times, key=merit)


def guess_unit(enrollments: Sample, time: Column, logs: Sequence[Sample]) -> Column:
    """The enrollment column that tells units apart, and that the logs share."""
    columns = enrollments.others(time)
    if not columns:
        raise InputError(f"{enrollments.path} needs columns for the unit's id and its branch.")
    most = max(len(column.distinct) for column in columns)

    def merit(column: Column) -> float:
        shared = [max(_id_merit(column, other) for other in log.columns) for log in logs]
        return _id_name_merit(column) + sum(shared) / len(logs)

    return max((column for column in columns if 4 * len(column.distinct) >= most), key=merit)


def guess_log_unit(log: Sample, time: Column, unit: Column) -> Column:
    """The column of a log that holds the enrolled units' ids."""
    columns = [c for c in log.others(time) if shared_ids(unit, c) or _id_name_merit(c)]
    if not columns:
        raise InputError(
            f"No column of {log.path} holds ids like those in {unit.name!r}. "
            f"Its columns are {_names(log)}. Add the unit's id to it."
        )
    return max(columns, key=lambda column: _id_merit(unit, column))


def shared_ids(unit: Column, other: Column) -> int:
    """How many of the unit column's values the other column has too."""
    return int(pc.is_in(unit.distinct, value_set=other.distinct).true_count)


def guess_branch(enrollments: Sample, *taken: Column) -> Column:
    """The column with a few labels that most looks like an assignment."""

    def merit(column: Column) -> float:
        counts = list(column.counts.values())
        named = 4 * column.is_named(_BRANCH) + 2 * column.is_named(_GROUP)
        named -= 2 * column.is_named(f"{_OUTCOME}|{_ATTRIBUTE}")
        customary = customary_control(column.counts) is not None
        return named + customary * (3 if column.is_text else 0.5) + counts[-1] / counts[0]

    columns = [c for c in enrollments.others(*taken) if 2 <= len(c.distinct) <= MOST_BRANCHES]
    if not columns:
        raise InputError(
            f"No column of {enrollments.path} could be the branch, which takes 2 to "
            f"{MOST_BRANCHES} labels. Its columns are {_names(enrollments)}. "
            "Give the enrollments first, and the event logs after them."
        )
    return max(columns, key=merit)


def guess_control(counts: dict[str, int]) -> tuple[str, bool]:
    """The control, and whether its name is a customary one rather than a guess."""
    labels = list({label.casefold(): label for label in reversed(counts)}.values())
    if customary := customary_control(labels):
        return customary, True
    suggestive = "|".join([_CONTROL, *CUSTOMARY_CONTROLS])
    return min(labels, key=lambda label: (not has_word(label, suggestive), label)), False


def guess_segments(enrollments: Sample, branch: Column, *taken: Column) -> list[Column]:
    """Columns with a few values that were, to all appearances, known before enrollment."""
    columns = [
        column
        for column in enrollments.others(branch, *taken)
        if has_few_values(column)
        and (column.is_text or column.is_named(_ATTRIBUTE))
        and not column.is_named(f"{_OUTCOME}|{_EXPERIMENT}")
        and not _depends_on(column, branch)
    ]
    return columns[:MOST_SEGMENT_COLUMNS]


def has_few_values(column: Column) -> bool:
    """Whether a column could split the units into segments."""
    most = min(MOST_SEGMENT_VALUES, column.known // 2)
    return 2 <= len(column.distinct) <= most and not column.holds_times


def find_experiments(enrollments: Sample, *taken: Column) -> Column | None:
    """A column which suggests that the file holds several experiments."""
    columns = (c for c in enrollments.others(*taken) if c.is_named("experiment|slug"))
    return next(
        (c for c in columns if 2 <= len(c.distinct) < c.known / 2 and not c.holds_times), None
    )


def _id_name_merit(column: Column) -> float:
    return column.is_named(_PERSON) * 0.6 + column.is_named(ID) * 0.3


def _id_merit(unit: Column, other: Column) -> float:
    shared = shared_ids(unit, other)
    overlap = shared / max(len(unit.distinct) + len(other.distinct) - shared, 1)
    same_name = words_of(unit.name) == words_of(other.name)
    numbers_rows = len(other.distinct) == other.known
    return bool(shared) + 2 * overlap + same_name / 2 + _id_name_merit(other) - numbers_rows / 2


def _depends_on(column: Column, branch: Column) -> bool:
    """Whether the branches differ in this column far beyond chance, as they do in an outcome."""
    from scipy.special import chdtrc

    rows, columns = (
        pc.index_in(each.labels, value_set=each.distinct).fill_null(len(each.distinct)).to_numpy()
        for each in (column, branch)
    )
    observed = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(observed, (rows, columns), 1)
    expected = np.outer(observed.sum(1), observed.sum(0)) / len(rows)
    statistic = np.sum((observed - expected) ** 2 / expected)
    return bool(chdtrc(rows.max() * columns.max(), statistic) < 1e-6)


def _names(sample: Sample) -> str:
    return listing(column.name for column in sample.columns)
