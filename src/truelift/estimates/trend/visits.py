"""Means by age from units with missing visits, compared within each unit."""

import numpy as np

from truelift.arrays import Bools, Floats
from truelift.estimates.intervals import satterthwaite, t_p_value
from truelift.summaries.moments import Moments


def fill_gaps(moments: Moments, links: Floats) -> tuple[Moments, Floats]:
    """Moments of a panel with gaps as if it were complete, and the units behind each age.

    The means are those of the model y = unit + age, so they do not move when heavy or light units
    stop coming. The cross-products are of each unit's influence on those means.
    """
    bins = links.shape[-1]
    within, flags, level = slice(bins), slice(bins, 2 * bins), 2 * bins
    units, eye = np.maximum(moments.count, 1)[..., None], np.eye(bins)
    seen = np.round(links.sum(axis=-1))
    laplacian = links.sum(axis=-1)[..., None] * eye - links
    linked = np.round(moments.mean[..., flags] * units)
    laplacian *= linked[..., None] > 0
    inverse = np.linalg.pinv(laplacian, rtol=1e-10, hermitian=True) * units[..., None]

    presence = linked / np.maximum(linked.sum(axis=-1, keepdims=True), 1)
    profile = np.matvec(inverse, moments.mean[..., within])
    profile -= np.vecdot(presence, profile)[..., None]
    share = links.diagonal(axis1=-2, axis2=-1) / units  # of each age in the units' own means
    means = profile + (moments.mean[..., level] - np.vecdot(share, profile))[..., None]

    leverage = np.sqrt(linked / np.maximum(linked - 1, 1) * (1 - 1 / units))
    response = (inverse - np.vecmat(share, inverse)[..., None, :]) * leverage[..., None, :]
    visits = np.maximum(seen.sum(axis=-1, keepdims=True) / units, 1)
    width = moments.mean.shape[-1]
    covariates = width - level - 2
    weights = np.zeros((*moments.count.shape, bins + covariates, width))
    weights[..., within, within] = response
    weights[..., within, flags] = (
        np.matvec(response, presence)[..., None] - response - 1 / visits[..., None]
    ) * profile[..., None, :]
    weights[..., within, level] = 1
    weights[..., bins:, level + 2 :] = np.eye(covariates)
    filled = moments.combine(weights)
    filled.mean[..., within] = means
    return filled, np.where(_connected(links, linked) & (linked >= 2), seen, 0)


def _connected(links: Floats, linked: Floats) -> Bools:
    """The ages that a chain of shared units ties to the best attended one."""
    reach = (links > 0).astype(float)
    for _ in range(links.shape[-1].bit_length()):
        reach = np.minimum(reach @ reach, 1)
    hub = linked.argmax(axis=-1)[..., None, None]
    return np.take_along_axis(reach, hub, axis=-2)[..., 0, :] > 0


def departures(moments: Moments, bins: int) -> tuple[float, Floats] | None:
    """Whether two branches' units stop coming equally early: a p-value, and each branch's mean
    share of ages after a unit's last visit. `moments` are [2, cohort] of a panel with gaps."""
    gone = moments.select([2 * bins + 1])[:, (moments.count >= 2).all(axis=0)]
    if not gone.count.size:
        return None
    weight = gone.count.sum(axis=0) / gone.count.sum()
    shares = gone.mean[..., 0] @ weight
    variances = weight**2 * gone.squares[..., 0] / (gone.count * (gone.count - 1))
    variances = variances.ravel() + 1e-20  # rounding error is no evidence
    t = (shares[1] - shares[0]) / np.sqrt(variances.sum())
    return float(t_p_value(t, satterthwaite(variances, gone.count.ravel() - 1))), shares
