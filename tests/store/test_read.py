import json
import shutil
from pathlib import Path

import pytest
from store.examples import store

from truelift.errors import StorageError
from truelift.result import Result
from truelift.store.query import query, to_rows
from truelift.store.read import read

FORMAT_1 = Path(__file__).parent / "format_1"  # as first written; never regenerate it


def test_format_1_opens_whole():
    document = read(FORMAT_1 / "checkout")
    assert document == json.loads((FORMAT_1 / "checkout" / "result.json").read_bytes())
    assert Result(document).to_pandas()["point"].notna().any()
    overall = [row for row in document["statistics"] if row["period"] == "overall"]
    for table, entries in [
        ("statistics_checkout_overall", overall),
        *((f"{key}_checkout", document[key]) for key in ("checks", "trends", "headlines")),
    ]:
        assert entries
        for found, entry in zip(to_rows(query(f"FROM {table}", FORMAT_1)), entries, strict=True):
            assert entry.items() <= found.items()


def test_format_1_can_be_replaced(tmp_path):
    shutil.copytree(FORMAT_1 / "checkout", tmp_path / "checkout")
    assert not list(store(tmp_path, "checkout").rglob("*kept*"))


def test_a_newer_format_is_refused(tmp_path):
    folder = store(tmp_path, format_version=99)
    for attempt in (lambda: read(folder), lambda: query("FROM checks_exp", tmp_path)):
        with pytest.raises(StorageError, match=r"format 99.*Upgrade"):
            attempt()


@pytest.mark.parametrize("text", [None, b"", b"[1]", b"\xff", b'{"format_version": 1}'])
def test_damage_is_named(tmp_path, text):
    if text is not None:
        (tmp_path / "result.json").write_bytes(text)
    with pytest.raises(StorageError, match=r"Cannot read .*result\.json"):
        read(tmp_path)
