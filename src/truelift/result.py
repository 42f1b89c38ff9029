"""What `run` and `analyze` return. Presenters are imported when first used."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from os import PathLike
    from pathlib import Path

    import pandas as pd
    import polars as pl
    import pyarrow as pa

    from truelift.document import Check, Document, ExperimentInfo, Headline, MetricError, Row, Trend


class Result:
    """An analysed experiment. Print it for the verdicts, or call `report` for a page to share."""

    def __init__(self, document: Document) -> None:
        self._document = document

    @property
    def document(self) -> Document:
        """The whole result itself. `to_dict` gives a copy."""
        return self._document

    @property
    def experiment(self) -> ExperimentInfo:
        """The slug, the control, the units per branch and the settings used."""
        return self._document["experiment"]

    @property
    def headlines(self) -> list[Headline]:
        """The main effect and verdict for each metric and treatment branch."""
        return self._document["headlines"]

    @property
    def statistics(self) -> list[Row]:
        """One row per metric, statistic, window, segment and branch or pair of branches."""
        return self._document["statistics"]

    @property
    def checks(self) -> list[Check]:
        """Every check of the experiment's soundness, passed or not."""
        return self._document["checks"]

    @property
    def trends(self) -> list[Trend]:
        """How each effect changes with time since enrollment."""
        return self._document["trends"]

    @property
    def errors(self) -> list[MetricError]:
        """The metrics that could not be computed, each with the reason."""
        return self._document["errors"]

    def to_dict(self) -> dict[str, Any]:
        """The whole result, as a copy that the caller may change."""
        import json

        return json.loads(self.to_json())

    def to_json(self) -> str:
        """The whole result as strict JSON."""
        import json

        return json.dumps(self._document, allow_nan=False)

    def to_arrow(self) -> pa.Table:
        """The statistics as an Arrow table, whose schema is always the same."""
        from truelift.presenting.export import to_arrow

        return to_arrow(self.statistics)

    def to_pandas(self) -> pd.DataFrame:
        """The statistics as a pandas frame."""
        return self.to_arrow().to_pandas()

    def to_polars(self) -> pl.DataFrame:
        """The statistics as a Polars frame."""
        from truelift.presenting.export import to_polars

        return to_polars(self.statistics)

    def to_csv(self, path: str | PathLike[str]) -> Path:
        """Write the statistics as CSV, in which no text can run as a spreadsheet formula."""
        from truelift.presenting.export import to_csv
        from truelift.presenting.files import write_whole

        return write_whole(path, to_csv(self.to_arrow()))

    def to_parquet(self, path: str | PathLike[str]) -> Path:
        """Write the statistics as Parquet."""
        from truelift.presenting.export import to_parquet
        from truelift.presenting.files import write_whole

        return write_whole(path, to_parquet(self.to_arrow()))

    def report(self, path: str | PathLike[str]) -> Path:
        """Write the report, one self-contained HTML file."""
        from truelift.presenting.files import write_whole
        from truelift.presenting.page import render

        return write_whole(path, render(self._document).encode())

    def to_markdown(self) -> str:
        """The summary as Markdown, to paste into a document."""
        from truelift.presenting.markdown import render

        return render(self._document)

    def summary(self) -> str:
        """The summary as plain text, 80 columns wide."""
        from truelift.presenting.terminal import render

        return render(self._document)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from truelift.presenting.notebook import render

        return render(self._document)
