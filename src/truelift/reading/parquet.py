"""Parquet files, whose columns keep their types."""

from collections.abc import Iterator, Mapping

import pyarrow as pa
import pyarrow.parquet as pq

from truelift.reading.paths import File
from truelift.reading.source import Role

PIECE_ROWS = 1 << 19


class ParquetSource:
    """A Parquet file."""

    decimal: str | None = "."

    def __init__(self, file: File) -> None:
        self._path = file.path
        with pq.ParquetFile(self._path) as parquet:
            self._schema = parquet.schema_arrow
        self.names: list[str] = self._schema.names

    def stored_type(self, position: int) -> pa.DataType | None:
        kind = self._schema.field(position).type
        return kind.value_type if pa.types.is_dictionary(kind) else kind

    def pieces(self, roles: Mapping[int, Role], stream: bool) -> Iterator[pa.Table]:
        names = [self.names[position] for position in roles]
        with pq.ParquetFile(self._path, pre_buffer=not stream) as parquet:
            if not stream:
                yield parquet.read(names).select(names)
                return
            for batch in parquet.iter_batches(PIECE_ROWS, columns=names):
                yield pa.Table.from_batches([batch]).select(names)
