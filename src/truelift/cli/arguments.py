"""The commands and their options."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Sequence
from typing import Any

from truelift import __version__
from truelift.errors import suggest

EXIT_STATUS = (
    "exit status: 0 analysed; 1 some metric failed and the others were written; 2 bad input or "
    "usage, nothing written; 3 with --strict, a check failed"
)


def parse(arguments: Sequence[str] | None) -> dict[str, Any]:
    root = parser()
    options, unknown = root.parse_known_args(arguments)
    if unknown:
        hint = "An option takes one value; repeat it for more, as in --metric a --metric b."
        if unknown[0].startswith("-"):
            hint = suggest(unknown[0].partition("=")[0], options_of(root)[options.command])
        root.exit(2, f"truelift {options.command}: {unknown[0]!r} is not expected. {hint}\n")
    return vars(options)


def options_of(root: ArgumentParser) -> dict[str, list[str]]:
    """Each command's options."""
    commands: Any = next(action.choices for action in root._actions if action.dest == "command")
    return {
        name: [
            max(action.option_strings, key=len) for action in each._actions if action.option_strings
        ]
        for name, each in commands.items()
    }


def parser() -> ArgumentParser:
    root = ArgumentParser(
        prog="truelift",
        description="Is this lift real, and will it last? Start with: truelift demo",
        epilog=EXIT_STATUS,
    )
    root.add_argument("--version", action="version", version=f"truelift {__version__}")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    demo = command("demo", "simulate an experiment with a known truth, and analyse it")
    demo.add_argument(
        "folder", nargs="?", default="truelift-demo", metavar="DIR", help="default: %(default)s"
    )

    init = command("init", "write a config for an enrollment log and event logs")
    init.add_argument("enrollments", metavar="ENROLLMENTS")
    init.add_argument("events", nargs="+", metavar="EVENTS")
    init.add_argument(
        "--output", "-o", default="experiment.toml", metavar="FILE", help="default: %(default)s"
    )
    _date_order(init)

    validate = _with_config(command("validate", "list every problem of a config"))
    validate.add_argument("--no-data", action="store_true", help="open no table")
    validate.add_argument(
        "--sql", action="store_true", help="print the SQL that a run would execute"
    )
    _json(validate)

    run = _with_config(command("run", "analyse an experiment from its logs"))
    _out(run)
    run.add_argument("--unit-tables", action="store_true", help="also store each unit's values")
    _output(run)

    _analyze(command("analyze", "analyse an experiment from one table"))

    query = command("query", "run SQL over stored results")
    query.add_argument("sql", metavar="SQL")
    _out(query)
    _json(query)

    calibrate = _with_config(command("calibrate", "measure error rates on your own units"))
    calibrate.add_argument(
        "--runs", type=int, default=200, metavar="N", help="default: %(default)s"
    )
    calibrate.add_argument("--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    _json(calibrate)
    return root


def _analyze(command: ArgumentParser) -> None:
    def column(flag: str, text: str, **options: Any) -> None:
        command.add_argument(flag, metavar="COL", help=text, **options)

    def columns(flag: str, text: str, **options: Any) -> None:
        column(flag, f"{text}; may be repeated", action="append", default=[], **options)

    command.add_argument("data", metavar="FILE")
    column("--branch", "the branch labels", required=True)
    columns("--metric", "a column to compare", required=True, dest="metrics")
    command.add_argument("--control", metavar="LABEL", help="needed unless it has a customary name")
    columns("--covariate", "a column from before the treatment", dest="covariates")
    column("--unit", "unit ids, where a unit has several rows")
    column("--time", "dates or numbers; trends are tested over them")
    command.add_argument("--start", metavar="VALUE", help="when the treatment began")
    columns("--segment", "give results for each of its values", dest="segments")
    columns("--lower-is-better", "a metric for which a decrease is a gain")
    columns("--guardrail", "a metric that must not get worse", dest="guardrails")
    command.add_argument("--ratios", type=_ratios, metavar="a=1,b=1", help="the planned split")
    command.add_argument("--threshold-quantile", type=float, metavar="Q", help="cap values at it")
    command.add_argument("--variance", choices=["robust", "classical"], default="robust")
    command.add_argument("--correction", choices=["holm", "benjamini_hochberg"], default="holm")
    _date_order(command)
    command.add_argument("--report", metavar="FILE", help="write an HTML report")
    command.add_argument(
        "--export", metavar="FILE", help="write the statistics, as .csv or .parquet"
    )
    _output(command)


def _with_config(command: ArgumentParser) -> ArgumentParser:
    command.add_argument("config", metavar="CONFIG")
    command.add_argument("--as-of", metavar="DATE", help="use only the data up to this date")
    command.add_argument(
        "--defaults",
        action="append",
        default=[],
        metavar="FILE",
        help="a config to layer under this one; may be repeated",
    )
    command.add_argument("--library", metavar="DIR", help="a metric-hub folder")
    command.add_argument("--app", metavar="NAME", help="the application within the library")
    command.add_argument(
        "--engine", help="duckdb (default), spark:<master>, sc://... or postgresql://..."
    )
    command.add_argument(
        "--memory-limit", metavar="SIZE", help="such as 4GB; default: half the machine's"
    )
    return command


def _out(command: ArgumentParser) -> None:
    command.add_argument("--out", default="results", metavar="DIR", help="default: %(default)s")


def _json(command: Any) -> None:
    command.add_argument("--json", action="store_true", help="print one JSON document")


def _output(command: ArgumentParser) -> None:
    command.add_argument("--strict", action="store_true", help="exit with 3 if a check fails")
    formats = command.add_mutually_exclusive_group()
    _json(formats)
    formats.add_argument("--markdown", action="store_true", help="print the summary as Markdown")


def _date_order(command: ArgumentParser) -> None:
    command.add_argument(
        "--date-order", choices=["dmy", "mdy"], help="settles dates such as 01/02/2026"
    )


def _ratios(text: str) -> dict[str, float]:
    pairs = [part.rpartition("=") for part in text.split(",")]
    try:
        return {label: float(ratio) for label, _, ratio in pairs}
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not like control=9,treatment=1") from None
