"""Which of a metric's many rows its section shows, and under what labels."""

import re
from dataclasses import dataclass

from truelift.document import Headline, Row
from truelift.presenting import numbers
from truelift.presenting.report.rows import Comparison, Window, comparisons, is_before, window
from truelift.presenting.wording import context

Labelled = list[tuple[str, Comparison]]

_RAW = {"mean_lm": "mean_raw", "population_ratio": "population_ratio_raw"}


@dataclass(frozen=True)
class Focus:
    statistic: str | None  # the main one
    basis: str
    windows: dict[str, Window]  # the main one of each statistic
    sequential: bool

    @classmethod
    def on(cls, rows: list[Row], headline: Headline | None, sequential: bool) -> "Focus":
        """The headline's statistic and window, or else the first statistic and latest window."""
        found = dict.fromkeys((row["statistic"], window(row)) for row in rows if not is_before(row))
        windows = dict(sorted(found, key=lambda pair: context.window_order(*pair[1])))
        compared = (r["statistic"] for r in rows if r["comparison"] and r["parameter"] is None)
        statistic = next(compared, None)
        if headline:
            statistic, main = headline["statistic"], (headline["period"], headline["window_index"])
            windows |= {name: main for name in windows if (name, main) in found}
            if headline["lead_with_raw"] and _RAW.get(statistic) in windows:
                statistic = _RAW[statistic]
        enrolled = any(row["analysis_basis"] == "enrollments" for row in rows)
        return cls(statistic, "enrollments" if enrolled else "exposures", windows, sequential)

    def holds(self, row: Row) -> bool:
        """Whether the row is of all units, in its statistic's main window."""
        return self._is_everyone(row) and self._in_main_window(row)

    def by_day(self, rows: list[Row]) -> list[Comparison]:
        return self._main([r for r in rows if r["period"] == "day" and self._is_everyone(r)])

    def by_window(self, rows: list[Row], kind: str) -> Labelled:
        """Days are left to the chart."""
        found = self._main([r for r in rows if r["period"] != "day" and self._is_everyone(r)])
        if [each.row["period"] for each in found] == ["overall"]:
            return []
        found.sort(key=lambda each: context.window_order(*window(each.row)))
        return [(_window_name(each.row, kind), each) for each in found]

    def by_segment(self, rows: list[Row]) -> Labelled:
        """Everyone first, then the exposed, then each segment."""
        wanted = (r for r in rows if r["segment"] == "all" or r["analysis_basis"] == self.basis)
        found = self._main(list(filter(self._in_main_window, wanted)))
        found.sort(key=lambda each: _segment_order(each.row))
        return [(_segment_name(each.row), each) for each in found] if found[1:] else []

    def by_statistic(self, rows: list[Row]) -> Labelled:
        """Those beside the main one and its raw or adjusted twin."""
        twins = {name for name, raw in _RAW.items() if raw == self.statistic}
        shown = {self.statistic, *twins, *_RAW.values()}
        others = (row for row in rows if row["statistic"] not in shown and self.holds(row))
        return [(_statistic_name(each.row), each) for each in comparisons(others, self.sequential)]

    def _main(self, rows: list[Row]) -> list[Comparison]:
        return comparisons((r for r in rows if r["statistic"] == self.statistic), self.sequential)

    def _is_everyone(self, row: Row) -> bool:
        return row["segment"] == "all" and row["analysis_basis"] == self.basis

    def _in_main_window(self, row: Row) -> bool:
        return window(row) == self.windows.get(row["statistic"])


def _window_name(row: Row, kind: str) -> str:
    if kind == "table" and is_before(row):  # a table's pre-period has no set length
        return "Before the start"
    return context.window_name(*window(row))


def _segment_order(row: Row) -> tuple[bool, str, str]:
    """By name, with `age=9` before `age=10`."""
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(20), row["segment"])
    return row["segment"] != "all", row["analysis_basis"], padded


def _segment_name(row: Row) -> str:
    if row["segment"] != "all":
        return row["segment"]
    return "Exposed units" if row["analysis_basis"] == "exposures" else "All units"


def _statistic_name(row: Row) -> str:
    name = context.statistic_name(row["statistic"])
    if row["parameter"] is None:
        return name
    if row["statistic"] == "deciles":
        return f"{100 * row['parameter']:.0f}th percentile"
    return f"{name} at {numbers.number(row['parameter'])}"
