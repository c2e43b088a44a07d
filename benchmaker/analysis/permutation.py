"""Permutation tests: could shuffling the arms' labels within each task have given this?"""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import combinations
from math import comb, lcm

import numpy as np
from numpy.typing import NDArray
from scipy import special

from benchmaker.analysis.intervals import Floats

Integers = NDArray[np.int64]

_GRID = 2**13  # the most values that an exact distribution may take
_ROUNDED_TRIALS = 600  # with more, the grid is too coarse and the normal limit is close
_STEPS = 5e7  # the arithmetic that one exact distribution may take
_LISTED_SPLITS = 1000
_EXACT_CELLS = 1000  # distinct cells of one size that are worked out one by one
_NEGLIGIBLE = 1e-150


@dataclass(frozen=True)
class Strata:
    """Scores, each with its stratum (0, 1, ...) and its side. Every stratum has both sides."""

    scores: Floats
    stratum: Integers
    in_arm: NDArray[np.bool_]

    def total(self, values: NDArray[np.generic]) -> Floats:
        return np.bincount(self.stratum, values.astype(float)).astype(float)

    @cached_property
    def size(self) -> Integers:
        return np.bincount(self.stratum)

    @cached_property
    def arm_size(self) -> Integers:
        return self.total(self.in_arm).astype(np.int64)

    def deviation(self, values: Floats) -> tuple[Floats, Floats]:
        """How far each stratum's arm total is from its mean under shuffling, and its variance."""
        centred = values - (self.total(values) / self.size)[self.stratum]
        share = self.arm_size * (self.size - self.arm_size) / (self.size * (self.size - 1))
        return self.total(centred * self.in_arm), share * self.total(centred**2)


def p_value(strata: Strata, weights: Floats) -> float:
    """Two-sided, for the weighted sum over strata of the arm's mean less the baseline's."""
    lowest = np.full(len(weights), np.inf)
    np.minimum.at(lowest, strata.stratum, strata.scores)
    scale = weights * (1 / strata.arm_size + 1 / (strata.size - strata.arm_size))
    values = (strata.scores - lowest[strata.stratum]).round(12) * scale[strata.stratum]
    if not values.any():
        return 1.0
    values /= values.max()
    varied = (strata.total(values) > 0)[strata.stratum]
    steps = _common_denominator(values)
    if not steps or values.sum() * steps > _GRID:
        # Rounding is blind to the labels, so the test of the rounded scores is still exact.
        grid = _GRID / values.sum() if varied.sum() <= _ROUNDED_TRIALS else 0
    else:
        grid = steps
    whole = np.rint(values * grid + 1e-7)
    drawn = np.minimum(strata.arm_size, strata.size - strata.arm_size)
    if grid and (strata.size * drawn) @ strata.total(whole) <= _STEPS:
        return _exact(strata, whole)
    deviation, variance = strata.deviation(values)
    distance = max(abs(deviation.sum()) - (0.5 / steps if steps else 0), 0)
    return max(float(2 * special.ndtr(-distance / np.sqrt(variance.sum()))), _NEGLIGIBLE)


def _common_denominator(values: Floats) -> int:
    """The number of equal steps from 0 to 1 on which all the values lie, or 0."""
    steps = 1
    while (off := values[np.abs(values * steps - np.rint(values * steps)) > 1e-7]).size:
        finer = lcm(steps, Fraction(off.min()).limit_denominator(_GRID).denominator)
        if not steps < finer <= _GRID:
            return 0
        steps = finer
    return steps


def _exact(strata: Strata, whole: Floats) -> float:
    ordered = whole[np.lexsort((whole, strata.stratum))].astype(int)
    totals, ends = strata.total(whole), strata.size.cumsum()
    kinds = Counter(
        (tuple(ordered[ends[i] - strata.size[i] : ends[i]].tolist()), int(strata.arm_size[i]))
        for i in np.flatnonzero(totals)
    )
    chances = np.ones(1)
    for (values, drawn), count in sorted(kinds.items()):
        power = _subset_sums(values, drawn)
        while count:
            if count % 2:
                chances = _convolve(chances, power)
            if count := count // 2:
                power = _convolve(power, power)
    centre = totals @ (strata.arm_size / strata.size)
    observed = abs(whole[strata.in_arm].sum() - centre)
    extreme = np.abs(np.arange(len(chances)) - centre) >= observed - 1e-7
    return float(np.clip(chances[extreme].sum(), _NEGLIGIBLE, 1))


def _convolve(first: Floats, second: Floats) -> Floats:
    chances = np.convolve(first, second)  # not by FFT, which would drown a small p in its noise
    return np.where(chances < _NEGLIGIBLE, 0, chances)


