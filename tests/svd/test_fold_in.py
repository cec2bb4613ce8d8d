"""Fold-in against SciPy's optimiser on the objective, written out cell by cell."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import minimize
from scipy.special import expit

from lda_baseline.runtime.threads import using_threads
from svd_regularizer.svd.fold_in import FoldIn, Side
from svd_regularizer.svd.logistic import LogisticSVD
from svd_regularizer.svd.parameters import SVD, Priors
from tests.svd.test_svd import make_svd

N_ROWS = 70
SIZES = [1, 2, 3, 4, 5, 33, N_ROWS]  # the kernels take ratings four at a time
with_and_without_dislikes = pytest.mark.parametrize("likes_only", [False, True])


def make_problem(likes_only, n_factors=20, n_topics=3):
    """Return a fold-in, weighted ratings by the first rows of either side, and both sides."""
    rng = np.random.default_rng(0)
    priors = Priors(bias=1.0, factors=2.0, taste=0.5, unrated=0.05 * likes_only)
    svd = SVD.blank((N_ROWS, N_ROWS), n_factors, n_topics, -3.0 if likes_only else 0.4, priors)
    for part in svd.user_bias, svd.item_bias, svd.user_factors, svd.item_factors, svd.taste:
        part[:] = rng.normal(0.1, 0.4, part.shape)
    svd.theta[:] = rng.random(svd.theta.shape)
    ratings = rng.choice([0.5, 1, 3] if likes_only else [-2, -1, 0.5, 1], (len(SIZES), N_ROWS))
    ratings *= [rng.permutation(N_ROWS) < size for size in SIZES]
    return FoldIn.of(svd), sp.csr_array(ratings), Side.of_users(svd), Side.of_items(svd)


def take(side, rows):
    return Side(*(part[rows] for part in side))


def restarted(side, scale):
    return side._replace(biases=scale * side.biases, factors=scale * side.factors)


def optimum(fold_in, ratings, own, partners, tastes=False):
    """Return one row's bias, factors and topics. `ratings` is dense."""
    priors, n_factors, n_topics = fold_in.priors, len(own.factors), len(own.topics)
    design = np.c_[np.ones(len(ratings)), partners.factors, partners.topics * tastes]
    held = partners.biases[:, 0] + partners.topics.astype(float) @ own.topics
    ridge = np.array([priors.bias] + [priors.factors] * n_factors + [priors.taste] * n_topics)

    def loss_and_slope(unknowns):
        cells = held + design @ unknowns
        margins = np.sign(ratings) * (fold_in.mean + cells)
        loss = np.abs(ratings) @ np.logaddexp(0, -margins)
        loss += priors.unrated / 2 * cells @ cells + ridge @ unknowns**2 / 2
        return loss, (
            priors.unrated * cells - ratings * expit(-margins)
        ) @ design + ridge * unknowns

    options = {"ftol": 1e-14, "gtol": 1e-8}
    best = minimize(loss_and_slope, 0 * ridge, jac=True, method="L-BFGS-B", options=options).x
    return best + np.r_[np.zeros(1 + n_factors), own.topics]


def assert_at_optimum(found, fold_in, ratings, start, partners, tastes=False):
    for row, dense in enumerate(ratings.toarray()):
        expected = optimum(fold_in, dense, take(start, row), partners, tastes)
        error = np.linalg.norm(np.hstack(found)[row] - expected)
        assert error < 3e-3 * np.linalg.norm(expected)


@with_and_without_dislikes
@pytest.mark.parametrize("fitted", ["users", "users and tastes", "items"])
@pytest.mark.parametrize(
    ("n_factors", "n_topics"), [(0, 2), (3, 0), (15, 0), (15, 3), (16, 20), (37, 1)]
)
def test_rows_reach_the_optimum_from_any_start(likes_only, fitted, n_factors, n_topics):
    fold_in, ratings, users, items = make_problem(likes_only, n_factors, n_topics)
    own, partners = (items, users) if fitted == "items" else (users, items)
    tastes = fitted == "users and tastes"
    for scale in 0, 1, 50:  # at the last, `σ` is flat at nearly every rating
        start = restarted(take(own, slice(len(SIZES))), scale)
        if fitted == "items":
            found = fold_in.items(ratings, start, partners)
        else:
            found = fold_in.users(ratings, start, partners, tastes)
        assert_at_optimum(found, fold_in, ratings, start, partners, tastes)


