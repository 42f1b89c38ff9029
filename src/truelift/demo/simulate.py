"""A shop's users, their days of activity, and four known effects."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from truelift.arrays import Bools, Floats

START = np.datetime64("2026-03-02")
USERS, ENROLLMENT_DAYS, HISTORY_DAYS, DAYS = 24_000, 7, 56, 35
NEW_SHARE = 0.15
WEEKDAY_RHYTHM = np.array([1.0, 1.0, 0.95, 1.0, 1.1, 1.35, 1.25])  # from Monday
DRAWS = 4_096
SEED = 1


@dataclass(frozen=True)
class Logs:
    enrollments: pa.Table
    activity: pa.Table


def simulate() -> Logs:
    random = np.random.default_rng(SEED)
    entry = random.choice(ENROLLMENT_DAYS, USERS, p=np.array([5, 4, 3, 3, 2, 2, 1]) / 20)
    new = random.random(USERS) < NEW_SHARE
    keenness, spending = random.lognormal(0, 0.6, USERS), random.lognormal(0, 0.9, USERS)

    dates = np.arange(-HISTORY_DAYS, DAYS)
    visits = 0.45 * keenness[:, None] * WEEKDAY_RHYTHM[dates % 7]
    present = ~new[:, None] | (dates >= entry[:, None])
    date_index, user = ((random.random(visits.shape) < -np.expm1(-visits)) & present).T.nonzero()
    age = dates[date_index] - entry[user]
    bought = random.random(len(user)) < 0.6
    revenue = (bought * spending[user] * random.lognormal(1.5, 0.5, len(user))).round(2)

    history = np.bincount(user, revenue * ((age >= -28) & (age < 0)), USERS)
    treated = _unlucky_assignment(random, history)
    exposed, days = treated[user] & (age >= 0), np.maximum(age, 0)

    def counts(mean: float, lift: Floats | float) -> Floats:
        return random.poisson(mean * keenness[user] * (1 + exposed * lift)).astype(np.int32)

    return Logs(
        pa.table(
            {
                "user_id": np.arange(1, USERS + 1),
                "branch": np.where(treated, "treatment", "control"),
                "enrolled": START + entry,
                "user_type": np.where(new, "new", "returning"),
            }
        ),
        pa.table(
            {
                "user_id": user + 1,
                "date": START + dates[date_index],
                "revenue": revenue,
                "items_saved": counts(2.0, 0.06),
                "banner_clicks": counts(3.0, 0.30 * np.exp(-days / 3)),
                "searches": counts(4.0, 0.04 - 0.24 * np.exp(-days / 3)),
            }
        ),
    )


def _unlucky_assignment(random: np.random.Generator, history: Any) -> Bools:
    """Of many fair coin-flip assignments, the one that put the most past revenue in treatment."""
    draws = random.integers(256, size=(DRAWS, USERS // 8), dtype=np.uint8)
    patterns = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
    worth = (history - history.mean()).reshape(-1, 8) @ patterns.T  # of each byte of a draw
    gaps = worth[np.arange(USERS // 8), draws].sum(axis=1)
    return np.unpackbits(draws[gaps.argmax()]).view(np.bool_)
