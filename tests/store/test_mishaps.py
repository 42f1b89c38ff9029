import os
import subprocess
import sys
from pathlib import Path

import pytest
from store.examples import only_run_in, store, tree

from truelift.store.folders import locate
from truelift.store.query import query
from truelift.store.read import read

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and resource limits")
either_swap = pytest.mark.parametrize("swap", ["exchange", "two renames"])


def start(name, folder, swap="exchange"):
    command = [sys.executable, "-m", "store.mishaps", name, folder, swap]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=Path(__file__).parents[1], text=True, **pipes)


def finish(process):
    printed, errors = process.communicate(timeout=120)
    assert (process.returncode, errors) == (0, "")
    return printed


@either_swap
def test_a_run_killed_at_any_step_leaves_one_whole_result(tmp_path, swap):
    mine = {"notes.txt": b"mine", "statistics/plot.png": b"mine too", "more/a.txt": b"also"}
    folder = store(tmp_path / "start")
    for name, content in mine.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    names = tree(folder).keys()
    finish(start("kill", tmp_path, swap))
    seen = []
    for out in sorted(tmp_path.glob("killed-*")):
        whole = out / "exp" if swap == "exchange" else locate(out / "exp")
        seen.append(only_run_in(whole))
        assert read(out / "exp")["errors"][0]["metric"] == f"run-{seen[-1]}"
        assert mine.items() <= tree(whole).items()
        store(out, slug="another")
        assert sorted(os.listdir(out)) == ["another", "exp"]
        assert tree(out / "exp").keys() == names
    assert seen == sorted(seen)
    assert min(seen.count("first"), seen.count("second")) > 10


@either_swap
def test_racing_runs_never_show_a_mix(tmp_path, swap):
    (store(tmp_path) / "notes.txt").write_text("mine")
    racers = start("race", tmp_path, swap)
    while racers.poll() is None:
        assert len(read(tmp_path / "exp")["statistics"]) == 2
        assert query("SELECT metric FROM statistics_exp_week_1", tmp_path).num_rows == 1
    finish(racers)
    assert only_run_in(tmp_path / "exp").endswith("t7")
    assert os.listdir(tmp_path) == ["exp"]
    assert [path.read_text() for path in (tmp_path / "exp").glob("notes*")] == ["mine"]


def test_a_failed_write_changes_nothing(tmp_path):
    store(tmp_path)
    before = tree(tmp_path)
    assert "File too large. Any earlier results are unchanged" in finish(
        start("overflow", tmp_path)
    )
    assert tree(tmp_path) == before
    assert os.listdir(tmp_path) == ["exp"]
