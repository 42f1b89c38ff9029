"""The demo's files."""

import io
from importlib.resources import files
from pathlib import Path

from pyarrow import csv, parquet

from truelift.demo.simulate import simulate
from truelift.errors import InputError, StorageError

CONFIG = "demo.toml"


def write_demo(folder: Path) -> Path:
    """Write the logs and the config, and return the config's path. No other file is replaced."""
    logs, enrollments, activity = simulate(), io.BytesIO(), io.BytesIO()
    csv.write_csv(logs.enrollments, enrollments)
    parquet.write_table(logs.activity, activity)
    contents = {
        "enrollments.csv": enrollments.getvalue(),
        "activity.parquet": activity.getvalue(),
        CONFIG: files("truelift.demo").joinpath(CONFIG).read_bytes(),
    }
    try:
        for name, content in contents.items():
            if (folder / name).exists() and (folder / name).read_bytes() != content:
                raise InputError(
                    f"{folder / name} exists and is not the demo's own. Name a new folder: "
                    "truelift demo DIR"
                )
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in contents.items():
            (folder / name).write_bytes(content)
    except OSError as error:
        raise StorageError(
            f"Cannot write the demo to {folder}: {error.strerror}. Name another folder."
        ) from error
    return folder / CONFIG
