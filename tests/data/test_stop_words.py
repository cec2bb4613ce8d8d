import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from svd_regularizer import Corpus, load
from svd_regularizer.data.corpus import as_corpus
from tests.worlds import likes_in_group, small


def words_kept(text, stop_words):
    items = pd.DataFrame({"item_id": [1], "text": [text]})
    return set(Corpus.from_texts(items, stop_words=stop_words).vocabulary)


@pytest.mark.parametrize(
    ("language", "text", "kept"),
    [
        ("russian", "Это была комета, которая ещё вернётся", {"комета", "вернётся"}),
        ("German", "Der Komet und die Sonne über uns", {"komet", "sonne"}),
        ("FRENCH", "Après la comète, the end", {"comète", "the", "end"}),
    ],
)
def test_a_language_by_name(language, text, kept):
    assert words_kept(text, language) == kept


@pytest.mark.parametrize("name", ["english", "English"])
def test_english_is_scikit_learns_list_and_leaves_counts_alone(name):
    assert words_kept(" ".join([*ENGLISH_STOP_WORDS, "world home"]), name) == {"world", "home"}
    assert len(as_corpus(Corpus([[1, 1]], ["the", "sun"]), stop_words=name).vocabulary) == 2


def test_counts_lose_a_named_languages_words():
    corpus = Corpus([[1, 1]], ["Это", "комета"])
    assert as_corpus(corpus, stop_words="russian").vocabulary.tolist() == ["комета"]
    with pytest.raises(ValueError, match="stop_words needs words"):
        as_corpus(corpus.counts, stop_words="russian")


def test_an_unknown_language_is_refused_with_the_choices():
    with pytest.raises(ValueError, match=r"got 'klingon'.*english.*german.*russian"):
        words_kept("comet", "klingon")


def test_a_saved_model_counts_added_texts_as_at_its_fit(tmp_path):
    items = pd.DataFrame({"item_id": range(60), "text": ["это the комета", "это хлеб"] * 30})
    likes = likes_in_group(30, 60, 5, np.random.default_rng(0))
    small(stop_words="russian").fit(items, likes).save(tmp_path / "m.npz")
    model = load(tmp_path / "m.npz").add_items(items[:1].assign(item_id=60))
    counts = dict(zip(model.corpus.vocabulary, model.corpus.counts.toarray()[60], strict=True))
    assert counts == {"the": 1, "комета": 1, "хлеб": 0}
