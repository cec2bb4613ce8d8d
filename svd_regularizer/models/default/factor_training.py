"""Training the two SVDs of the default method."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.sparse import likes_of, ratings_per_item
from svd_regularizer.models.default.factors import Factors
from svd_regularizer.models.settings import Settings
from svd_regularizer.svd.logistic import LogisticSVD
from svd_regularizer.svd.parameters import SVD, Priors

_FIRST_PASSES, _LATER_PASSES = 7, 4


def fit_factors(ratings: sp.csr_array, settings: Settings, rng: np.random.Generator) -> Factors:
    def train(matrix: sp.csr_array) -> SVD:
        priors, n_factors = Priors.for_ratings(matrix), settings.factors_for(matrix)
        svd = LogisticSVD.fresh(matrix, priors, n_factors=n_factors, random_state=rng)
        _run_passes(svd, _FIRST_PASSES)
        return svd.parameters()

    likes = likes_of(ratings)
    choice, opinion = train(likes), train(ratings) if likes.nnz < ratings.nnz else None
    return Factors(ratings, ratings_per_item(ratings), choice, opinion)


def refit(factors: Factors, ratings: sp.csr_array) -> Factors:
    return _continued(factors, ratings, lambda svd: _run_passes(svd, _LATER_PASSES))


def refit_items(factors: Factors, ratings: sp.csr_array) -> Factors:
    """Return the items' parameters for these ratings, with the users' held fixed."""
    return _continued(factors, ratings, lambda svd: svd.update_items(2))


def _continued(
    factors: Factors, ratings: sp.csr_array, train: Callable[[LogisticSVD], None]
) -> Factors:
    def continued(start: SVD, matrix: sp.csr_array) -> SVD:
        svd = LogisticSVD(matrix, replace(start.copy(), priors=Priors.for_ratings(matrix)))
        train(svd)
        return svd.parameters()

    choice = continued(factors.choice, likes_of(ratings))
    opinion = factors.opinion and continued(factors.opinion, ratings)
    return Factors(ratings, ratings_per_item(ratings), choice, opinion)


def _run_passes(svd: LogisticSVD, n_passes: int) -> None:
    for _ in range(n_passes):
        svd.run_pass()
