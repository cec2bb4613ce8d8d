import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from svd_regularizer import Corpus
from svd_regularizer.data.ratings import parse_ratings
from svd_regularizer.data.text import count_words
from svd_regularizer.data.users import NO_CLUSTER, UserClusters, parse_users


@given(st.lists(st.text("ab Cж.\n_1\x1c-", max_size=20), max_size=5))
def test_counts_equal_a_counter(texts):
    counts, words = count_words(texts)
    for text, row in zip(texts, counts.toarray(), strict=True):
        assert Counter(dict(zip(words, row, strict=True))) == Counter(
            re.findall(r"\w\w+", text.lower())
        )


def test_english_text_is_counted_as_scikit_learn_counts_it(demo):
    corpus = Corpus.from_texts(demo.items)
    oracle = CountVectorizer(stop_words="english", min_df=2)
    expected = oracle.fit_transform(demo.items["title"] + " " + demo.items["text"])
    order = np.argsort(corpus.vocabulary)
    assert corpus.vocabulary[order].tolist() == oracle.get_feature_names_out().tolist()
    assert np.array_equal(corpus.counts.toarray()[:, order], expected.toarray())


@given(st.lists(st.tuples(*[st.integers(0, 2)] * 2, st.booleans(), st.integers(8, 11)), min_size=1))
def test_the_latest_of_repeated_ratings_counts(rows):
    expected = {(user, item): liked for user, item, liked, _ in sorted(rows, key=lambda r: r[3])}
    table = pd.DataFrame(rows, columns=["user_id", "item_id", "rating", "timestamp"])
    parsed = parse_ratings(table.astype({"timestamp": str}))
    assert len(parsed) == len(expected)
    assert parsed.set_index(["user_id", "item_id"])["rating"].to_dict() == expected


@pytest.mark.parametrize(
    ("values", "like_from"), [([1, 0], None), ([1, -1], None), ([True, False], None), ([4, 3.5], 4)]
)
def test_ways_to_write_a_like(values, like_from):
    table = pd.DataFrame({"userId": 1, "Item ID": [1, 2], "Rating": values})
    assert parse_ratings(table, like_from)["rating"].tolist() == [True, False]


def clusters_of(table):
    users = parse_users(table.assign(user_id=range(len(table))))
    clustering = UserClusters.learn(users, 0)
    return clustering.assign(clustering.one_hot(users))


def test_given_clusters_are_kept():
    clusters = clusters_of(pd.DataFrame({"cluster": ["x", "y", "x", None], "age": [1, 1, 2, 2]}))
    assert clusters[0] == clusters[2] != clusters[1]
    assert clusters[3] == NO_CLUSTER not in clusters[:3]


def test_inferred_clusters_follow_the_attributes():
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=400)
    table = pd.DataFrame(
        {
            "age": rng.normal(20 + 40 * group, 3),
            "job": np.where(group, "retired", "student"),
            "city": rng.choice(list("abcde"), 400),
        }
    )
    clusters = clusters_of(table)
    assert 2 <= len(set(clusters)) <= 16
    assert (pd.Series(group).groupby(clusters).nunique() == 1).mean() > 0.8
