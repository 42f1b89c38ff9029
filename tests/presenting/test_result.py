import errno
import json
import os

import pyarrow as pa
import pytest
from presenting.documents import document, full
from pyarrow import parquet

from truelift.errors import StorageError
from truelift.result import Result


def test_the_parts_are_the_documents():
    made = full()
    result = Result(made)
    for part in ("experiment", "headlines", "statistics", "checks", "trends", "errors"):
        assert getattr(result, part) == made[part]
    assert json.loads(result.to_json()) == made
    assert str(result) == repr(result) == result.summary()
    assert "What moved?" in result.summary()
    assert "## What moved?" in result.to_markdown()
    assert "<h2>What moved?</h2>" in result._repr_html_()


def test_to_dict_is_a_copy():
    result = Result(full())
    result.to_dict()["statistics"][0]["point"] = "changed"
    assert result.to_dict() == full()


def test_tables_hold_the_statistics(tmp_path):
    result = Result(full())
    assert result.to_arrow().to_pylist() == result.statistics
    assert result.to_polars().to_dicts() == result.statistics
    assert result.to_pandas()["point"].tolist() == [row["point"] for row in result.statistics]
    assert parquet.read_table(result.to_parquet(tmp_path / "a.parquet")).equals(result.to_arrow())
    assert len(result.to_csv(tmp_path / "a.csv").read_text().splitlines()) == 1 + len(
        result.statistics
    )


def test_the_schema_is_fixed():
    schema = Result(full()).to_arrow().schema
    assert schema == Result(document()).to_arrow().schema
    types = [schema.field(name).type for name in ("note", "parameter", "window_index")]
    assert types == [pa.string(), pa.float64(), pa.int64()]


def test_report_makes_its_folder_and_returns_the_path(tmp_path):
    path = Result(full()).report(str(tmp_path / "new" / "report.html"))
    assert list(path.parent.iterdir()) == [tmp_path / "new" / "report.html"] == [path]
    assert path.read_text(encoding="utf-8").lstrip().startswith("<!doctype html>")


@pytest.mark.parametrize("name", [".", "file/report.html"])
def test_an_impossible_path_is_a_storage_error(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(StorageError, match="Cannot write"):
        Result(document()).report(tmp_path / name)


def test_a_full_disk_leaves_the_earlier_report(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path = tmp_path / "report.html"
    path.write_text("earlier")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(StorageError, match="No space left"):
        Result(document()).report(path)
    assert path.read_text() == "earlier" and list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
def test_a_private_report_stays_private(tmp_path):
    path = tmp_path / "report.html"
    path.touch(mode=0o600)
    assert Result(document()).report(path).stat().st_mode & 0o777 == 0o600
