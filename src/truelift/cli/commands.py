"""Each command. It imports what it needs, and returns the exit status."""

import os
import shlex
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import truelift
from truelift.cli.output import print_json, print_table, progress_line, say
from truelift.errors import InputError
from truelift.presenting.terminal import show
from truelift.result import Result

METRIC_FAILED, INVALID, CHECK_FAILED = 1, 2, 3


def demo(folder: str) -> int:
    from truelift.demo.write import write_demo

    config = write_demo(Path(folder))
    say(f"Wrote simulated logs and a config that states their truth: {config}\n")
    return run(
        str(Path(folder) / "results"), strict=False, json=False, markdown=False, config=config
    )


def init(output: str, **options: Any) -> int:
    from truelift.api.init import init

    path, guesses = init(output=Path(output), **options)
    say(
        "\n".join(
            [f"Wrote {path}. Check what was guessed:", *(f"  - {guess}" for guess in guesses)]
        )
    )
    say(f"Next: truelift run {shlex.quote(str(path))}")
    return 0


def validate(no_data: bool, sql: bool, json: bool, **options: Any) -> int:
    from truelift.api.validate import validate

    found = validate(data=not no_data, **options)
    if json:
        problems = [asdict(problem) for problem in found.problems]
        print_json(
            {"valid": found.valid, "problems": problems, **({"sql": found.sql} if sql else {})}
        )
    else:
        for statement in found.sql if sql else ():
            say(f"{statement};\n")
        # With --sql, standard output holds only the SQL.
        file = sys.stderr if sql else sys.stdout
        for problem in found.problems:
            say(f"{problem.severity}: {problem}", file)
        say(f"{options['config']} is {'valid' if found.valid else 'not valid'}.", file)
    return 0 if found.valid else INVALID


def run(out: str, strict: bool, json: bool, markdown: bool, **options: Any) -> int:
    with progress_line() as progress:
        result = truelift.run(out=out, progress=progress, **options)
    return _finish(
        result, strict, json, markdown, Path(out) / result.experiment["slug"] / "report.html"
    )


def analyze(
    strict: bool, json: bool, markdown: bool, report: str | None, export: str | None, **options: Any
) -> int:
    if export and not export.lower().endswith((".csv", ".parquet")):
        raise InputError(f"Cannot export to {export!r}. End its name with .csv or .parquet.")
    for target in filter(None, (report, export)):
        if os.path.realpath(target) == os.path.realpath(options["data"]):
            raise InputError(f"{target!r} is the data itself. Name another file to write.")
    result = truelift.analyze(distributions=bool(report) or None, **options)
    if export:
        (result.to_csv if export.lower().endswith(".csv") else result.to_parquet)(export)
    return _finish(result, strict, json, markdown, result.report(report) if report else None)


def query(sql: str, out: str, json: bool) -> int:
    from truelift.store.query import query, to_rows

    rows = to_rows(table := query(sql, out))
    if json:
        print_json(rows)
    else:
        print_table(rows, list(rows[0]) if rows else table.column_names)
    return 0


def calibrate(json: bool, **options: Any) -> int:
    with progress_line() as progress:
        found = truelift.calibrate(progress=progress, **options)
    if json:
        print_json(found)
    else:
        _print_calibration(found)
    return METRIC_FAILED if found["errors"] else 0


def _print_calibration(found: dict[str, Any]) -> None:
    def percent(rate: float | None) -> str:
        return "-" if rate is None else f"{rate:.1%}"

    rows = [
        {
            "Metric": each["metric"],
            "False positives": percent(each["false_positive_rate"]),
            "Trend false alarms": percent(each["trend_false_alarm_rate"]),
            "Variance saved": percent(
                None if each["variance_ratio"] is None else 1 - each["variance_ratio"]
            ),
        }
        for each in found["metrics"]
    ]
    print_table(rows, list(rows[0]))
    margin = 2 * (0.05 * 0.95 / found["runs"]) ** 0.5
    say(
        f"\nFrom {found['runs']:,} random assignments of your "
        "own units, in which no effect is real."
    )
    say(f"Both rates should be at most 5%, give or take {margin:.1%} by chance.")
    for error in found["errors"]:
        say(f"{error['metric']} failed: {error['message']}")


def _finish(result: Result, strict: bool, json: bool, markdown: bool, report: Path | None) -> int:
    if json:
        print_json(result.document)
    elif markdown:
        say(result.to_markdown())
    else:
        show(result.document)
    if report:
        say(f"\nReport: {report}", sys.stderr if json or markdown else sys.stdout)
    if result.errors:
        return METRIC_FAILED
    failed = any(check["status"] == "fail" for check in result.checks)
    return CHECK_FAILED if strict and failed else 0
