"""Training the default method's two SVDs."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.interactions import Interactions
from svd_regularizer.models.settings import Settings
from svd_regularizer.svd.fold_in import FoldIn, Side
from svd_regularizer.svd.parameters import Priors

_N_PASSES = 6


class FittedSVD(NamedTuple):
    users: Side
    items: Side
    fold_in: FoldIn


class Factors(NamedTuple):
    """Two logistic SVDs: of what users look at among all items, and of likes against dislikes."""

    implicit: FittedSVD
    explicit: FittedSVD | None  # None with likes alone


def fit_factors(
    interactions: Interactions, settings: Settings, rng: np.random.Generator
) -> Factors:
    from svd_regularizer.svd.logistic import LogisticSVD  # it loads Numba, which lists never need

    def train(ratings: sp.csr_array) -> FittedSVD:
        priors, n_factors = Priors.for_ratings(ratings), settings.factors_for(ratings)
        svd = LogisticSVD.fresh(ratings, priors, n_factors=n_factors, random_state=rng)
        for _ in range(_N_PASSES):
            svd.run_pass()
        return FittedSVD(Side.of_users(svd), Side.of_items(svd), FoldIn.of(svd))

    has_dislikes = interactions.weights.data.min() < 0
    return Factors(train(interactions.looks), train(interactions.signs) if has_dislikes else None)
