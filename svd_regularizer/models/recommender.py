"""The trained recommender. It needs no topic engine and no BigARTM."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from lda_baseline.checks import check_positive_integers
from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.tables import as_index, examples
from svd_regularizer.engines.base import Topics
from svd_regularizer.models.scores import Scores, best_columns
from svd_regularizer.threads import map_tasks, using_threads

_SCORES_PER_BLOCK = 2**22  # 16 MB for each thread


class Recommender:
    """Probabilities, lists and topics from a trained model.

    Attributes
    ----------
    user_ids, item_ids : pandas.Index
    corpus : Corpus
        The items' word counts, in the model's vocabulary.
    doc_topic_ : float32 array of shape (n_items, n_topics)
    topic_word_ : float32 array of shape (n_topics, n_words)
    history_ : DataFrame
        For each pass, `tau` and what the method measured.
    """

    def __init__(
        self,
        data: Dataset,
        topics: Topics,
        likes: Scores,
        lists: Scores,
        history: list[dict[str, float]],
        n_threads: int | None,
    ) -> None:
        if not all(np.isfinite(a).all() for s in (likes, lists) for a in (s.users, s.items)):
            raise FloatingPointError("Training gave scores that are not finite. Lower tau.")
        self.user_ids, self.item_ids = data.user_ids, data.corpus.item_ids
        self.corpus = data.corpus
        self.doc_topic_, self.topic_word_ = topics.theta, topics.phi.T
        self.history_ = pd.DataFrame(history, index=pd.RangeIndex(1, len(history) + 1, name="pass"))
        self.n_threads = n_threads
        self._ratings, self._likes, self._lists = data.ratings, likes, lists

    def predict_proba(self, user_ids: Any, item_ids: Any) -> np.ndarray:
        """Return P(like) for each pair. A single user or item is paired with all of the others."""
        users, items = self._user_rows(user_ids), self._item_rows(item_ids)
        if len(users) != len(items) and 1 not in (len(users), len(items)):
            raise ValueError(
                f"Got {len(users)} user ids and {len(items)} item ids. Pass one of each for "
                "every pair, or a single user or item."
            )
        with using_threads(self.n_threads):
            return expit(self._likes.of_pairs(*np.broadcast_arrays(users, items)).astype(float))

    def recommend(self, user_ids: Any, k: int = 10, among: Any = None) -> pd.DataFrame:
        """Return each user's best `k` items that they have not rated, from `among` if given.

        The columns are `user_id`, `item_id`, `rank` (from 1) and `score`.
        """
        check_positive_integers(k=k)
        users = pd.unique(self._user_rows(user_ids))
        items, lists, rated = np.arange(len(self.item_ids)), self._lists, self._ratings[users]
        if among is not None:
            items = np.unique(self._item_rows(among))
            lists, rated = lists.among(items), rated[:, items]
        step = max(1, _SCORES_PER_BLOCK // max(1, len(items)))

        def best(start: int) -> tuple[np.ndarray, ...]:
            block = users[start : start + step]
            scores = lists.of_users(block)
            scores[rated[start : start + step].nonzero()] = -np.inf
            rows, columns, ranks = best_columns(scores, k)
            return block[rows], items[columns], ranks, scores[rows, columns]

        with using_threads(self.n_threads):
            blocks = map_tasks(best, range(0, max(1, len(users)), step))
        user, item, rank, score = map(np.concatenate, zip(*blocks, strict=True))
        listed = {"user_id": self.user_ids[user], "item_id": self.item_ids[item]}
        return pd.DataFrame({**listed, "rank": rank, "score": score.astype(float)})

    def top_words(self, n: int = 10) -> pd.DataFrame:
        """Return each topic's `n` likeliest words: `topic`, `rank`, `word` and `probability`."""
        check_positive_integers(n=n)
        topics, words, ranks = best_columns(np.ascontiguousarray(self.topic_word_), n)
        table = pd.DataFrame(
            {"topic": topics, "rank": ranks, "word": self.corpus.vocabulary[words]}
        )
        return table.assign(probability=self.topic_word_[topics, words].astype(float))

    def _user_rows(self, user_ids: Any) -> np.ndarray:
        return _rows(self.user_ids, user_ids, "user", "in the ratings or the users table")

    def _item_rows(self, item_ids: Any) -> np.ndarray:
        return _rows(self.item_ids, item_ids, "item", "among the items")


def _rows(known: pd.Index, ids: Any, kind: str, place: str) -> np.ndarray:
    ids = as_index(ids)
    rows = known.get_indexer(ids)
    if (rows < 0).any():
        raise ValueError(
            f"Unknown {kind} id(s) {examples(ids[rows < 0].unique())}; known ones look like "
            f"{examples(known)}. Check the spelling and type, or list them {place} at fit."
        )
    return rows
