"""95% intervals that keep their promise on a handful of tasks."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import special

from benchmaker.errors import BadInput

Floats = NDArray[np.float64]
Numbers = Floats | float

ALPHA = 0.05
Z95 = float(special.ndtri(0.975))
UNSEEN_TASK = 0.4  # the weight of an imagined task at each end of the possible range
_UNSEEN_TRIAL = 0.5  # the same within one cell
_DISTINCT_VALUES = 2000


def interval(differences: ArrayLike) -> tuple[Floats, Floats]:
    """The 95% interval of the mean of per-task differences, which lie on the last axis."""
    values = np.atleast_1d(np.asarray(differences, dtype=float))
    if not (np.abs(values) <= 1 + 1e-9).all():
        raise BadInput("Differences run from -1 to 1; rescale them and leave out the missing ones.")
    return bootstrap(values)


def critical(units: Numbers, level: float = ALPHA) -> Numbers:
    """A little above the normal point, since the bootstrap takes the spread it sees as known.

    Student's own degrees of freedom would count twice what the pseudo-observations allow for.
    """
    return np.asarray(special.stdtrit(units + 15, 1 - level / 2))


def bootstrap(
    values: Floats,
    mass: Floats | None = None,
    reach: tuple[float, float] = (-1, 1),
    level: float = ALPHA,
) -> tuple[Floats, Floats]:
    """The Bayesian bootstrap of a mean, with a pseudo-observation at each end of `reach`.

    `mass` is how many observations each value counts as; 1 by default.
    """
    if not values.shape[-1]:
        shape = values.shape[:-1]
        return np.full(shape, reach[0], float), np.full(shape, reach[1], float)
    mass = np.ones_like(values) if mass is None else mass
    mean = np.average(values, axis=-1, weights=mass)
    if values.ndim == 1 and len(values) > _DISTINCT_VALUES:
        which, values = pd.factorize(values.round(4))
        mass = np.bincount(which, mass).astype(float)
        values = values + mean - np.average(values, weights=mass)
    z = critical(mass.sum(axis=-1, keepdims=True), level)
    ends = np.ones((*values.shape[:-1], 2))
    points = np.concatenate([values, ends * reach], axis=-1)
    mass = np.concatenate([mass, ends * UNSEEN_TASK], axis=-1)
    high, low = _upper_quantile(np.stack([points, -points]), mass, z)
    return np.minimum(-low, mean), np.maximum(high, mean)


def _upper_quantile(points: Floats, mass: Floats, z: Numbers) -> Floats:
    """The quantile of a Dirichlet(mass)-weighted mean at a normal score: no draws, so no seed.

    The saddlepoint reweights each point by 1 / (pole - point), so one search over the pole finds
    both it and the quantile. The tail probability is Barndorff-Nielsen's r*.
    """
    top = points.max(axis=-1, keepdims=True)
    below, total = top - points, mass.sum(axis=-1, keepdims=True)
    log_gap = np.zeros_like(top)
    for step in 16 / 2 ** np.arange(1, 27):
        distance = below + np.exp(log_gap)
        harmonic = total / (mass / distance).sum(axis=-1, keepdims=True)
        ratio = distance / harmonic
        root = np.sqrt(2 * (mass * np.log(ratio)).sum(axis=-1, keepdims=True))
        curvature = np.sqrt((mass * (1 / ratio - 1) ** 2).sum(axis=-1, keepdims=True))
        quantile: Floats = top + np.exp(log_gap) - harmonic
        log_gap += np.where(root + np.log(curvature / root) / root > z, step, -step)
    return quantile[..., 0]


def weighted(
    values: Floats,
    weights: Floats,
    groups: ArrayLike,
    reach: tuple[float, float] = (-1, 1),
    level: float = ALPHA,
) -> tuple[float, float, float]:
    """A weighted mean over tasks and its interval, resampling whole groups."""
    if not len(values):
        return np.nan, np.nan, np.nan
    low, high = bootstrap(*by_group(values, weights, groups), reach, level)
    return float(np.average(values, weights=weights)), float(low), float(high)


def by_group(values: Floats, weights: Floats, groups: ArrayLike) -> tuple[Floats, Floats]:
    """Each group's mean, and how many equally weighted observations it is worth.

    Unequal groups are worth fewer than their number: Kish's effective count, and fewer still
    where the heavy ones vary the most.
    """
    means, shares = _group_means(values, weights, groups)
    squares = (means - shares @ means) ** 2 + 1e-12
    return means, shares / max(shares @ shares, shares**2 @ squares / (shares @ squares))


def _group_means(values: Floats, weights: Floats, groups: ArrayLike) -> tuple[Floats, Floats]:
    codes = pd.factorize(np.asarray(groups))[0]
    sizes = np.bincount(codes, weights)
    return np.bincount(codes, weights * values) / sizes, sizes / sizes.sum()


def clustered(values: Floats, weights: Floats, clusters: ArrayLike) -> tuple[float, float]:
    """The cluster jackknife's t-interval, for a few large clusters such as repositories."""
    means, shares = _group_means(values, weights, clusters)
    if len(means) < 2:
        return np.nan, np.nan
    mean = shares @ means
    pull = shares * (means - mean) / np.maximum(1 - shares, 1e-12)  # of leaving each one out
    margin = special.stdtrit(len(means) - 1, 0.975) * np.sqrt((len(means) - 1) * pull.var())
    return max(mean - margin, -1), min(mean + margin, 1)


def cell_mean(n: Floats, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """The interval of each cell's mean score; for pass or fail, exactly Jeffreys's.

    It is the Beta distribution with the mean and variance of the cell's Bayesian bootstrap.
    """
    mass = n + 2 * _UNSEEN_TRIAL
    centre = (n * mean + _UNSEEN_TRIAL) / mass
    squares = (n - 1) * np.nan_to_num(variance) + n * mean**2 + _UNSEEN_TRIAL
    strength = centre * (1 - centre) * (mass + 1) / (squares / mass - centre**2) - 1
    # Beta quantiles are slow, and cells that are alike share theirs.
    which, shapes = pd.factorize(
        np.round(strength * (centre + 1j * (1 - centre)) + 1e-9, 2), use_na_sentinel=False
    )
    low, high = special.betaincinv(shapes.real, shapes.imag, [[0.025], [0.975]])[:, which]
    return np.minimum(low, mean), np.maximum(high, mean)


def median(values: Floats, tasks: ArrayLike) -> tuple[float, float, float]:
    """A median with Woodruff's interval, which allows for repeats of a task being alike."""
    middle = float(np.median(values))
    share_below = (np.sign(middle - values) + 1) / 2
    low, high = clustered(share_below - share_below.mean(), np.ones(len(values)), tasks)
    if np.isnan(low) or len(values) < 6:  # the range of five values holds the median under 95%
        return middle, np.nan, np.nan
    margin = min(max(high, Z95 / 2 / np.sqrt(len(values))), 0.5)
    return (
        middle,
        float(np.quantile(values, 0.5 - margin, method="lower")),
        float(np.quantile(values, 0.5 + margin, method="higher")),
    )
