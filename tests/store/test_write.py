import csv
import json
import os
import sys
from datetime import date

import numpy as np
import pyarrow.parquet as pq
import pytest
from presenting.documents import full
from store.examples import only_run_in, result, rows_of_every_period, store, tree

from truelift.errors import InputError, StorageError
from truelift.store.names import VIEWS
from truelift.store.read import read
from truelift.store.write import write

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links and permission bits")


def test_every_file_holds_the_result(tmp_path):
    document = full()
    folder = write(document, tmp_path / "new" / "out", "<p>é</p>")
    assert folder == tmp_path / "new" / "out" / "checkout"
    assert read(folder) == document
    assert (folder / "report.html").read_text("utf-8") == "<p>é</p>"
    assert "revenue" in (folder / "summary.md").read_text("utf-8")
    points = [row["point"] for row in document["statistics"]]
    assert pq.read_table(folder / "statistics.parquet")["point"].to_pylist() == points
    with (folder / "statistics.csv").open(encoding="utf-8-sig") as file:
        assert [float(row["point"]) for row in csv.DictReader(file)] == points


def test_jetstream_files(tmp_path):
    document = full()
    document["statistics"] = rows_of_every_period()
    document["errors"] = [{"metric": "m", "message": "Broken."}]
    document["experiment"] |= {
        "slug": "my-exp",
        "config": {"experiment": {"start_date": date(2026, 3, 2)}},
        "outcomes": {"search": {"friendly_name": "Search", "metrics": ["clicks"]}},
    }
    files = {n: json.loads(b) for n, b in tree(write(document, tmp_path, "")).items() if "/" in n}
    weekly = files["statistics/statistics_my_exp_weekly.json"]
    assert [row["window_index"] for row in weekly] == ["1", "1", "2", "2"]
    assert list(weekly[0]) == [*list(document["statistics"][0])[:12], "window_index"]
    assert {f"statistics/statistics_my_exp_{view}.json" for view in VIEWS.values()} < files.keys()
    metadata = files["metadata/metadata_my_exp.json"]
    assert metadata["schema_version"] == 4
    assert metadata["metrics"]["revenue"]["bigger_is_better"] is True
    assert metadata["outcomes"]["search"]["metrics"] == ["clicks"]
    assert metadata["external_config"]["start_date"] == "2026-03-02"
    (error,) = files["errors/errors_my_exp.json"]
    assert (len(error), error["experiment"], error["message"]) == (13, "my-exp", "Broken.")


def test_json_is_strict(tmp_path):
    document = result()
    document["statistics"][0] |= {"point": np.float64(1.5), "n": np.int64(3), "lower": -np.inf}
    row = read(write(document, tmp_path, ""))["statistics"][0]
    assert (row["point"], row["n"], row["lower"]) == (1.5, 3, None)


def test_a_rerun_drops_its_own_old_files_and_keeps_the_users(tmp_path):
    folder = store(tmp_path, statistics=rows_of_every_period()[:1])
    (folder / "empty").mkdir()
    (folder / "statistics" / "statistics_exp_weekly.json").write_text("mine")
    store(tmp_path, run="second")
    assert only_run_in(folder) == "second"
    assert not (folder / "statistics" / "statistics_exp_daily.json").exists()
    assert (folder / "statistics" / "statistics_exp_weekly (kept 1).json").read_text() == "mine"
    assert (folder / "empty").is_dir()


def test_users_files_survive_without_hard_links(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    folder = store(tmp_path)
    (folder / "a" / "b").mkdir(parents=True)
    (folder / "a" / "b" / "c.txt").write_text("mine")
    monkeypatch.setattr(os, "link", refuse)
    assert tree(store(tmp_path, run="second"))["a/b/c.txt"] == b"mine"


@posix
def test_links_in_the_folder_are_kept_and_not_followed(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "a.csv").write_text("mine")
    folder = store(tmp_path / "out")
    (folder / "data").symlink_to(tmp_path / "data")
    folder.chmod(0o700)
    store(tmp_path / "out", run="second")
    assert (folder / "data").is_symlink()
    assert tree(tmp_path / "data") == {"a.csv": b"mine"}
    assert folder.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("name", ["exp", "exp/result.json", "exp/manifest.json", "exp/a/b.txt"])
def test_what_is_not_truelifts_is_left_alone(tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match="left alone"):
        store(tmp_path)
    assert tree(tmp_path) == {name: b"{}"}


def test_an_empty_folder_is_used(tmp_path):
    (tmp_path / "exp").mkdir()
    assert only_run_in(store(tmp_path)) == "first"


@pytest.mark.parametrize(
    "slug", ["", ".", "..", ".. ", "../x", "a/b", "a\\b", "a\0", "x" * 300, ".truelift-work"]
)
def test_a_slug_must_be_a_plain_name(tmp_path, slug):
    with pytest.raises(InputError, match="cannot name a results folder"):
        store(tmp_path / "out", slug)
    assert not os.listdir(tmp_path)


@posix
@pytest.mark.parametrize("link", ["exp", ".truelift-work", ".truelift-lock"])
def test_nothing_is_written_through_a_link(tmp_path, link):
    elsewhere = store(tmp_path / "elsewhere")
    before = tree(elsewhere)
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / link).symlink_to(elsewhere)
    with pytest.raises((InputError, StorageError), match="link"):
        store(tmp_path / "out", run="second")
    assert tree(elsewhere) == before


def test_out_is_a_file(tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(StorageError, match="--out"):
        store(tmp_path / "out")
