"""truelift and its peers, timed side by side. Prints a Markdown table.

    python benchmarks/speed [WORD...] [--folder DIR]

Words choose the rows whose names hold them. It needs Python 3.12 and Linux, and beside truelift:
polars, tea-tasting, mozanalysis and xpyrment.
"""

import argparse
import tempfile
from functools import cache
from pathlib import Path

import contenders as c
import numpy as np
from data import Logs
from measure import measure

SMALL, LARGE = 10_000, 10_000_000
VARIANTS = {
    "UUID ids": Logs(uuids=True),
    "shuffled rows": Logs(shuffled=True),
    "CSV": Logs(suffix="csv"),
    "20 segments": Logs(segments=20),
    "distinct and ratio metrics": Logs(hard_metrics=True),
}
ANALYZE = ("analyze", "small.csv", "--branch", "branch", "--metric", "y0", "--covariate", "z0")
PER_WINDOW = "a query per window + tea-tasting"
# The work, truelift's call, the peer's name and call, and how many times as fast is the target.
ROWS = [
    ("`run`, 1M units", (c.truelift_run, Logs()), PER_WINDOW, (c.query_per_window, Logs()), 5),
    (
        "`run`, 1M units",
        (c.truelift_run, Logs()),
        "a bare scan and join",
        (c.scan_and_join, Logs()),
        0.5,
    ),
    *(
        (f"`run`, {name}", (c.truelift_run, logs), PER_WINDOW, (c.query_per_window, logs), 3)
        for name, logs in VARIANTS.items()
    ),
    (
        "`compare_branches_lm`, 10M rows",
        (c.truelift_compare, LARGE),
        "tea-tasting, Polars",
        (c.tea_tasting, LARGE),
        2.5,
    ),
    (
        "`compare_branches_lm`, 10M rows, pandas",
        (c.truelift_compare, LARGE, "pandas"),
        "tea-tasting, pandas",
        (c.tea_tasting, LARGE, 1, "pandas"),
        10,
    ),
    (
        "`compare_branches_lm`, 10M rows, pandas",
        (c.truelift_compare, LARGE, "pandas"),
        "mozanalysis",
        (c.mozanalysis, LARGE),
        75,
    ),
    (
        "`analyze`, 2M rows, 20 metrics",
        (c.truelift_analyze, 2_000_000, 20),
        "tea-tasting, Polars",
        (c.tea_tasting, 2_000_000, 20),
        4,
    ),
    (
        "`compare_branches_lm`, 10,000 rows",
        (c.truelift_compare, SMALL),
        "tea-tasting, Polars",
        (c.tea_tasting, SMALL),
        2,
    ),
    (
        "`analyze`, 10,000 rows",
        (c.truelift_analyze, SMALL),
        "tea-tasting, Polars",
        (c.tea_tasting, SMALL),
        2,
    ),
    (
        "`check_novelty_effects`, 10M rows",
        (c.truelift_novelty, LARGE),
        "xpyrment",
        (c.xpyrment, LARGE),
        10,
    ),
    (
        "`check_novelty_effects`, `unit_col`",
        (c.truelift_novelty, LARGE, "unit"),
        "xpyrment",
        (c.xpyrment, LARGE),
        3,
    ),
    (
        "`check_novelty_effects`, text labels and timestamps",
        (c.truelift_novelty, LARGE, None, True),
        "xpyrment",
        (c.xpyrment, LARGE, True),
        10,
    ),
    (
        "`check_novelty_effects`, the same with `unit_col`",
        (c.truelift_novelty, LARGE, "unit", True),
        "xpyrment",
        (c.xpyrment, LARGE, True),
        3,
    ),
    (
        "`truelift analyze`, whole process",
        (c.truelift_command, *ANALYZE),
        "`import tea_tasting`",
        (c.import_tea_tasting,),
        1 / 0.7,
    ),
    (
        "`truelift --help`, whole process",
        (c.truelift_command, "--help"),
        "`import tea_tasting`",
        (c.import_tea_tasting,),
        5,
    ),
]


def seconds(value):
    return f"{value:.2f} s" if value >= 1 else f"{value * 1000:.3g} ms"


def times(measured):
    return f"{seconds(measured.best)} ({seconds(measured.first)})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument(
        "--folder", type=Path, default=Path(tempfile.gettempdir(), "truelift-speed")
    )
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    measured = cache(lambda contender, *arguments: measure(contender, options.folder, *arguments))

    print("| Work | truelift | Peer | Its time | Ratio | Target | MB, ours / its |")
    print("|---|---|---|---|---|---|---|")
    for name, our_call, peer, their_call, target in ROWS:
        if options.words and not any(word in name for word in options.words):
            continue
        for logs in (each for each in our_call if isinstance(each, Logs)):
            logs.files(options.folder)
        ours, theirs = measured(*our_call), measured(*their_call)
        if theirs.answer:
            # tea-tasting fits its slope to each pair of branches, and truelift to all at once.
            tolerance = 1e-3 if their_call[0] is c.tea_tasting else 1e-8
            comparable = np.isfinite(theirs.answer)
            np.testing.assert_allclose(
                np.compress(comparable, ours.answer),
                np.compress(comparable, theirs.answer),
                atol=tolerance,
            )
        ratio = theirs.best / ours.best
        memory = (
            ""
            if "process" in name
            else f"{ours.extra_bytes / 1e6:,.0f} / {theirs.extra_bytes / 1e6:,.0f}"
        )
        print(
            f"| {name} | {times(ours)} | {peer} | {times(theirs)} | {ratio:.3g} "
            f"| {target:.2g}{', missed' * (ratio < target)} | {memory} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
