import numpy as np
import pandas as pd
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from svd_regularizer.data.item_ratings import Entries, ItemRatings
from svd_regularizer.data.patched import by_rows, entries_of, whole, with_ids, with_rows, with_shape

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
        assert np.array_equal(by_rows(matrix, lambda part: part.sum(axis=1)), expected.sum(axis=1))
        if sparse:
            places, columns, values = entries_of(matrix, rows)
            taken = sp.coo_array((values, (places, columns)), expected[rows].shape)
            assert np.array_equal(taken.toarray(), expected[rows])
        assert not dense(whole(with_shape(matrix, (120, matrix.shape[1]))))[len(expected) :].any()


@given(st.lists(st.integers(50, 2**62) | st.text(max_size=2), unique=True, max_size=6))
def test_grown_ids_read_as_a_list(added):
    ids, expected = pd.Index(range(50)), [*range(50), *added]
    for one in added:
        ids = with_ids(ids, pd.Index([one]))
    rows = np.arange(len(expected))[::-1]
    assert ids[rows].tolist() == expected[::-1] == whole(ids).tolist()[::-1]
    assert ids.get_indexer(pd.Index([*expected[::-1], -5])).tolist() == [*rows, -1]


@given(st.lists(st.dictionaries(st.tuples(*[st.integers(0, 5)] * 2), st.sampled_from([-1, 1]))))
def test_item_ratings_follow_new_and_changed_ratings(updates):
    expected = np.zeros((6, 6), "f")
    expected[:4, :4] = np.eye(4)
    by_item = ItemRatings.of(sp.csr_array(expected[:4, :4])).grown_to(6, 6)
    for update in filter(None, updates):
        users, items = np.array(list(update), np.int32).T
        added = Entries(users, items, np.array(list(update.values()), "f"))
        by_item = by_item.with_ratings(added, expected[users, items] == 0)
        expected[users, items] = added.signs
    assert np.array_equal(by_item.take(np.arange(6)).toarray(), expected.T)
    assert np.array_equal(by_item.sizes[np.arange(6)], np.count_nonzero(expected, axis=0))
