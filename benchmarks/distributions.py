"""Time binomial, bootstrap_mean and deciles beside mozanalysis, and check that they agree.

    python benchmarks/distributions.py [--units 100000]   # needs mozanalysis
    python benchmarks/distributions.py --error-rates [--runs 2000]

The exit status is 1 if a figure disagrees or a speed target is missed.
"""

import argparse
import sys
import time
from math import sqrt

import numpy as np

from truelift.estimates.distributions.estimate import estimate
from truelift.estimates.distributions.noise import noise_for
from truelift.plan.statistics import Statistic
from truelift.summaries.histogram import Histogram

TARGETS = {"binomial": None, "bootstrap_mean": 50, "deciles": 2}  # times as fast
SHAPES = {
    "normal": lambda rng, size: rng.normal(10, 2, size),
    "log-normal": lambda rng, size: rng.lognormal(0, 1, size),
    "Pareto 1.5": lambda rng, size: rng.pareto(1.5, size),
}
DRAWS = 10_000
MOST_ERRORS = 4.5  # Monte Carlo errors by which two figures may differ
COMPARISONS = {"difference": "abs_uplift", "relative_uplift": "rel_uplift"}


def simulate(name, shape, sizes, rng, lift=0.0):
    branches = [SHAPES[shape](rng, size) * (1 + lift * arm) for arm, size in enumerate(sizes)]
    return [(values > 2) * 1.0 for values in branches] if name == "binomial" else branches


def ours(name, branches):
    return estimate(Statistic(name), [Histogram.of(values) for values in branches], [1, 2])


def theirs(name, frame):
    """mozanalysis's result, with quantiles on both sides of each bound."""
    from mozanalysis.bayesian_stats import bayesian_bootstrap, binary
    from mozanalysis.frequentist_stats import bootstrap

    shares = [share for tail in (0.025, 0.975) for share in around(tail)]
    options = {"individual_summary_quantiles": shares, "comparative_summary_quantiles": shares}
    if name == "deciles":
        deciles = [tenths / 10 for tenths in range(1, 10)]
        return bootstrap.compare_branches_quantiles(frame, "y", "control", deciles, **options)
    if name == "binomial":  # binary.compare_branches ignores the quantiles that it is given
        return binary.compare_branches_from_agg(binary.aggregate_col(frame, "y"), **options)
    return bayesian_bootstrap.compare_branches(frame, "y", "control", **options)


def around(tail):
    slack = MOST_ERRORS * sqrt(2 * tail * (1 - tail) / DRAWS)
    return round(tail - slack, 5), round(tail + slack, 5)


def disagreements(figures, result):
    """How many of our points and bounds lie outside their Monte Carlo error, and of how many."""
    agreed = []
    for figure in figures:
        if figure.to == 1 or figure.lower is None:
            continue
        label = ("control", "treatment")[figure.branch]
        summary = result["comparative" if figure.comparison else "individual"][label]
        if figure.parameter:
            summary = summary.loc[f"{figure.parameter:.1}"]
        if figure.comparison:
            summary = summary[COMPARISONS[figure.comparison]].rename({"exp": "mean"})
        for bound, tail in ((figure.lower, 0.025), (figure.upper, 0.975)):
            least, most = (summary[str(share)] for share in around(tail))
            agreed.append(least - 1e-12 <= bound <= most + 1e-12)
        if figure.std_err is not None:
            slack = MOST_ERRORS * figure.std_err / sqrt(DRAWS)
            agreed.append(abs(figure.point - summary["mean"]) <= slack + 1e-12)
    return agreed.count(False), len(agreed)


def timed(work, *arguments):
    """The best of three runs, or one run of over two seconds. No draws are kept between runs."""
    seconds = []
    while len(seconds) < 3 and sum(seconds) < 2:
        noise_for.cache_clear()
        start = time.perf_counter()
        result = work(*arguments)
        seconds.append(time.perf_counter() - start)
    return result, min(seconds)


def side_by_side(units):
    import pandas as pd

    cases = [(shape, size) for shape in ("log-normal", "Pareto 1.5") for size in (40, 2000)]
    passed = True
    print("| Statistic | Data | Units | truelift | mozanalysis | Times as fast | Disagree |")
    print("|---|---|---|---|---|---|---|")
    for name, target in TARGETS.items():
        for shape, size in [*cases, ("log-normal", units)]:
            branches = simulate(name, shape, [size // 2] * 2, np.random.default_rng(0), lift=0.05)
            labels = np.repeat(["control", "treatment"], size // 2)
            frame = pd.DataFrame({"branch": pd.Categorical(labels), "y": np.concatenate(branches)})
            figures, our_time = timed(ours, name, branches)
            result, their_time = timed(theirs, name, frame)
            wrong, compared = disagreements(figures, result)
            ratio = their_time / our_time
            passed &= not wrong and (size != units or ratio >= (target or 0))
            print(
                f"| {name} | {shape} | {size:,} | {our_time * 1000:.1f} ms "
                f"| {their_time * 1000:,.0f} ms | {ratio:,.1f} | {wrong} of {compared} |"
            )
    return passed


def error_rates(runs):
    """The share of A/A tests whose 95% interval for the difference excludes 0."""
    splits = [(10, 10), (100, 100), (900, 100), (10_000, 10_000)]
    print("| Statistic | Data | " + " | ".join(f"{a:,} and {b:,}" for a, b in splits) + " |")
    print("|---|---|" + "---|" * len(splits))
    rng = np.random.default_rng(0)
    for name, shape in [
        ("binomial", "log-normal"),
        ("bootstrap_mean", "normal"),
        ("bootstrap_mean", "log-normal"),
        ("deciles", "log-normal"),
    ]:
        rates = []
        for sizes in splits:
            tests = (f for _ in range(runs) for f in ours(name, simulate(name, shape, sizes, rng)))
            alarms = [(f.p_value or 1) < 0.05 for f in tests if f[2:4] == ("difference", 0)]
            rates.append(f"{np.mean(alarms):.1%}")
        print(f"| {name} | {shape} | {' | '.join(rates)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--units", type=int, default=100_000, help="in both branches together")
    parser.add_argument("--error-rates", action="store_true")
    parser.add_argument("--runs", type=int, default=2000)
    options = parser.parse_args()
    if options.error_rates:
        error_rates(options.runs)
    else:
        sys.exit(not side_by_side(options.units))
