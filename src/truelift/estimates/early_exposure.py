"""Whether treatment began before the recorded enrollment.

Its mark is a gap between branches in the last days of history that older history neither shows
nor predicts. A faulty assignment shows in the older history too.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from truelift.arrays import Floats
from truelift.estimates.intervals import Gap
from truelift.estimates.linear import fit
from truelift.estimates.pairs import Comparisons, against_control, compare
from truelift.plan.study import LAGS
from truelift.summaries.moments import Moments

Key = TypeVar("Key")

LEVEL = 0.001
ALSO_EXPOSED = 2.0  # the t at which one more piece of history joins the exposed ones
OPENS = 2.0  # the t by which the recent gap must exceed the older one
CUTS = range(3, len(LAGS))  # the first exposed piece: at most 14 days before enrollment


@dataclass(frozen=True)
class EarlyExposure(Generic[Key]):
    days: int
    p_value: float  # corrected for the metrics, branches and days that were tried
    shown_by: Mapping[Key, float]  # the metrics that show it, with their p-values


def find_early_exposure(histories: Mapping[Key, Moments]) -> EarlyExposure[Key] | None:
    """From each metric's moments over LAGS, of shape [strata, branches]."""
    jumps = {
        (key, cut): _gap(moments, slice(cut, None), cut)
        for key, moments in histories.items()
        for cut in CUTS
        if moments.squares[..., :cut].any()
    }
    tests = sum(int(np.isfinite(gap.t).sum()) for gap in jumps.values())
    best: dict[Key, tuple[float, int, int]] = {}
    for (key, cut), gap in jumps.items():
        strength = np.nan_to_num(np.abs(gap.t[0]))
        branch = int(strength.argmax())
        if gap.p_value[0, branch] * tests < LEVEL and _opens(histories[key], cut, branch):
            best[key] = max(best.get(key, (0, 0, 0)), (strength[branch], cut, branch))
    if not best:
        return None
    first = min(_first_exposed(histories[key], *found[1:]) for key, found in best.items())
    older: Floats = np.array([_gap(each, slice(first), 0).p_value for each in histories.values()])
    if (older * np.isfinite(older).sum() < LEVEL).any():
        return None
    shown_by = {
        key: float(jumps[key, cut].p_value[0, branch]) * tests
        for key, (_, cut, branch) in best.items()
    }
    return EarlyExposure(-LAGS[first][0], min(shown_by.values()), shown_by)


def history_gap(moments: Moments) -> Comparisons:
    """The branches compared over all of history, unadjusted."""
    return _compare(moments, np.ones(len(LAGS)), 0)


def _opens(moments: Moments, cut: int, branch: int) -> bool:
    """Whether the recent gap is larger, as a share, than the older one.

    Short or sparse history predicts little, so a lasting gap can survive adjustment for it.
    """
    means, recent = moments.pool().pool().mean, np.arange(len(LAGS)) >= cut
    older, latest = means[:cut].sum(), means[cut:].sum()
    if not older * latest > 0:
        return True
    contrast = _compare(moments, np.where(recent, 1, -latest / older), 0).gap.t[0, branch]
    return bool(contrast * np.sign(_gap(moments, slice(cut, None), cut).t[0, branch]) > OPENS)


def _first_exposed(moments: Moments, cut: int, branch: int) -> int:
    sign = np.sign(_gap(moments, slice(cut, None), cut).t[0, branch])
    while cut > CUTS[0] and moments.squares[..., : cut - 1].any():
        if not sign * _gap(moments, slice(cut - 1, cut), cut - 1).t[0, branch] > ALSO_EXPOSED:
            break
        cut -= 1
    return cut


def _gap(moments: Moments, pieces: slice, older: int) -> Gap:
    return _compare(moments, np.eye(len(LAGS))[pieces].sum(axis=0), older).gap


def _compare(moments: Moments, pieces: Floats, older: int) -> Comparisons:
    """The gap in a weighted sum of the pieces, adjusted for the first `older` ones."""
    weights = np.vstack([pieces, np.eye(older, len(LAGS))])
    widest = int((moments.squares.sum(axis=(0, 1)) * pieces**2).argmax())
    model = fit(moments.combine(weights, [widest, *range(older)]), tiers=[0] * older)
    return compare(model, against_control(moments.count.shape[1]))
