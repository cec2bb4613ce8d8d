import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from svd_regularizer.data.interactions import Events, Interactions
from svd_regularizer.data.rows import take_rows
from svd_regularizer.data.sparse import csr, row_sums, side_by_side
from svd_regularizer.serving import versions
from svd_regularizer.serving.raters import Raters
from svd_regularizer.serving.versions import take_columns, with_n_rows, with_rows

# Each edit names the version that it starts from, counted from the last, and some rows.
edits = st.lists(
    st.tuples(
        st.sampled_from([1, 1, 1, 2, 3]), st.lists(st.integers(0, 50), unique=True, min_size=1)
    ),
    max_size=8,
)


def dense(matrix):
    return matrix.toarray() if sp.issparse(matrix) else matrix


@pytest.fixture(scope="module")
def short_logs():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(versions, "_SPARE_ROWS", 12)
        patch.setattr(versions, "_SPARE_ENTRIES", 30)
        yield


@given(edits, st.booleans(), st.integers(0, 999))
def test_every_version_reads_as_an_edited_copy_whatever_comes_later(
    short_logs, edits, sparse, seed
):
    rng, form = np.random.default_rng(seed), sp.csr_array if sparse else np.array
    expected = rng.integers(2, size=(40, 3)).astype("f")
    made = [(form(expected), expected)]
    for back, rows in edits:
        matrix, expected = made[max(0, len(made) - back)]
        n_rows, width = max(len(expected), max(rows) + 1), expected.shape[1] + sparse
        expected = np.pad(expected, [(0, n_rows - len(expected)), (0, int(sparse))])
        matrix = with_n_rows(matrix, n_rows)
        made.append((matrix, expected[:, : matrix.shape[1]].copy()))
        expected[rows] = rng.integers(2, size=(len(rows), width))
        made.append((with_rows(matrix, np.array(rows), form(expected[rows])), expected))
    for matrix, expected in made:
        rows, vector = rng.integers(len(expected), size=9), rng.random(expected.shape[1])
        assert matrix.shape == expected.shape
        for chosen in rows, rows[:1], rows[:0], slice(35, 45), slice(None):
            assert np.array_equal(dense(take_rows(matrix, chosen)), expected[chosen])
        np.testing.assert_allclose(matrix @ vector, expected @ vector)
        if sparse:
            assert np.array_equal(take_columns(matrix, [2, 0]).toarray(), expected[:, [2, 0]])


@given(st.integers(0, 999), st.integers(0, 5), st.floats(0, 1))
def test_the_quick_sparse_helpers_equal_scipys(seed, n_rows, density):
    rng = np.random.default_rng(seed)
    left, right = (sp.csr_array(rng.random((n_rows, n), "f") < density, dtype="f") for n in (4, 3))
    joined = side_by_side(left, right)
    joined.check_format(full_check=True)
    assert np.array_equal(joined.toarray(), np.hstack([left.toarray(), right.toarray()]))
    assert np.array_equal(row_sums(left), left.toarray().sum(axis=1))
    wrapped = csr(left.data, left.indices, left.indptr, left.shape)
    assert vars(wrapped).keys() <= vars(left).keys()
    assert np.array_equal((wrapped.T @ wrapped).toarray(), left.toarray().T @ left.toarray())


@given(st.lists(st.dictionaries(st.tuples(*[st.integers(0, 5)] * 2), st.sampled_from([-1, 1, 3]))))
def test_an_items_raters_follow_new_and_changed_ratings(updates):
    expected = np.zeros((6, 6), "f")
    expected[:4, :4] = np.eye(4)
    first = Events(np.arange(4), np.arange(4), np.ones(4, "f"), np.ones(4))
    raters = Raters.of(Interactions.of(first, (4, 4))).grown_to(6)
    for update in filter(None, updates):
        users, items = np.array(list(update)).T
        weights = np.array(list(update.values()), "f")
        raters = raters.with_rows(*Events(users, items, weights, weights**2.0).by_item(6))
        expected[users, items] = weights
    found = raters.take(np.arange(6), 6)
    assert np.array_equal(found.weights.toarray(), expected.T)
    assert np.array_equal(found.positions.toarray(), expected.T**2)
