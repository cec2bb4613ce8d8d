import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from lda_baseline.runtime.threads import using_threads
from svd_regularizer.svd.algebra import dot_entries, multiply, multiply_transposed
from svd_regularizer.svd.logistic import LogisticSVD
from svd_regularizer.svd.newton import RowSolver
from svd_regularizer.svd.parameters import Priors
from tests import naive

N_USERS, N_ITEMS, N_TOPICS = 40, 30, 4
GROUPINGS = {
    "shared": [np.zeros(N_USERS, int)],
    "cluster": [np.zeros(N_USERS, int), np.arange(N_USERS) % 3],
    "user": [np.zeros(N_USERS, int), np.arange(N_USERS) % 3, np.arange(N_USERS)],
}
every_svd = pytest.mark.parametrize(
    ("likes_only", "taste"), [(only, taste) for only in (False, True) for taste in GROUPINGS]
)


def make_svd(likes_only, taste, priors=None):
    rng = np.random.default_rng(0)
    theta = rng.dirichlet(np.full(N_TOPICS, 0.5), N_ITEMS)
    logits = (2 * rng.normal(size=(3, N_TOPICS)))[np.arange(N_USERS) % 3] @ theta.T
    signs = np.where(logits + rng.logistic(size=logits.shape) > 0, 1, 0 if likes_only else -1)
    signs *= rng.random(signs.shape) < 0.5
    signs[:, -2:] = signs[-1] = 0  # two items and a user with no ratings
    ratings = sp.csr_array(signs.astype(np.float32))
    svd = LogisticSVD.fresh(
        ratings,
        priors or Priors.for_ratings(ratings),
        n_factors=3,
        n_topics=N_TOPICS,
        taste_groups=GROUPINGS[taste],
    )
    svd.theta[:] = theta
    return svd


@every_svd
def test_topic_gradient_equals_finite_differences(likes_only, taste):
    svd = make_svd(likes_only, taste)
    svd.run_pass()
    theta, expected = svd.theta.astype(float), np.zeros(svd.theta.shape)
    for cell in np.ndindex(theta.shape):
        nudge = np.zeros_like(theta)
        nudge[cell] = 1e-5
        up, down = (naive.rating_likelihood(svd, theta + d) for d in (nudge, -nudge))
        expected[cell] = (up - down) / 2e-5
    assert np.abs(expected).max() > 0.1
    np.testing.assert_allclose(svd.topic_gradient(), expected, atol=1e-4)
    assert not svd.topic_gradient()[-2:].any()


@every_svd
def test_no_pass_lowers_the_objective(likes_only, taste):
    svd = make_svd(likes_only, taste)
    values = [svd.objective()]
    for _ in range(15):
        svd.run_pass()
        values.append(svd.objective())
    assert np.diff(values).min() > -1e-4
    assert values[-1] > values[0] + 10


def test_with_factors_held_at_zero_it_is_logistic_regression():
    svd = make_svd(False, "cluster", Priors(bias=2.0, factors=1e6, taste=2.0))
    for _ in range(300):
        svd.run_pass()
    users, items = svd.ratings.nonzero()
    theta, cluster = svd.theta[items], np.eye(3)[users % 3]
    by_cluster = (cluster[:, :, None] * theta[:, None, :]).reshape(len(users), -1)
    design = np.c_[np.eye(N_USERS)[users], np.eye(N_ITEMS)[items], theta, by_cluster]
    oracle = LogisticRegression(tol=1e-10, max_iter=2000)
    oracle.fit(design, svd.ratings.data, sample_weight=np.full(len(design), 0.5))  # a ridge of 2
    logits = svd.mean + (svd.users[users] * svd.items[items]).sum(axis=1)
    np.testing.assert_allclose(logits, oracle.decision_function(design), atol=5e-3)


@pytest.mark.parametrize(("taste", "n_distinct"), [("shared", 1), ("cluster", 3), ("user", 40)])
def test_users_share_a_taste_at_the_chosen_level(taste, n_distinct):
    svd = make_svd(False, taste)
    svd.run_until_settled()
    assert len(np.unique(svd.taste, axis=0)) == n_distinct


def test_row_solver_equals_dense_solve():
    rng = np.random.default_rng(0)
    curvatures = sp.random_array((6, 9), density=0.5, format="csr", dtype="f", rng=rng)
    residuals = curvatures.copy()
    residuals.data = rng.normal(size=residuals.nnz).astype("f")
    design, gradient = rng.normal(size=(9, 4)), rng.normal(size=(6, 4))
    ridge, weights = rng.random(4) + 0.5, rng.random(6)
    gram = design.T @ design
    solver = RowSolver(design, ridge, gram)
    in_basis = (gradient @ solver.basis).astype("f")
    solved = solver.solve(residuals, curvatures.data, in_basis, weights, n_steps=10)
    for row, (r, c) in enumerate(zip(residuals.toarray(), curvatures.toarray(), strict=True)):
        matrix = np.diag(ridge) + weights[row] * gram + design.T @ (c[:, None] * design)
        expected = np.linalg.solve(matrix, gradient[row] + r @ design)
        np.testing.assert_allclose(solved[row], expected, atol=2e-3)


@given(st.integers(0, 999), st.integers(1, 40), st.sampled_from([0.005, 0.9]))
def test_sparse_products_equal_dense_ones(seed, width, density):
    rng = np.random.default_rng(seed)
    matrix = sp.random_array((120, 200), density=density, format="csr", dtype="f", rng=rng)
    left, right = rng.random((120, width), "f"), rng.random((200, width), "f")
    with using_threads(2):
        found = multiply(matrix, right), multiply_transposed(matrix, left)
        entries = dot_entries(matrix, left, right)
    np.testing.assert_allclose(found[0], matrix.toarray() @ right, rtol=1e-4)
    np.testing.assert_allclose(found[1], matrix.toarray().T @ left, rtol=1e-4)
    np.testing.assert_allclose(entries, (left @ right.T)[matrix.nonzero()], rtol=1e-4)
