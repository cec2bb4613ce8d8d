"""The trained recommender. It needs no topic engine and no BigARTM."""

import warnings
from contextlib import nullcontext, suppress
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lda_baseline.runtime.checks import check_positive_integers
from lda_baseline.runtime.threads import using_threads
from svd_regularizer.data.corpus import Corpus, Items, count_like
from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.patched import rows_of, whole
from svd_regularizer.data.ratings import no_ratings, parse_ratings
from svd_regularizer.data.sparse import distinct
from svd_regularizer.data.tables import as_index, examples, find_columns
from svd_regularizer.data.text import Tokenizer
from svd_regularizer.data.users import parse_users
from svd_regularizer.io.model_file import read_model, write_model
from svd_regularizer.limits import check_memory
from svd_regularizer.models.model import Model
from svd_regularizer.serving import explaining
from svd_regularizer.serving.listing import best_columns, best_items
from svd_regularizer.svd.algebra import sigmoid

_BYTES_PER_LISTED_ITEM, _BYTES_WORTH_CHECKING = 64, 2**22
# An item with many ratings is fitted again once their number has grown by this share.
_GROWTH_TO_REFIT = 0.01
_PLAIN_IDS = str, int, np.int64
_NO_ROWS = np.array([], int)


class Serving:
    """What a trained model does, for the estimators and for `Recommender` alike.

    An unknown id raises an error. A failed update leaves the model as it was.
    """

    n_threads: int | None

    @property
    def _model(self) -> Model:
        return self.model_

    @property
    def user_ids(self) -> pd.Index:
        return whole(self._model.data.user_ids)

    @property
    def item_ids(self) -> pd.Index:
        return whole(self._model.data.corpus.item_ids)

    @property
    def corpus(self) -> Corpus:
        """The items' word counts, in the model's vocabulary."""
        return whole(self._model.data.corpus)

    @property
    def doc_topic_(self) -> np.ndarray:
        """θ, items × topics."""
        return whole(self._model.topics.theta)

    @property
    def topic_word_(self) -> np.ndarray:
        """φ, topics × words."""
        return self._model.topics.phi.T

    @property
    def history_(self) -> pd.DataFrame:
        """For each pass of training, `tau` and what the method measured."""
        history = self._model.history
        return pd.DataFrame(history, index=pd.RangeIndex(1, len(history) + 1, name="pass"))

    def predict_proba(self, user_ids: Any, item_ids: Any) -> np.ndarray:
        """Return P(like) for each pair. A single user or item is paired with all of the others."""
        users, items = self._user_rows(user_ids), self._item_rows(item_ids)
        if len(users) != len(items) and 1 not in (len(users), len(items)):
            raise ValueError(
                f"Got {len(users)} user ids and {len(items)} item ids. Pass one of each for "
                "every pair, or a single user or item."
            )
        with using_threads(self.n_threads):
            logits = self._model.scorer.likes.of_pairs(*np.broadcast_arrays(users, items))
        return sigmoid(logits.astype(float))

    def recommend(
        self, user_ids: Any = None, k: int = 10, among: Any = None, exclude: Any = None
    ) -> pd.DataFrame:
        """Return each user's best `k` unrated items: `user_id`, `item_id`, `rank` and `score`.

        `user_ids` is one id, several, or None for all. `among` lists the items to choose from.
        `exclude` lists items to leave out for everyone, or is a table of `user_id` and `item_id`.
        """
        check_positive_integers(k=k)
        data, lists = self._model.data, self._model.scorer.lists
        user_ids = self.user_ids if user_ids is None else user_ids
        users, closed, items = self._user_rows(user_ids), [data.ratings], None
        users = pd.unique(users) if len(users) > 1 else users
        if among is not None:
            items = distinct(self._item_rows(among), len(data.corpus))[0]
        if isinstance(exclude, pd.DataFrame):
            closed.append(self._pair_matrix(exclude))
        elif exclude is not None:
            items = np.arange(len(data.corpus)) if items is None else items
            items = items[~np.isin(items, self._item_rows(exclude))]
        n_items = len(data.corpus if items is None else items)
        n_bytes = _BYTES_PER_LISTED_ITEM * len(users) * min(int(k), n_items)
        if n_bytes > _BYTES_WORTH_CHECKING:
            check_memory(n_bytes, f"Listing {k} items for each user", "Ask for fewer at a time.")
        # One user's scores are a single product, which only BLAS's own threads can share out.
        is_left_to_blas = len(users) == 1 and self.n_threads is None
        with nullcontext() if is_left_to_blas else using_threads(self.n_threads):
            items = items if n_items < len(data.corpus) else None
            user, item, rank, score = best_items(lists, users, k, closed, items)
        listed = {"user_id": data.user_ids[user], "item_id": data.corpus.item_ids[item]}
        return pd.DataFrame({**listed, "rank": rank, "score": score.astype(float)}, copy=False)

    def explain(self, user_id: Any, item_id: Any, n: int = 5) -> pd.DataFrame:
        """Return the parts of the score that `recommend` gives: `kind`, `name`, `contribution`.

        The `n` largest past likes, topics and words are named, and the rest of each are summed.
        """
        check_positive_integers(n=n)
        (user,), (item,) = self._user_rows([user_id]), self._item_rows([item_id])
        return explaining.explain(self._model, user, item, n)

    def topic_tastes(self, user_id: Any) -> pd.DataFrame:
        """Return the topics from most liked to most disliked: `topic`, `words` and `taste`.

        `taste` is how far above the user's average score the topic's items lie.
        """
        return explaining.topic_tastes(self._model, *self._user_rows([user_id]))

    def similar_items(self, item_id: Any, k: int = 10) -> pd.DataFrame:
        """Return the `k` items whose texts are most alike: `item_id`, `rank` and `similarity`."""
        check_positive_integers(k=k)
        model = self._model
        (item,), has_text = self._item_rows([item_id]), model.data.corpus.has_words
        if not has_text[item]:
            raise ValueError(f"Item {item_id!r} has no known word to compare. Give it a text.")
        likeness = np.where(has_text, model.scorer.likeness(model.topics.theta, item), -np.inf)
        likeness[item] = -np.inf
        _, items, ranks = best_columns(likeness[None], k)
        similar = {"item_id": model.data.corpus.item_ids[items], "rank": ranks}
        return pd.DataFrame({**similar, "similarity": likeness[items].astype(float)})

    def top_words(self, n: int = 10) -> pd.DataFrame:
        """Return each topic's `n` likeliest words: `topic`, `rank`, `word` and `probability`."""
        check_positive_integers(n=n)
        return explaining.top_words(self._model, n)

    def add_items(self, items: Items) -> Self:
        """Make new texts recommendable, with no refit. Words that `fit` never saw are ignored."""
        model, added = self._model, count_like(items, self._model.data.corpus)
        wordless = added.item_ids[~added.has_words]
        if len(wordless):
            warnings.warn(
                f"{len(wordless)} of {len(added)} new items ({examples(wordless)}) have no word "
                "that the model knows, so their texts tell it nothing.",
                stacklevel=2,
            )
        data = model.data.with_items(added)
        with using_threads(self.n_threads):
            rows = data.corpus.item_ids.get_indexer(added.item_ids)
            self.model_: Model = model.updated(data, _NO_ROWS, rows)
        return self

    def add_ratings(self, ratings: pd.DataFrame | None, users: pd.DataFrame | None = None) -> Self:
        """Fit new or known users and items to more ratings, with no refit of the others.

        Ratings are on the scale of `fit`, and a table with no `rating` column holds likes.
        `users` gives attributes; to add users who have nothing else, pass None for `ratings`.
        """
        model, attributes = self._model, parse_users(users)
        model.data.clustering.check_columns(attributes)
        if ratings is None:
            ratings = no_ratings()
        else:
            ratings = parse_ratings(ratings, model.like_from, needs_scale=False)
        data = model.data.with_ratings(ratings, attributes)
        raters, described = (
            rows_of(data.user_ids, as_index(ids)) for ids in (ratings["user_id"], attributes.index)
        )
        rated = rows_of(data.corpus.item_ids, as_index(ratings["item_id"]))
        with using_threads(self.n_threads):
            self.model_ = model.updated(data, np.union1d(raters, described), _to_refit(data, rated))
        return self

    def save(self, path: str | Path) -> None:
        """Write one file that `load` opens. If this fails, a file already there is untouched."""
        self.model_ = whole(self._model)
        write_model(self.model_, Path(path))

    def _pair_matrix(self, pairs: pd.DataFrame) -> sp.csr_array:
        pairs = find_columns(pairs, "exclude", ["user_id", "item_id"])
        cells = self._user_rows(pairs["user_id"]), self._item_rows(pairs["item_id"])
        return sp.csr_array((np.ones(len(pairs)), cells), self._model.data.ratings.shape)

    def _user_rows(self, user_ids: Any) -> np.ndarray:
        known = self._model.data.user_ids
        return _rows(known, user_ids, "user", "their ratings or attributes (add_ratings")

    def _item_rows(self, item_ids: Any) -> np.ndarray:
        return _rows(self._model.data.corpus.item_ids, item_ids, "item", "their texts (add_items")