@with_and_without_dislikes
def test_folding_in_a_few_rows_equals_training_them_among_all(likes_only):
    svd, rows = make_svd(likes_only, "shared"), np.array([3, 7])
    svd.run_pass()
    fold_in, users, items = FoldIn.of(svd), Side.of_users(svd), Side.of_items(svd)
    new_users = fold_in.users(svd.ratings[rows], take(users, rows), items)
    new_items = fold_in.items(svd.ratings.T.tocsr()[rows], take(items, rows), users)
    twin = LogisticSVD(svd.ratings, svd.parameters().copy())
    for _ in range(40):
        twin.update_users()
        svd.update_items()
    for found, expected in (new_users, Side.of_users(twin)), (new_items, Side.of_items(svd)):
        np.testing.assert_allclose(np.hstack(found), np.hstack(expected)[rows], atol=1e-3)


@with_and_without_dislikes
@pytest.mark.parametrize("n_rows", [0, 2])
def test_a_row_with_no_ratings_keeps_only_its_topics(likes_only, n_rows):
    fold_in, _, users, items = make_problem(likes_only)
    start = take(users, slice(n_rows))
    found = fold_in.users(sp.csr_array((n_rows, 0)), start, take(items, slice(0)), tastes=True)
    np.testing.assert_array_equal(np.hstack(found), np.hstack(restarted(start, 0)))


def test_ratings_of_no_weight_leave_only_the_ridge():
    fold_in, ratings, users, items = make_problem(False)
    ratings.data[:] = 0
    found = fold_in.users(ratings, take(users, slice(len(SIZES))), items)
    np.testing.assert_allclose(np.c_[found.biases, found.factors], 0, atol=1e-5)


def test_arguments_of_any_layout_are_accepted_and_left_unchanged():
    fold_in, ratings, users, items = make_problem(True)
    start = take(users, slice(len(SIZES)))
    before = np.hstack(start)
    expected = fold_in.users(ratings, start, items, tastes=True)
    np.testing.assert_array_equal(np.hstack(start), before)
    sides = (Side(*(np.asfortranarray(part, float) for part in side)) for side in (start, items))
    found = fold_in.users(ratings, *sides, tastes=True)
    np.testing.assert_array_equal(np.hstack(found), np.hstack(expected))


def test_shapes_that_do_not_match_are_refused():
    fold_in, ratings, users, items = make_problem(True)
    start = take(users, slice(len(SIZES)))
    for own, partners in [
        (users, items),
        (start, take(items, slice(5))),
        (start, items._replace(biases=items.biases[:5])),
        (start, items._replace(factors=items.factors[:, :5])),
        (start._replace(topics=start.topics[:, :1]), items._replace(topics=items.topics[:, :1])),
    ]:
        with pytest.raises(ValueError, match="Expected"):
            fold_in.users(ratings, own, partners)


@with_and_without_dislikes
def test_a_row_depends_on_neither_the_threads_nor_the_rest_of_its_batch(likes_only):
    fold_in, ratings, users, items = make_problem(likes_only)
    users = take(users, slice(len(SIZES)))
    users.factors[0] = np.nan  # it must neither hang nor reach the next row
    alone = np.hstack(fold_in.users(ratings, users, items))
    assert np.isfinite(alone[1:]).all()
    rows = np.random.default_rng(0).integers(len(SIZES), size=3000)
    for n_threads in 1, 3:
        with using_threads(n_threads):
            found = fold_in.users(ratings[rows], take(users, rows), items)
        np.testing.assert_array_equal(np.hstack(found), alone[rows])


@with_and_without_dislikes
@pytest.mark.parametrize("tastes", [False, True])
def test_shares_add_up_to_the_product_less_what_no_rating_causes(likes_only, tastes):
    fold_in, ratings, users, items = make_problem(likes_only)
    ratings, targets = ratings[[5]], items.factors[:6]
    user = fold_in.users(ratings, take(users, [5]), items, tastes)
    shares = fold_in.shares(ratings.data, user, take(items, ratings.indices), targets)
    assert shares.shape == (ratings.nnz, len(targets))
    # With dislikes there is no pull on unrated cells, and this is zero.
    unrated_factors = optimum(fold_in, np.zeros(N_ROWS), take(user, 0), items)[1:-3]
    assert unrated_factors.any() == likes_only
    expected = targets @ (user.factors[0] - unrated_factors)
    np.testing.assert_allclose(shares.sum(axis=0), expected, atol=5e-3)


def test_a_share_is_what_its_rating_would_add_if_the_residuals_stayed():
    fold_in, ratings, users, items = make_problem(False)
    ratings, user, targets = ratings[[4]], take(users, [4]), items.factors[:2]
    rated = take(items, ratings.indices)
    shares = fold_in.shares(ratings.data, user, rated, targets)
    for rating, (bias, factors, topics), found in zip(
        ratings.data, zip(*rated, strict=True), shares, strict=True
    ):
        logit = fold_in.mean + user.biases[0] + bias + user.factors @ factors + user.topics @ topics
        move = rating * expit(-np.sign(rating) * logit) * factors / fold_in.priors.factors
        np.testing.assert_allclose(found, targets @ move, rtol=1e-4)
