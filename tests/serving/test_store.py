import numpy as np
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from svd_regularizer.serving.patched import whole, with_rows, with_shape

from svd_regularizer.data.interactions import Events, Interactions
from svd_regularizer.data.rows import Selection
from svd_regularizer.serving.listing import of_all_items
from svd_regularizer.serving.live import Raters
from svd_regularizer.serving.store import Store

edits = st.lists(st.lists(st.integers(0, 110), unique=True, max_size=45), max_size=5)


def dense(matrix):
    return matrix.toarray() if sp.issparse(matrix) else matrix


@given(edits, st.booleans(), st.integers(0, 999))
def test_a_patched_matrix_reads_as_an_edited_copy_and_leaves_the_old_one(edits, sparse, seed):
    rng, form = np.random.default_rng(seed), sp.csr_array if sparse else np.array
    expected = rng.integers(2, size=(100, 3)).astype("f")
    versions = [(form(expected), expected)]
    for rows in (np.array(edit, int) for edit in edits):
        matrix, expected = versions[-1]
        n_rows, width = max(len(expected), rows.max(initial=0) + 1), expected.shape[1] + sparse
        expected = np.pad(expected, [(0, n_rows - len(expected)), (0, int(sparse))])
        expected[rows] = rng.integers(2, size=(len(rows), width))
        versions.append((with_rows(matrix, rows, form(expected[rows])), expected))
    for matrix, expected in versions:
        rows = rng.integers(len(expected), size=9)
        assert matrix.shape == expected.shape
        assert np.array_equal(dense(matrix[rows]), expected[rows])
        assert np.array_equal(dense(matrix[95:105]), expected[95:105])
        assert np.array_equal(dense(whole(matrix)), expected)
        assert not dense(whole(with_shape(matrix, (120, matrix.shape[1]))))[len(expected) :].any()


@given(edits, st.integers(0, 999))
def test_a_store_scores_as_its_plain_table_does(edits, seed):
    rng = np.random.default_rng(seed)
    expected = {"dense": rng.random((100, 2)), "sparse": rng.integers(2, size=(100, 3)) * 1.0}
    store = Store({"dense": expected["dense"].copy(), "sparse": sp.csr_array(expected["sparse"])})
    for number, rows in enumerate(np.array(edit, int) for edit in edits):
        n_rows, name = max(store.n_rows, rows.max(initial=0) + 1), ["dense", "sparse"][number % 2]
        expected = {k: np.pad(m, [(0, n_rows - len(m)), (0, 0)]) for k, m in expected.items()}
        values = expected[name][rows] = rng.random(expected[name][rows].shape)
        store = store.grown_to(n_rows)
        store = store.with_rows(rows, {name: sp.csr_array(values) if number % 2 else values})

    def totals(table):
        return table["dense"].sum(axis=1) + table["sparse"].sum(axis=1)

    np.testing.assert_allclose(of_all_items(store, totals), totals(expected))
    np.testing.assert_allclose(totals(store.plain), totals(expected))
    np.testing.assert_allclose(totals(Selection(store, np.arange(9))), totals(expected)[:9])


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