def _subset_sums(values: tuple[int, ...], drawn: int) -> Floats:
    """The chance of each total, when `drawn` of the values are taken."""
    if drawn > len(values) - drawn:
        return _subset_sums(values, len(values) - drawn)[::-1]
    ways = np.zeros((drawn + 1, sum(values) + 1))
    ways[0, 0] = 1
    reached = 1
    for value in values:
        ways[1:, value : value + reached] += ways[:-1, :reached]
        reached += value
    return np.asarray(ways[drawn] / ways[drawn].sum())


def cell_p_values(strata: Strata) -> Floats:
    """The same test for each stratum alone."""
    ordered = strata.scores[np.lexsort((strata.scores, ~strata.in_arm, strata.stratum))]
    starts = strata.size.cumsum() - strata.size
    p_values = np.ones(len(starts))
    shapes = strata.size + 1j * strata.arm_size
    for members in (np.flatnonzero(shapes == shape) for shape in np.unique(shapes)):
        size, arm_size = int(strata.size[members[0]]), int(strata.arm_size[members[0]])
        if size > 2:
            rows = ordered[starts[members, None] + np.arange(size)]
            keys = rows.view(f"V{rows.itemsize * size}").ravel()
            _, first, which = np.unique(keys, return_index=True, return_inverse=True)
            p_values[members] = _row_p_values(rows[first], arm_size)[which]
    return p_values


def _row_p_values(rows: Floats, arm_size: int) -> Floats:
    """Each row holds one cell: the arm's scores, then the baseline's."""
    size = rows.shape[1]
    in_arm = np.arange(size) < arm_size
    centred = rows - rows.mean(axis=1, keepdims=True)
    observed = np.abs(centred @ in_arm)
    if size <= _LISTED_SPLITS and comb(size, arm_size) <= _LISTED_SPLITS:
        splits = np.zeros((comb(size, arm_size), size))
        np.put_along_axis(splits, np.array(list(combinations(range(size), arm_size))), 1, axis=1)
        blocks = (slice(start, start + 1000) for start in range(0, len(rows), 1000))
        extreme = (np.abs(centred[b] @ splits.T) >= observed[b, None] - 1e-9 for b in blocks)
        return np.concatenate([block.mean(axis=1) for block in extreme])
    if len(rows) <= _EXACT_CELLS:
        alone = np.zeros(size, np.int64)
        return np.array([p_value(Strata(row, alone, in_arm), np.ones(1)) for row in rows])
    # Pitman's approximation, less half a step where the scores come in steps.
    steps = _common_denominator(rows.ravel())
    explained = np.maximum(observed - (0.5 / steps if steps else 0), 0) ** 2
    most = (centred**2).sum(axis=1) * arm_size * (size - arm_size) / size
    return np.asarray(
        special.betaincc(0.5, size / 2 - 1, np.minimum(explained / (most + 1e-12), 1))
    )


def sign_test(wins: Floats, losses: Floats) -> Floats:
    """The permutation test of pairs that are each won, lost or tied."""
    more, fewer = np.maximum(wins, losses), np.minimum(wins, losses)
    return np.asarray(np.minimum(2 * special.betainc(more, fewer + 1, 0.5), 1))


def smallest_p(n: Floats, baseline_n: Floats) -> float:
    """The p-value of the cleanest result that strata of these sizes can give."""
    mirror = 2 if (n == baseline_n).all() else 1
    return min(mirror * float(np.exp(-log_ways(n + baseline_n, n).sum())), 1)


def log_ways(size: Floats, drawn: Floats) -> Floats:
    """The logarithm of the number of ways to draw so many."""
    drawn = np.clip(drawn, 0, size)
    return np.asarray(-np.log(size + 1) - special.betaln(drawn + 1, size - drawn + 1))


def tarone(smallest: Floats, level: float) -> float:
    """What each of many p-values must meet, so that all together err with chance `level`.

    A test whose `smallest` possible p-value could never meet it does not count against the others.
    """
    counts = np.arange(1, len(smallest) + 1)
    shares = level / counts + 1e-12
    testable = np.searchsorted(np.sort(smallest), shares, side="right")
    return float(shares[np.argmax(testable <= counts)])


# statsmodels has these two, but importing it takes longer than all the rest of a report.
def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values)
    tests_left = np.isfinite(p_values).sum() - np.arange(len(order))
    adjusted = np.maximum.accumulate(p_values[order] * tests_left)
    return np.asarray(np.minimum(adjusted, 1)[np.argsort(order)])


def benjamini_hochberg(p_values: Floats) -> Floats:
    order = np.argsort(p_values)
    scaled = p_values[order] * np.isfinite(p_values).sum() / np.arange(1, len(order) + 1)
    return np.asarray(np.fmin.accumulate(scaled[::-1])[::-1][np.argsort(order)])
