"""A table as `analyze` needs it, whether its rows are in memory or on a cluster."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from truelift.engines.spark.kinds import is_spark
from truelift.engines.tables.request import TableRequest
from truelift.engines.tables.rows import TableRows
from truelift.engines.tables.sheet import Sheet
from truelift.engines.tables.study import Entries, trend_panels
from truelift.plan.study import Study
from truelift.reading.labels import Branches
from truelift.reduction.units import Summaries, UnitTable
from truelift.summaries.intake import Intake


@dataclass(frozen=True)
class Prepared:
    engine: str
    branches: Branches
    intake: Intake
    columns: Sheet  # the units' kinds of numbers and their labels; it need hold no rows
    size: int
    units: UnitTable
    entries: Entries | None
    earlier: UnitTable | None  # the pre-period, where no ids link its rows to the units
    panels: Callable[[Study], Summaries]


def prepare(
    data: Any,
    request: TableRequest,
    control: object,
    ratios: Mapping[str, float] | None,
    start: object,
) -> AbstractContextManager[Prepared]:
    if is_spark(data):
        from truelift.engines.spark.table import prepared

        return prepared(data, request, control, ratios, start)
    columns = request.read(data)
    branches, codes = columns.branches(request.branch, control, ratios)
    table = TableRows.of(columns, request, codes, len(branches.labels), start)
    sheet = table.outcomes(request)
    return nullcontext(
        Prepared(
            "memory",
            branches,
            table.intake,
            sheet,
            len(sheet.branch),
            sheet,
            Entries.of(table, sheet, len(branches.labels)),
            table.earlier if table.before is not None and table.units is None else None,
            lambda study: trend_panels(table, sheet, study),
        )
    )
