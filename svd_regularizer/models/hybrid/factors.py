"""Training the default method's two SVDs."""

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.interactions import Interactions
from svd_regularizer.models.hybrid.evidence import Factors
from svd_regularizer.models.settings import Settings
from svd_regularizer.svd.logistic import LogisticSVD
from svd_regularizer.svd.parameters import SVD, Priors

_FIRST_PASSES, _LATER_PASSES = 7, 4


def fit_factors(
    interactions: Interactions,
    settings: Settings,
    rng: np.random.Generator,
    start: Factors | None = None,
) -> Factors:
    """`start` was fitted on a part of these interactions."""

    def train(ratings: sp.csr_array, earlier: SVD | None) -> SVD:
        priors, n_factors = Priors.for_ratings(ratings), settings.factors_for(ratings)
        svd = LogisticSVD.fresh(ratings, priors, n_factors=n_factors, random_state=rng)
        if earlier is not None:
            # An item that is new to it keeps its random start: zeros could stay zero for good.
            is_fitted = earlier.item_factors.any(axis=1, keepdims=True)
            np.copyto(svd.items, earlier.items, where=is_fitted)
            svd.users[:], svd.mean = earlier.users, earlier.mean
        for _ in range(_FIRST_PASSES if earlier is None else _LATER_PASSES):
            svd.run_pass()
        return svd.parameters()

    implicit = train(interactions.looks, start.implicit if start else None)
    if interactions.weights.data.min() > 0:
        return Factors(implicit, None)
    return Factors(implicit, train(interactions.signs, start.explicit if start else None))
