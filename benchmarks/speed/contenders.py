"""Each contender prepares its input, and returns the call to time and a reader of its answer."""

import subprocess
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import data
import numpy as np

import truelift


def truelift_run(folder, logs, **options):
    config, out = logs.config(folder), tempfile.mkdtemp(dir=folder)

    def answer(result):
        wanted = {
            "comparison": "difference",
            "branch": "treatment-1",
            "comparison_to_branch": "control",
            "segment": "all",
        }
        rows = [row for row in result.statistics if wanted.items() <= row.items()]
        return sorted(
            (row["metric"], row["point"]) for row in rows if row["period"] == "preenrollment_days28"
        )

    return lambda: truelift.run(config, out=out, **options), lambda result: [
        point for _, point in answer(result)
    ]


def query_per_window(folder, logs):
    """One date-pruned query for each window, then tea-tasting on Polars, adjusted by last week."""
    import polars as pl
    import tea_tasting as tt

    enrollments, events = logs.files(folder)
    spans = [(-7, -1), (-28, -1), (0, logs.days - 1), *((day, day) for day in range(logs.days))]
    spans += [(day, day + 6) for day in range(0, logs.days - 6, 7)]
    # tea-tasting takes a ratio's two sums, and no nulls.
    sums = {name: sql for name, sql in logs.expressions.items() if "/" not in sql}

    def statistic(name, adjusted):
        names = [name] if name in sums else ["m0", "m1"]
        kind = tt.Mean if name in sums else tt.RatioOfMeans
        return kind(*names, *(f"{each}_before" for each in names if adjusted))

    def work():
        db, source, results = data.connect(), f"'{events}'", {}
        db.sql(f"CREATE TABLE units AS FROM '{enrollments}'")
        if logs.suffix == "csv":  # parsed once, and not for each window
            db.sql(f"CREATE TABLE events AS FROM {source}")
            source = "events"
        for first, last in spans:
            dates = [
                data.START + timedelta(days) for days in (first, last + data.ENROLLMENT_DATES - 1)
            ]
            before = [f"{name}_before" for name in sums] * (first >= 0)
            keys = ["units.client_id"] * (first == -7) + ["country"] * bool(logs.segments)
            filled = [f"COALESCE({name}, 0)::DOUBLE AS {name}" for name in sums]
            frame = db.sql(f"""
                SELECT {", ".join(["branch", *keys, *filled, *before])}
                FROM units LEFT JOIN (
                    SELECT client_id, {", ".join(f"{sql} AS {name}" for name, sql in sums.items())}
                    FROM {source} JOIN units USING (client_id)
                    WHERE submission_date BETWEEN '{dates[0]}' AND '{dates[1]}'
                        AND submission_date - enrollment_date BETWEEN {first} AND {last}
                    GROUP BY client_id
                ) USING (client_id)
            """).pl()
            if first == -7:
                db.register(
                    "week",
                    frame.select("client_id", pl.col(*sums).name.suffix("_before")).to_arrow(),
                )
                db.sql("CREATE OR REPLACE TABLE units AS FROM units JOIN week USING (client_id)")
            experiment = tt.Experiment(
                {name: statistic(name, first >= 0) for name in logs.expressions}, variant="branch"
            )
            parts = frame.partition_by("country") if logs.segments else []
            results[first, last] = [
                experiment.analyze(each, "control", all_variants=True) for each in (frame, *parts)
            ]
        return results

    def answer(results):
        found = results[-28, -1][0]["control", "treatment-1"]
        # A ratio of sums is not the mean of ratios that truelift is asked for here.
        return [
            found[name].effect_size if name in sums else np.nan for name in sorted(logs.expressions)
        ]

    return work, answer


def scan_and_join(folder, logs):
    enrollments, events = logs.files(folder)
    sql = f"""SELECT SUM(submission_date - enrollment_date), {", ".join(logs.expressions.values())}
        FROM '{events}' JOIN '{enrollments}' USING (client_id)"""
    return lambda: data.connect().sql(sql).fetchall(), lambda _: []


def _frame(rows, metrics, kind):
    frame = data.table(rows, metrics)
    return frame.to_pandas() if kind == "pandas" else frame


def truelift_compare(_, rows, kind="polars"):
    frame, compare = _frame(rows, 1, kind), truelift.compare_branches_lm
    return lambda: compare(frame, "y0", covariate_col_label="z0"), _uplift


def mozanalysis(_, rows):
    from mozanalysis.frequentist_stats.linear_models import compare_branches_lm

    frame = _frame(rows, 1, "pandas")
    return lambda: compare_branches_lm(
        frame, "y0", covariate_col_label="z0", interactive=False
    ), _uplift


def _uplift(found):
    return [found["comparative"]["treatment-1"]["abs_uplift", "exp"]]


def truelift_analyze(_, rows, metrics=1):
    frame, analyze = _frame(rows, metrics, "polars"), truelift.analyze
    covariates = {f"y{k}": [f"z{k}"] for k in range(metrics)}
    return (
        lambda: analyze(frame, branch="branch", metrics=list(covariates), covariates=covariates),
        lambda result: [
            each["effect"]["difference"]["point"]
            for each in result.headlines
            if each["branch"] == "treatment-1"
        ],
    )


def tea_tasting(_, rows, metrics=1, kind="polars"):
    import tea_tasting as tt

    frame = _frame(rows, metrics, kind)
    experiment = tt.Experiment(
        {f"y{k}": tt.Mean(f"y{k}", f"z{k}") for k in range(metrics)}, variant="branch"
    )
    return (
        lambda: experiment.analyze(frame, "control", all_variants=True),
        lambda found: [each.effect_size for each in found["control", "treatment-1"].values()],
    )


def truelift_novelty(_, rows, unit=None, as_logged=False):
    frame, check = data.panel(rows, as_logged), truelift.check_novelty_effects
    return lambda: check(frame, "treated", "y", "day", unit_col=unit), _interaction


def xpyrment(_, rows, as_logged=False):
    from xpyrment.validate.novelty import check_novelty_effects

    frame = data.panel(rows, as_logged)
    return lambda: check_novelty_effects(frame, "treated", "y", "day"), _interaction


def _interaction(found):
    return [found["interaction"]["coef"]]


def truelift_command(folder, *arguments):
    data.table(2_000).write_csv(folder / "small.csv")
    return _process([Path(sys.executable).with_name("truelift"), *arguments], folder)


def import_tea_tasting(folder):
    return _process([sys.executable, "-c", "import tea_tasting"], folder)


def _process(command, folder):
    return lambda: subprocess.run(
        command, cwd=folder, check=True, capture_output=True
    ), lambda _: []
