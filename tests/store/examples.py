"""Small results to store, and a way to tell which run a folder's files came from."""

import json
import re

import pyarrow.parquet as pq
from presenting.documents import document, row

from truelift.store.names import VIEWS
from truelift.store.write import write


def result(slug="exp", run="first", **parts):
    """Every file that holds results will hold `run-<run>`."""
    rows = [
        row(f"run-{run}", "control", period=period, window_index=1)
        for period in ("week", "overall")
    ]
    errors = [{"metric": f"run-{run}", "message": "Broken."}]
    return document({"slug": slug}, **{"statistics": rows, "errors": errors} | parts)


def store(out, slug="exp", run="first", **parts):
    return write(result(slug, run, **parts), out, f"<p>run-{run}</p>")


def rows_of_every_period():
    return [
        row("m", "treatment", comparison, period=period, window_index=index, point=index / 4)
        for period in VIEWS
        for index in ((1, 2) if period in ("day", "week", "days28") else (1,))
        for comparison in ("difference", "relative_uplift")
    ]


def only_run_in(folder):
    """Fails unless the folder holds all files of one run."""
    runs = set()
    for name in json.loads((folder / "manifest.json").read_bytes())["files"]:
        path = folder / name
        text = str(pq.read_table(path)["metric"]) if path.suffix == ".parquet" else path.read_text()
        if path.suffix == ".json":
            json.loads(text)
        runs.update(re.findall(r"run-([a-z0-9]+)", text))
    (run,) = runs
    return run


def tree(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
