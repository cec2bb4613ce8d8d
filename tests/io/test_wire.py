import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from svd_regularizer import Corpus
from svd_regularizer.io.batch_format import decode_batches, encode_batches, merge_corpora
from tests.strategies import cells, corpora


@given(corpora(), st.integers(1, 4))
def test_batches_round_trip(corpus, batch_size):
    decoded = decode_batches(encode_batches(corpus, batch_size))
    assert decoded.item_ids.tolist() == corpus.item_ids.tolist()
    assert cells(decoded) == cells(corpus)


@given(corpora(), st.data())
def test_a_damaged_batch_is_read_or_refused_but_never_crashes(corpus, data):
    batch = bytearray(next(encode_batches(corpus, 10))[1])
    batch[data.draw(st.integers(0, len(batch) - 1))] = data.draw(st.integers(0, 255))
    batch = bytes(batch[: data.draw(st.integers(1, len(batch)))])
    try:
        counts = decode_batches([("damaged", batch)]).counts
    except ValueError:
        return
    counts.check_format(full_check=True)
    assert np.isfinite(counts.data).all()


def test_token_ids_of_one_two_and_three_bytes_round_trip():
    counts = np.ones((3, 17_000)) * np.arange(1, 17_001)
    counts[1, ::3] = counts[2, 200:] = 0
    decoded = decode_batches(encode_batches(Corpus(counts, range(17_000)), 3))
    assert np.array_equal(decoded.counts.toarray(), counts)


def test_a_foreign_file_is_named():
    with pytest.raises(ValueError, match=r"notes\.batch is not a BigARTM batch"):
        decode_batches([("notes.batch", b"item_id,text\n1,hello")])


@given(corpora(), corpora())
def test_merging_keeps_the_newer_text(old, new):
    kept = {cell: count for cell, count in cells(old).items() if cell[0] not in new.item_ids}
    assert cells(merge_corpora(old, new)) == {**kept, **cells(new)}
