import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from svd_regularizer.serving.grown_ids import all_ids, with_ids


@given(st.lists(st.integers(50, 2**62) | st.text(max_size=2), unique=True, max_size=6))
def test_grown_ids_read_as_a_list(added):
    ids, expected = pd.Index(range(50)), [*range(50), *added]
    for one in added:
        ids = with_ids(ids, pd.Index([one]))
    rows = np.arange(len(expected))[::-1]
    assert ids[rows].tolist() == expected[::-1] == all_ids(ids).tolist()[::-1]
    assert ids.get_indexer(pd.Index([*expected[::-1], -5])).tolist() == [*rows, -1]
