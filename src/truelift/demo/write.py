"""The demo's files."""

import io
from importlib.resources import files
from pathlib import Path

import pyarrow as pa
from pyarrow import csv

from truelift.demo.simulate import simulate
from truelift.errors import InputError, StorageError

CONFIG = "demo.toml"


def write_demo(folder: Path) -> Path:
    """Write the logs and the config, and return the config's path. No other file is replaced."""
    logs = simulate()
    contents = {
        "enrollments.csv": _as_csv(logs.enrollments),
        "activity.csv": _as_csv(logs.activity),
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


def _as_csv(table: pa.Table) -> bytes:
    content = io.BytesIO()
    csv.write_csv(table, content, csv.WriteOptions(quoting_style="none", quoting_header="none"))
    return content.getvalue()
