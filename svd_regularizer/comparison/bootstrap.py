"""Resampling users, in the same way for every model and seed."""

import numpy as np
import pandas as pd

_N_RESAMPLES, _RESAMPLES_PER_BLOCK = 2000, 100
# With fewer users an interval is far too narrow, and with one it has no width.
_FEWEST_USERS = 10


def resampled_means(scores: pd.DataFrame) -> pd.DataFrame:
    """Return means over users and then over seeds, resamples × (metric, model).

    `scores` has `model`, `seed`, `user` and a column for each metric. A user is drawn with all
    of their scores, since the same user under another seed is not fresh evidence.
    """
    wide = scores.pivot(index="user", columns=["model", "seed"]).dropna(axis=1, how="all")
    values, is_known = wide.fillna(0).to_numpy(float), wide.notna().to_numpy(float)
    rng, n_users, means = np.random.default_rng(0), len(wide), []
    for _ in range(_N_RESAMPLES // _RESAMPLES_PER_BLOCK):
        drawn = rng.multinomial(n_users, np.full(n_users, 1 / n_users), _RESAMPLES_PER_BLOCK)
        with np.errstate(invalid="ignore"):
            means.append((drawn @ values) / (drawn @ is_known))
    table = pd.DataFrame(np.vstack(means).T, wide.columns).groupby(level=[0, 1]).mean()
    n_scored = wide.notna().T.groupby(level=[0, 1]).any().sum(axis=1)
    table[n_scored < _FEWEST_USERS] = np.nan
    return table.T


def interval(resamples: pd.DataFrame) -> pd.DataFrame:
    """Return each column's 95% interval. Rounding keeps equal models' differences at zero."""
    return resamples.quantile([0.025, 0.975]).T.set_axis(["low", "high"], axis=1).round(12)


def seeds_agreeing(gaps: pd.Series) -> int:
    return int((np.sign(gaps) == np.sign(gaps.mean())).sum())
