"""How time and memory grow, for what has no peer to race. Prints Markdown tables.

    python benchmarks/growth.py [phases] [tenfold] [rest] [bounded] [--folder DIR]

`bounded` analyses 10 million units, and needs about 20 GB of disk.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).with_name("speed")))
from data import Logs, table

import truelift

BASE = Logs(units=100_000)
STATISTICS = ["bootstrap_mean", "deciles", "empirical_cdf", "kernel_density_estimate", "sum"]
WITH_PEAK = """
import atexit, runpy
atexit.register(lambda: print(open("/proc/self/status").read()))
runpy.run_module("truelift", run_name="__main__")
"""


def command(folder, *arguments):
    """The seconds and peak memory of a whole process."""
    started, line = time.perf_counter(), [sys.executable, "-c", WITH_PEAK, *map(str, arguments)]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True, check=True)
    peak = int(re.findall(r"VmHWM:\s*(\d+)", done.stdout)[-1]) * 1024
    return f"{time.perf_counter() - started:.1f} s, {peak / 1e9:.2f} GB"


def toml(value):
    if isinstance(value, dict):
        return (
            f"{{ {', '.join(f'{json.dumps(key)} = {toml(each)}' for key, each in value.items())} }}"
        )
    return json.dumps(value)


def config_file(folder, logs, **metric):
    config = logs.config(folder)
    for name in logs.expressions:
        config["metrics"][name] |= metric
    path = folder / "growth.toml"
    path.write_text("".join(f"{key} = {toml(value)}\n" for key, value in config.items()))
    return path


def phases(folder):
    config, began = Logs().config(folder), {}

    def note(message):
        began.setdefault(message.partition(":")[0], time.perf_counter())

    note("Importing, and reading the config")
    truelift.run(config, out=folder / "results", progress=note)
    note("")
    print("| Phase of a first `run`, 1M units | Time |\n|---|---|")
    for (name, start), (_, end) in pairwise(began.items()):
        print(f"| {name} | {end - start:.2f} s |")


def tenfold(folder):
    print("| `truelift run` | Time, peak memory |\n|---|---|")
    for name, logs in {
        "100,000 units, 5 metrics, 28 days, 2 branches": BASE,
        "1M units": replace(BASE, units=1_000_000),
        "50 metrics": replace(BASE, metrics=50),
        "280 days": replace(BASE, days=280),
        "20 branches": replace(BASE, branches=20),
        "20 segments": replace(BASE, segments=20),
        "200 segments": replace(BASE, segments=200),
    }.items():
        print(f"| {name} | {command(folder, 'run', config_file(folder, logs))} |", flush=True)


def rest(folder):
    def run(**metric):
        return lambda logs: ["run", config_file(folder, logs, **metric)]

    def analyze(suffix):
        def arguments(logs):
            path = folder / f"table-{logs.units}.{suffix}"
            if not path.exists():
                getattr(table(logs.units), f"write_{suffix.replace('xlsx', 'excel')}")(path)
            return [
                "analyze",
                path,
                "--branch=branch",
                "--metric=y0",
                "--covariate=z0",
                "--report=r.html",
            ]

        return arguments

    work = {
        "`validate`": lambda logs: ["validate", config_file(folder, logs)],
        "`run`": run(),
        "`query`": lambda _: ["query", "FROM statistics_growth_daily"],
        "`calibrate --runs 20`": lambda logs: ["calibrate", config_file(folder, logs), "--runs=20"],
        "`run`, capped": run(statistics={"linear_model_mean": {"drop_highest": 0.005}}),
        "`run`, `binomial`": run(statistics=["binomial"], select_expression="SUM(x0) > 2"),
        **{f"`run`, `{name}`": run(statistics=[name]) for name in STATISTICS},
        "`run`, `MEDIAN(x)`": run(select_expression="MEDIAN(x0)"),
        "`analyze --report`, CSV": analyze("csv"),
        "`analyze --report`, xlsx": analyze("xlsx"),
    }
    print("| Command | 10,000 units | 1M units |\n|---|---|---|")
    sizes, found = [Logs(units=10_000), Logs()], {name: [] for name in work}
    for logs in sizes:
        for name, arguments in work.items():
            found[name].append(command(folder, *arguments(logs)))
    for name, cells in found.items():
        print(f"| {name} | {' | '.join(cells)} |")


def bounded(folder):
    print("| `truelift run --memory-limit 4GB` | Time, peak memory |\n|---|---|")
    for units in (1_000_000, 10_000_000):
        found = command(folder, "run", config_file(folder, Logs(units=units)), "--memory-limit=4GB")
        print(f"| {units:,} units | {found} |", flush=True)


if __name__ == "__main__":
    sections = {each.__name__: each for each in (phases, tenfold, rest, bounded)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(sections))
    parser.add_argument(
        "--folder", type=Path, default=Path(tempfile.gettempdir(), "truelift-speed")
    )
    options = parser.parse_args()
    for name in options.sections or sections:
        sections[name](options.folder.resolve())
        print()
