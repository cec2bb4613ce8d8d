import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from svd_regularizer.data.ids import rows_of
from svd_regularizer.serving.grown_ids import all_ids, with_ids


@given(st.lists(st.integers(50, 2**62) | st.text(max_size=2), unique=True, max_size=6))
def test_grown_ids_read_as_a_list(added):
    ids, expected = pd.Index(range(50)), [*range(50), *added]
    for one in added:
        ids = with_ids(ids, pd.Index([one]))
    rows = np.arange(len(expected))[::-1]
    assert ids[rows].tolist() == expected[::-1] == all_ids(ids).tolist()[::-1]
    assert ids.get_indexer(pd.Index([*expected[::-1], -5])).tolist() == [*rows, -1]


def test_versions_do_not_see_each_others_ids():
    first = with_ids(pd.Index(range(50)), pd.Index([70]))
    left, right = with_ids(first, pd.Index([80])), with_ids(first, pd.Index([90]))
    found = [rows_of(ids, pd.Index([70, 80, 90])).tolist() for ids in (first, left, right)]
    assert found == [[50, -1, -1], [50, 51, -1], [50, -1, 51]]


@pytest.mark.parametrize("n_asked", [1, 100, 1000])
@pytest.mark.parametrize("dtype", [object, "string", "string[pyarrow]"])
def test_any_number_of_ids_is_found_in_any_type_of_text(n_asked, dtype):
    names = [f"u{n}" for n in range(2000)]
    ids = with_ids(pd.Index(names[:-9], dtype="string[pyarrow]"), pd.Index(names[-9:]))
    asked = pd.Index([*names[-n_asked:], "stranger"], dtype=dtype)
    assert rows_of(ids, asked).tolist() == [*range(2000 - n_asked, 2000), -1]


def test_merged_ids_are_in_one_piece():
    ids = pd.Index(["a"], dtype="string[pyarrow]")
    for one in "bcdefghijkl":
        ids = with_ids(ids, pd.Index([one], dtype="string[pyarrow]"))
    assert isinstance(pa.array(all_ids(ids).array), pa.Array)