class Recommender(Serving):
    """A trained model on its own, as `load` and `SVDRegularizer.recommender` return it."""

    def __init__(self, model: Model, n_threads: int | None = None) -> None:
        self.model_, self.n_threads = model, n_threads


def load(path: str | Path, tokenizer: Tokenizer | None = None) -> Recommender:
    """Open a saved model. One fitted with your own `tokenizer` needs it again to add texts."""
    return Recommender(read_model(Path(path), tokenizer))


def _to_refit(data: Dataset, rated: np.ndarray) -> np.ndarray:
    """Return the items just `rated`, less those with so many ratings that it changes nothing."""
    items, gains = np.unique(rated, return_counts=True)
    sizes = data.by_item.sizes[items]
    before, after = (np.log(n + 1) // _GROWTH_TO_REFIT for n in (sizes - gains, sizes))
    return items[after > before]


def _rows(known: pd.Index, ids: Any, kind: str, remedy: str) -> np.ndarray:
    if type(ids) is list and len(ids) == 1 and type(ids[0]) in _PLAIN_IDS:
        ids = ids[0]
    if type(ids) in _PLAIN_IDS:  # far quicker than building an index of one
        with suppress(KeyError):
            if isinstance(row := known.get_loc(ids), Integral):
                return np.array([row])
    ids = as_index(ids)
    rows = rows_of(known, ids)
    if (rows < 0).any():
        raise ValueError(
            f"Unknown {kind} id(s) {examples(ids[rows < 0].unique())}; known ones look like "
            f"{examples(whole(known))}. Check the spelling and type, or first add {remedy}, or the "
            "update command)."
        )
    return rows
