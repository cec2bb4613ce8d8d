"""Means and paired differences, with errors that cover the seed, the users and the period.

The variance is the multiway cluster-robust one of Cameron, Gelbach and Miller.
"""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

# Scores that share one of these are not independent. A seed draws a split and starts the training.
CLUSTERINGS = "seed", "user", "period"
LEVEL = 0.95
_FEWEST_USERS = 10
_ROUNDING_ERROR = 1e-12


def estimate(scores: pd.DataFrame, contrasts: np.ndarray) -> pd.DataFrame:
    """Return each contrast's `mean`, standard `error` and `degrees` of freedom.

    `scores` has a column for each model, and the `CLUSTERINGS` in its index. A row of `contrasts`
    weighs the models. With one seed or a handful of users the error is unknown.
    """
    seeds = scores.groupby("seed")
    means = seeds.mean().mean()
    shares = 1 / (seeds.transform("size") * seeds.ngroups)
    influence = (scores - means).mul(shares, axis=0)
    sizes = {name: scores.index.unique(name).size for name in CLUSTERINGS}
    found = pd.DataFrame({"mean": contrasts @ means, "error": np.nan, "degrees": np.nan})
    if sizes["seed"] < 2 or sizes["user"] < _FEWEST_USERS:
        return found

    def variance(names: tuple[str, ...]) -> np.ndarray:
        sums = influence.groupby(list(names), sort=False).sum().to_numpy()
        covariance = sums.T @ sums * len(sums) / (len(sums) - 1)
        return ((contrasts @ covariance) * contrasts).sum(axis=1).clip(0)

    ways = [name for name in CLUSTERINGS if sizes[name] > 1]
    parts = {names: variance(names) for n in (1, 2, 3) for names in combinations(ways, n)}
    one_way = np.array([parts[name,] for name in ways])
    total = sum((-1) ** (len(names) + 1) * part for names, part in parts.items())
    # By chance the sum can fall below one of its parts, or below zero.
    total = np.maximum(total, one_way.max(axis=0)).clip(_ROUNDING_ERROR**2)
    # Satterthwaite: the degrees are few where much of the variance rests on the few seeds.
    degrees = np.array([sizes[name] - 1 for name in ways])
    doubt = (np.square(one_way / total) / degrees[:, None]).sum(axis=0)
    return found.assign(error=np.sqrt(total), degrees=1 / doubt.clip(1 / degrees.max()))


def with_interval(estimates: pd.DataFrame) -> pd.DataFrame:
    """Add Student's interval, from `low` to `high`."""
    half_width = stats.t.ppf((1 + LEVEL) / 2, estimates["degrees"]) * estimates["error"]
    return estimates.assign(low=estimates["mean"] - half_width, high=estimates["mean"] + half_width)


def with_tests(differences: pd.DataFrame) -> pd.DataFrame:
    """Add whether each difference `is_clear`, and whether it `is_within_margin`.

    The second is two one-sided tests against the `margin`. Each kind of test is corrected over the
    whole table by the method of Benjamini and Hochberg, and so is the `p_value` of the first.
    """
    size, error, degrees = differences["mean"].abs(), differences["error"], differences["degrees"]
    against_zero = _corrected(2 * stats.t.sf(size / error, degrees))
    against_margin = _corrected(stats.t.sf((differences["margin"] - size) / error, degrees))
    return differences.assign(
        p_value=against_zero,
        is_clear=against_zero < 1 - LEVEL,
        is_within_margin=against_margin < 1 - LEVEL,
    )


def _corrected(p_values: np.ndarray) -> np.ndarray:
    is_tested, corrected = ~np.isnan(p_values), p_values.copy()
    corrected[is_tested] = stats.false_discovery_control(p_values[is_tested])
    return corrected


def seeds_agreeing(gaps: np.ndarray) -> np.ndarray:
    """Count the seeds, which are the rows, whose gap has the sign of the mean gap."""
    return (np.sign(gaps) == np.sign(gaps.mean(axis=0))).sum(axis=0)
