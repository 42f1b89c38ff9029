"""Error rates of the mean's estimators and of the bias diagnosis, by simulation.

    python benchmarks/error_rates.py [SECTION...] [--retail FILE]

The retail section needs the Online Retail log (Chen, Sain and Guo 2012) as a CSV file with a row
for each invoice, and the columns customer_id, timestamp and revenue.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import truelift
from truelift.estimates.linear import fit
from truelift.estimates.pairs import compare
from truelift.estimates.sequential import sequential_critical
from truelift.summaries.grouping import Grouping
from truelift.summaries.moments import Moments

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from experiments import check, config, enrollments, events, row, run


def covers(found, truth):
    return found["lower"] is not None and found["lower"] <= truth <= found["upper"]


def coverage(_):
    """Default 95% intervals through LinearModel; 5,000 runs a row."""
    cases = {
        "normal, 50/50": (2000, 0.5, lambda r, t: r.normal(size=len(t))),
        "normal, 10/90, spreads 4 and 1": (
            2000,
            0.1,
            lambda r, t: r.normal(size=len(t)) * (1 + 3 * t),
        ),
        "normal, 10/90, spreads 1 and 4": (
            2000,
            0.1,
            lambda r, t: r.normal(size=len(t)) * (4 - 3 * t),
        ),
        "normal, 5 + 5 units": (10, 0.5, lambda r, t: r.normal(size=len(t))),
        "log-normal (σ = 1.5), 10/90": (
            2000,
            0.1,
            lambda r, t: r.lognormal(0, 1.5, len(t)) - np.exp(1.125),
        ),
    }
    for name, (units, share, noise) in cases.items():
        random, treated, hits = np.random.default_rng(0), np.arange(units) < units * share, []
        for _ in range(5000):
            z = random.normal(size=units)
            table = pd.DataFrame(
                {"b": treated, "z": z, "y": 10 + z + treated + noise(random, treated)}
            )
            found = truelift.LinearModel.fit(table, metric="y", branch="b", covariates="z").compare(
                True, False
            )
            hits.append([covers(found["difference"], 1), covers(found["relative_uplift"], 0.1)])
        print("{}: difference {:.1%}, relative {:.1%}".format(name, *np.mean(hits, axis=0)))


def retail(options):
    """Customers with an earlier invoice, re-randomised 1,000 times at each date; 28 days."""
    if options.retail is None:
        print("skipped: give --retail")
        return
    log = pd.read_csv(options.retail, parse_dates=["timestamp"]).dropna(subset="customer_id")
    log = log.rename(columns={"customer_id": "client_id", "timestamp": "submission_date"})
    metrics, ratios = {"revenue": "SUM(revenue)", "orders": "COUNT(*)"}, []
    for date in pd.to_datetime(["2011-05-02", "2011-07-01", "2011-09-01", "2011-10-17"]):
        ids, end = (
            log["client_id"][log["submission_date"] < date].unique(),
            date + pd.Timedelta(days=28),
        )
        for share in (0.5, 0.1):
            branch = np.where(np.arange(len(ids)) < share * len(ids), "treatment", "control")
            units = pd.DataFrame({"client_id": ids, "branch": branch, "enrollment_date": date})
            auto, week = (
                truelift.calibrate(
                    config(metrics, period=period, enrollment_period=0, end_date=str(end.date())),
                    tables={"units": units, "log": log}, runs=1000, trends=False,
                )["metrics"]
                for period in ("auto", "preenrollment_week")
            )  # fmt: skip
            for ours, last_week in zip(auto, week, strict=True):
                ratios.append(
                    (ours["metric"], share, ours["variance_ratio"] / last_week["variance_ratio"])
                )
                print(
                    f"{date.date()} {share:.0%} {ours['metric']}: auto / week {ratios[-1][2]:.2f}, "
                    f"auto / raw {ours['variance_ratio']:.2f}, coverage "
                    f"{1 - ours['false_positive_rate']:.1%}"
                )
    print(pd.DataFrame(ratios).groupby([0, 1])[2].mean().round(2).to_string())


def useless(_):
    """History that is independent of the outcomes; 40 logs, each re-randomised 250 times."""
    for size in (2000, 40):
        random, found = np.random.default_rng(1), []
        for _ in range(40):
            units = enrollments(random, size)
            units["branch"] = np.resize(["control", "treatment"], size)
            history, later = (events(random, units, history=112) for _ in range(2))
            start = units["enrollment_date"].to_numpy()
            log = pd.concat(
                [
                    history[history["submission_date"] < start[history["client_id"]]],
                    later[later["submission_date"] >= start[later["client_id"]]],
                ]
            )
            settings = config(
                {"amount": "SUM(amount)", "visits": "COUNT(*)", "most": "MAX(amount)"}
            )
            settings["metrics"] |= {"overall": ["amount"], "daily": ["visits", "most"]}
            found.append(
                truelift.calibrate(
                    settings,
                    tables={"units": units, "log": log},
                    runs=250,
                    seed=len(found),
                    trends=False,
                )["metrics"]
            )
        rates = pd.DataFrame(
            each for metrics in found for each in metrics if each["metric"] == "amount"
        )
        print(
            f"{size} units: variance auto / raw {rates['variance_ratio'].mean():.3f}, "
            f"coverage {1 - rates['false_positive_rate'].mean():.1%}"
        )


def causes(_):
    """Through `run`, with 2,000 units. Chance: fair assignments, kept only if the check fired."""
    random, settings = (
        np.random.default_rng(2),
        config({"amount": "SUM(amount)", "visits": "COUNT(*)"}),
    )
    named, false_positives = Counter(), []
    while len(false_positives) < 1000:
        units = enrollments(random, 2000)
        log = events(random, units)
        age = (
            log["submission_date"] - units["enrollment_date"].to_numpy()[log["client_id"]]
        ).dt.days
        history = stats.zscore(
            np.bincount(log["client_id"], log["amount"] * age.between(-28, -1), 2000)
        )
        # Most fair draws are far from firing, so only the plainly uneven ones are analysed.
        draws = random.random((300, 2000)) < 0.5
        for draw in draws[np.abs(draws @ history) > 2.6 * np.sqrt(500)]:
            result = run(units.assign(branch=np.where(draw, "treatment", "control")), log, settings)
            if (found := check(result, "preenrollment_bias"))["status"] != "pass":
                named[found["cause"]] += 1
                false_positives.append(
                    [
                        row(result, metric="amount", statistic=each)["p_value"] < 0.05
                        for each in ("mean_lm", "mean_raw")
                    ]
                )
    print(f"chance: {dict(named)}")
    print("false positives: adjusted {:.1%}, raw {:.1%}".format(*np.mean(false_positives, axis=0)))
    for cause in ("early_exposure", "assignment"):
        named.clear()
        for _ in range(200):
            level, days = random.lognormal(0, 0.7, 2000), int(random.integers(1, 8))
            tilt = np.where(level > 1, 0.6, 0.4) if cause == "assignment" else 0.5
            units = enrollments(random, 2000, treated=tilt)
            log = events(
                random, units, level=level, lift=0.4 * (cause != "assignment"), begins=-days
            )
            found = check(run(units, log, settings), "preenrollment_bias")
            named[found["cause"]] += 1
            named["right number of days"] += f"last {days} day" in found["message"]
        print(f"{cause}: {dict(named)}")


def sequential(_):
    """28 daily looks at an open-ended overall window with no effect; 2,000 runs a row."""
    for name, size, entry_days, spread in [
        ("units keep enrolling", 5000, 28, 0.8),
        ("all enroll on day 0", 5000, 1, 0.8),
        ("all on day 0, no lasting levels", 5000, 1, 0.0),
    ]:
        random, ever = np.random.default_rng(3), []
        for _ in range(100):
            entry, treated = random.integers(entry_days, size=size), random.integers(2, size=size)
            level = random.lognormal(0, spread, size)
            history, totals, excluded = (
                random.poisson(7 * level) * 1.0,
                np.zeros((20, size)),
                np.zeros((2, 20), bool),
            )
            for day in range(28):
                totals += random.poisson(level * (entry <= day), totals.shape)
                groups = Grouping.of(np.where(entry <= day, treated, -1), (1, 2))
                found = compare(
                    fit(Moments.of([totals, history, entry * 1.0], groups, 20), 20, tiers=[0, 1]),
                    [(1, 0)],
                )
                critical = sequential_critical(found.units, found.gap.df, 10_000, 0.95)
                excluded |= [(np.abs(found.gap.t) > critical)[:, 0], found.gap.p_value[:, 0] < 0.05]
            ever.append(excluded.mean(axis=1))
        print("{}: sequential {:.1%}, ordinary {:.1%}".format(name, *np.mean(ever, axis=0)))


def joint(_):
    """Sound randomisation; 1,000 runs. First, 20 correlated skewed metrics with covariates."""
    for share in (0.5, 0.1):
        random, fired = np.random.default_rng(4), 0
        for _ in range(1000):
            history = np.exp(0.7 * (random.normal(size=(20, 2000)) + random.normal(size=2000)))
            table = {f"z{k}": z for k, z in enumerate(history)} | {
                f"y{k}": z + random.normal(size=2000) for k, z in enumerate(history)
            }
            covariates = {f"y{k}": f"z{k}" for k in range(20)}
            table = pd.DataFrame(table | {"b": random.random(2000) < share})
            result = truelift.analyze(
                table,
                branch="b",
                metrics=list(covariates),
                covariates=covariates,
                distributions=False,
            )
            fired += check(result, "preenrollment_bias")["status"] != "pass"
        print(f"{share:.0%} in treatment: warns or fails in {fired / 1000:.1%}")
    for share in (0.5, 0.1):
        random, named = np.random.default_rng(5), Counter()
        for _ in range(1000):
            units = enrollments(random, 1000, treated=share)
            log = events(random, units).sample(frac=0.03, random_state=random)
            log["amount"] *= random.lognormal(0, 1.5, len(log))
            named[check(run(units, log), "preenrollment_bias")["cause"]] += 1
        print(f"logs of sparse, skewed revenue, {share:.0%} in treatment: {dict(named)}")


if __name__ == "__main__":
    sections = {
        each.__name__: each for each in (coverage, retail, useless, causes, sequential, joint)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(sections))
    parser.add_argument("--retail", type=Path)
    options = parser.parse_args()
    for name in options.sections or sections:
        print(f"\n{name}: {sections[name].__doc__}", flush=True)
        sections[name](options)
