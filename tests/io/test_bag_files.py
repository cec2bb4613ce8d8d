"""Bags of words as gensim and lda name them, and as BigARTM parses them."""

from importlib.util import find_spec

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svd_regularizer import read_items
from tests.strategies import cells

needs_bigartm = pytest.mark.skipif(not find_spec("artm"), reason="BigARTM is not installed")
words = st.text("aж\u00a0\u2028\u3000\x85", min_size=1, max_size=3)


def saved(path, text):
    path.write_bytes(text.encode())
    return path


def parsed_by_bigartm(folder, **source):
    from svd_regularizer.bigartm.native import artm, log_to_standard_error

    log_to_standard_error()
    artm.BatchVectorizer(target_folder=str(folder / "batches"), gather_dictionary=False, **source)
    return read_items(folder / "batches")


@pytest.mark.parametrize(
    ("name", "vocabulary", "content"),
    [
        ("my.news.lda-c", "my.news.lda-c.vocab", "2 0:1.0 2:3.0\n"),
        ("news.blei", "news.vocab", "2 0:1 2:3\n"),
        ("news.ldac", "news.tokens", "2 0:1 2:3\n"),
        ("news.uci", "news.uci.vocab", "1   \n3   \n2   \n1 1 1\n1 3 3\n"),
        ("news.mm", "news.mm.vocab", "%%MatrixMarket matrix\n1 3 2\n1 1 1\n1 3 3\n"),
        ("docword.news.txt", "vocab.news.txt", "1\n3\n2\n1 1 1\n1 3 3\n"),
    ],
)
def test_usual_names_and_a_blank_word_that_shifts_no_others(tmp_path, name, vocabulary, content):
    saved(tmp_path / vocabulary, "oven\n\ncomet\n\n")
    corpus = read_items(saved(tmp_path / name, content))
    assert corpus.vocabulary.tolist() == ["oven", "", "comet"]
    assert corpus.counts.toarray().tolist() == [[1, 0, 3]]


@pytest.mark.parametrize(("line", "cause"), [("b :2", "has no word"), (" x y", "no title")])
def test_a_missing_word_or_title_is_refused(tmp_path, line, cause):
    with pytest.raises(ValueError, match=f"line 2: .*{cause}"):
        read_items(saved(tmp_path / "c.vw", f"a x\n{line}\n"))


tokens = st.tuples(
    st.sampled_from([" ", "\t", "\r", "  ", " |tag ", " | "]),
    words | st.sampled_from(["a\vb", "a\fb", "a\x1cb"]),
    st.sampled_from(["", ":2", ":0.5"]),
).map("".join)


@needs_bigartm
@settings(max_examples=25)
@given(st.lists(st.lists(tokens, min_size=1, max_size=5), min_size=1, max_size=3))
def test_vowpal_wabbit_parses_as_in_bigartm(tmp_path_factory, documents):
    folder = tmp_path_factory.mktemp("vw")
    text = "".join(f"d{n}{''.join(document)}\n" for n, document in enumerate(documents))
    path = saved(folder / "c.vw", text)
    theirs = parsed_by_bigartm(folder, data_path=str(path), data_format="vowpal_wabbit")
    assert cells(read_items(path)) == cells(theirs)


@needs_bigartm
@settings(max_examples=25)
@given(st.dictionaries(words, st.sampled_from(["\n", " tag\n", "\ttag\r\n"]), min_size=1))
def test_uci_parses_as_in_bigartm(tmp_path_factory, endings):
    folder, size = tmp_path_factory.mktemp("uci"), len(endings)
    saved(folder / "vocab.c.txt", "".join(word + ending for word, ending in endings.items()))
    entries = "".join(f"1 {n} {n}\n" for n in range(1, size + 1))
    path = saved(folder / "docword.c.txt", f"1\n{size}\n{size}\n{entries}")
    theirs = parsed_by_bigartm(
        folder, data_path=str(folder), data_format="bow_uci", collection_name="c"
    )
    assert cells(read_items(path)) == cells(theirs)
