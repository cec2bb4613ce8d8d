import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn import metrics

from svd_regularizer.comparison.metrics import list_metrics, probability_metrics
from svd_regularizer.comparison.topic_quality import (
    best_words,
    count_twins,
    diversity,
    matched_topics,
    npmi,
    perplexity,
)

rng = np.random.default_rng(0)
SCORES, LIKED = rng.random((6, 20)), rng.random((6, 20)) < 0.4
USERS, ITEMS = np.indices(SCORES.shape).reshape(2, -1)
CELLS = pd.DataFrame({"user_id": USERS, "item_id": ITEMS, "rating": LIKED.ravel()})


def test_probability_metrics_equal_scikit_learns():
    tied = SCORES.round(1).clip(0.05, 0.95)
    got = probability_metrics(CELLS, tied.ravel())
    for user in range(6):
        assert got["AUC"][user] == pytest.approx(metrics.roc_auc_score(LIKED[user], tied[user]))
        assert got["log loss"][user] == pytest.approx(metrics.log_loss(LIKED[user], tied[user]))


@pytest.mark.parametrize("k", [5, 20])
def test_list_metrics_equal_scikit_learns(k):
    lists = CELLS.iloc[np.lexsort((-SCORES.ravel(), USERS))]
    got = list_metrics(CELLS[CELLS["rating"]], lists, k)
    for user, (liked, scores) in enumerate(zip(LIKED, SCORES, strict=True)):
        rank = 20 - scores.argsort().argsort()
        expected = {
            f"NDCG@{k}": metrics.ndcg_score([liked], [scores], k=k),
            f"recall@{k}": metrics.recall_score(liked, rank <= k),
            **{f"P@{n}": metrics.precision_score(liked, rank <= n) for n in (1, 3, 5)},
        }
        if k == 20:
            expected["MAP@20"] = metrics.average_precision_score(liked, scores)
        assert got.loc[user, list(expected)].to_dict() == pytest.approx(expected)


def test_a_user_with_no_list_scores_zero():
    got = list_metrics(CELLS[CELLS["rating"]], CELLS[CELLS["user_id"] > 0])
    assert not got.loc[0].any()


def test_perplexity_is_the_number_of_equally_likely_words():
    topic_word = np.kron(np.eye(2), np.full(5, 0.2)).astype("f")
    counts = sp.csr_array(np.kron(np.eye(2), np.full(5, 30)), dtype="f")
    assert perplexity(topic_word, counts, seed=0) == pytest.approx(1 / (0.99 * 0.2 + 0.001))


@pytest.mark.parametrize(("other", "expected"), [(1, 1), (2, 0), (3, -1)])
def test_npmi_of_words_that_always_meet_meet_by_chance_or_never_do(other, expected):
    counts = sp.csr_array([[2, 1, 1, 0], [1, 5, 0, 0], [0, 0, 1, 1], [0, 0, 0, 1]])
    assert npmi(np.array([[0, other]]), counts) == pytest.approx(expected)


def test_diversity_is_the_share_of_distinct_best_words():
    topic_word = np.array([[0.5, 0.4, 0.1, 0], [0.1, 0.5, 0, 0.4]])
    assert diversity(best_words(topic_word, 2)) == 3 / 4


def test_twins_share_at_least_half_of_their_words():
    assert count_twins(np.array([[0, 1, 2, 3], [3, 2, 8, 9], [0, 5, 6, 7]])) == 2


def test_topics_are_paired_by_their_words_with_the_least_alike_first():
    pairs = matched_topics([[*"abc"], [*"xyz"]], [[*"xpq"], [*"cba"]])
    assert pairs == [([*"xyz"], [*"xpq"]), ([*"abc"], [*"cba"])]
