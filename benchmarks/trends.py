"""Error rates of the trend verdicts, beside the row regression: the tables of docs/trends.md.

Usage: python benchmarks/trends.py [false-alarms | power | long-run] [--runs N]
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from scipy.special import stdtr

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "trends"))

from simulated_panels import REFERENCE, STABLE_SCENARIOS, exponential

from truelift.document import NOVELTY, STABLE

PLATEAU = 0.03
# Time constants in days, and initial lifts at which the row regression finds 10-40% of the fades.
FADES = {1: 0.1, 3: 0.05, 7: 0.037, 20: 0.041}
SHAPES = {
    "Exponential, 1 day": exponential(1),
    "Exponential, 3 days": exponential(3),
    "Exponential, 7 days": exponential(7),
    "Exponential, 20 days": exponential(20),
    "Power law, exponent 1": lambda g: PLATEAU + 0.15 / (1 + g.age),
    "Power law, exponent 0.5": lambda g: PLATEAU + 0.15 / (1 + g.age) ** 0.5,
    "Ramp over 10 days": lambda g: PLATEAU + 0.15 * np.maximum(1 - g.age / 10, 0),
    "Ramp over 21 days": lambda g: PLATEAU + 0.15 * np.maximum(1 - g.age / 21, 0),
    "Step on day 14": lambda g: PLATEAU + 0.15 * (g.age < 14),
}


def row_regression(sample):
    """The usual check: least squares on T, t and T·t. Is there a change, and is it novelty?"""
    unit, day, values = sample.rows()
    treated, time = sample.branch[unit], day - day.min()
    design = np.stack([np.ones(len(time)), treated, time, treated * time])
    inverse, moments = np.linalg.inv(design @ design.T), design @ values
    beta, df = inverse @ moments, len(time) - 4
    error = np.sqrt((values @ values - beta @ moments) / df * inverse[3, 3])
    changed = 2 * stdtr(df, -abs(beta[3]) / error) < 0.05
    return changed, changed and beta[1] > 0 > beta[3]


def rates(scenario, runs):
    """Shares of runs with any change and with novelty, by the row regression and by truelift."""
    found = []
    for seed in range(runs):
        sample = scenario.draw(seed)
        verdict = sample.trend(forecast=False)["classification"]
        found.append([row_regression(sample), (verdict not in (STABLE, None), verdict == NOVELTY)])
    return np.mean(found, axis=0).T


def false_alarms(runs):
    yield "Scenario", "Row regression", "truelift"
    for name, scenario in STABLE_SCENARIOS.items():
        yield name, *(f"{rate:.1%}" for rate in rates(scenario, runs or 1000)[0])


def power(runs):
    yield "Units", "True effect", "Row regression", "truelift"
    for units, drift in (("Steady", 0), ("Drifting", 0.03)):
        panel = REFERENCE.but(units=6000, drift=drift)
        changes = rates(panel.but(lift=lambda grid: 0.04), runs or 300)[0]
        yield units, "Constant +4% (false alarms)", *(f"{rate:.0%}" for rate in changes)
        for pace, size in FADES.items():
            novelty = rates(panel.but(lift=exponential(pace, size, 0)), runs or 300)[1]
            yield units, f"{size:.1%} × exp(−day/{pace})", *(f"{rate:.0%}" for rate in novelty)


def long_run(runs):
    yield "Fade from +18% to +3%", "History", "Give one", "Cover", "Median width, points"
    for name, lift in SHAPES.items():
        for history in (0, 4):
            scenario, total = REFERENCE.but(lift=lift, units=20_000, history=history), runs or 200
            found = [scenario.draw(seed).trend()["long_run"] for seed in range(total)]
            given = [each["relative_uplift"] for each in found if each]
            covered = sum(each["lower"] <= PLATEAU <= each["upper"] for each in given)
            widths = [100 * (each["upper"] - each["lower"]) for each in given]
            figures = (f"{covered / len(given):.0%}", f"{np.median(widths):.1f}") if given else "––"
            yield name, "4 weeks" if history else "none", f"{len(given)} of {total}", *figures


TABLES = {"false-alarms": false_alarms, "power": power, "long-run": long_run}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=TABLES)
    parser.add_argument("--runs", type=int, help="simulated experiments for each row")
    options = parser.parse_args()
    for name in [options.table] if options.table else TABLES:
        for index, cells in enumerate(TABLES[name](options.runs)):
            print(f"| {' | '.join(cells)} |" + ("" if index else "\n" + "|---" * len(cells) + "|"))
            sys.stdout.flush()
        print()


if __name__ == "__main__":
    main()
