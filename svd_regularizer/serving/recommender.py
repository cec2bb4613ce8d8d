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
from svd_regularizer.data.embeddings import Encoder
from svd_regularizer.data.ids import KnownIds, first_ids, rows_of
from svd_regularizer.data.item_columns import parse_items
from svd_regularizer.data.ratings import no_ratings
from svd_regularizer.data.rows import Selection
from svd_regularizer.data.sparse import distinct
from svd_regularizer.data.tables import as_index, examples, find_columns
from svd_regularizer.data.text import Tokenizer
from svd_regularizer.data.users import parse_users
from svd_regularizer.io.model_file import read_model, write_model
from svd_regularizer.limits import check_memory
from svd_regularizer.models.model import Model
from svd_regularizer.serving import explaining
from svd_regularizer.serving.listing import best_items, log_odds, of_all_items
from svd_regularizer.serving.live import LiveModel
from svd_regularizer.serving.patched import whole
from svd_regularizer.serving.top_k import best_columns
from svd_regularizer.serving.updates import with_items, with_ratings
from svd_regularizer.svd.algebra import sigmoid

_BYTES_PER_LISTED_ITEM, _BYTES_WORTH_CHECKING = 64, 2**22
_PLAIN_IDS = str, int, np.int64


class Serving:
    """What a trained model does, for the estimators and for `Recommender` alike.

    An unknown id raises an error. A failed update leaves the model as it was.
    """

    n_threads: int | None
    encoder: Encoder | None
    model_: LiveModel

    @property
    def _model(self) -> LiveModel:
        return self.model_

    @property
    def user_ids(self) -> pd.Index:
        return whole(self._model.user_ids)

    @property
    def item_ids(self) -> pd.Index:
        return whole(self._model.item_ids)

    @property
    def corpus(self) -> Corpus:
        """The items' word counts, in the model's vocabulary."""
        model = self._model
        return model.shared.vocabulary.with_counts(
            model.items.plain["counts"], whole(model.item_ids)
        )

    @property
    def doc_topic_(self) -> np.ndarray:
        """θ, items × topics."""
        return self._model.items.plain["theta"]

    @property
    def topic_word_(self) -> np.ndarray:
        """φ, topics × words."""
        return self._model.shared.phi.T

    @property
    def history_(self) -> pd.DataFrame:
        """For each pass of training, `tau` and what the method measured."""
        history = self._model.shared.history
        return pd.DataFrame(history, index=pd.RangeIndex(1, len(history) + 1, name="pass"))

    @property
    def columns_(self) -> pd.DataFrame:
        """What the fit made of each column: `table`, `column` and `use`."""
        return pd.DataFrame(list(self._model.shared.columns), columns=["table", "column", "use"])

    def predict_proba(self, user_ids: Any, item_ids: Any) -> np.ndarray:
        """Return P(like) for each pair. A single user or item is paired with all of the others."""
        users, items = self._user_rows(user_ids), self._item_rows(item_ids)
        if len(users) != len(items) and 1 not in (len(users), len(items)):
            raise ValueError(
                f"Got {len(users)} user ids and {len(items)} item ids. Pass one of each for "
                "every pair, or a single user or item."
            )
        with using_threads(self.n_threads):
            return sigmoid(log_odds(self._model, *np.broadcast_arrays(users, items)))

    def recommend(
        self, user_ids: Any = None, k: int = 10, among: Any = None, exclude: Any = None
    ) -> pd.DataFrame:
        """Return each user's best `k` unrated items: `user_id`, `item_id`, `rank` and `score`.

        `user_ids` is one id, several, or None for all. `among` lists the items to choose from.
        `exclude` lists items to leave out for everyone, or is a table of `user_id` and `item_id`.
        """
        check_positive_integers(k=k)
        model = self._model
        user_ids = self.user_ids if user_ids is None else user_ids
        users, shut, items = self._user_rows(user_ids), None, None
        users = pd.unique(users) if len(users) > 1 else users
        if among is not None:
            items = distinct(self._item_rows(among), len(model.item_ids))[0]
        if isinstance(exclude, pd.DataFrame):
            shut = self._pair_matrix(exclude)
        elif exclude is not None:
            items = np.arange(len(model.item_ids)) if items is None else items
            items = items[~np.isin(items, self._item_rows(exclude))]
        n_items = len(model.item_ids if items is None else items)
        n_bytes = _BYTES_PER_LISTED_ITEM * len(users) * min(int(k), n_items)
        if n_bytes > _BYTES_WORTH_CHECKING:
            check_memory(n_bytes, f"Listing {k} items for each user", "Ask for fewer at a time.")
        # One user's scores are a single product, which only BLAS's own threads can share out.
        is_left_to_blas = len(users) == 1 and self.n_threads is None
        with nullcontext() if is_left_to_blas else using_threads(self.n_threads):
            user, item, rank, score = best_items(model, users, k, items, shut)
        listed = {"user_id": model.user_ids[user], "item_id": model.item_ids[item]}
        return pd.DataFrame({**listed, "rank": rank, "score": score.astype(float)}, copy=False)

    def explain(self, user_id: Any, item_id: Any, n: int = 5) -> pd.DataFrame:
        """Return the parts of the score that `recommend` gives: `kind`, `name`, `contribution`.

        The `n` largest of each kind are named, and the rest of that kind are summed.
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
        (item,), items = self._item_rows([item_id]), model.items
        has_text = of_all_items(items, lambda rows: np.diff(rows["counts"].indptr) > 0)
        if not has_text[item]:
            raise ValueError(f"Item {item_id!r} has no known word to compare. Give it a text.")
        one = Selection(items, np.array([item]))
        likeness = of_all_items(items, lambda rows: model.shared.scorer.similarity(rows, one))
        likeness[~has_text] = -np.inf
        likeness[item] = -np.inf
        _, nearest, ranks = best_columns(likeness[None], k)
        similar = {"item_id": model.item_ids[nearest], "rank": ranks}
        return pd.DataFrame({**similar, "similarity": likeness[nearest].astype(float)})

    def top_words(self, n: int = 10) -> pd.DataFrame:
        """Return each topic's `n` likeliest words: `topic`, `rank`, `word` and `probability`."""
        check_positive_integers(n=n)
        return explaining.top_words(self._model, n)

    def add_items(self, items: Items) -> Self:
        """Make new items recommendable, with no refit.

        An item with no `published` date appears now. Words that `fit` never saw are ignored.
        """
        model, added = self._model, count_like(items, self._model.shared.vocabulary)
        columns = parse_items(items, self.encoder)
        model.shared.schema.item_columns.check_later(columns)
        wordless = added.item_ids[~added.has_words]
        if len(wordless):
            warnings.warn(
                f"{len(wordless)} of {len(added)} new items ({examples(wordless)}) have no word "
                "that the model knows, so their texts tell it nothing.",
                stacklevel=2,
            )
        with using_threads(self.n_threads):
            self.model_ = with_items(model, added, columns)
        return self

    def add_ratings(self, ratings: pd.DataFrame | None, users: pd.DataFrame | None = None) -> Self:
        """Fit new or known users and items to more ratings, with no refit of the others.

        They are read as at `fit`, and a table with no `rating` or `event` column holds likes.
        `users` gives attributes; to add users who have nothing else, pass None for `ratings`.
        """
        model, attributes = self._model, parse_users(users)
        schema = model.shared.schema
        schema.clustering.check_columns(attributes)
        parsed = no_ratings() if ratings is None else schema.parse_later(ratings)
        with using_threads(self.n_threads):
            self.model_ = with_ratings(model, parsed, attributes)
        return self

    def save(self, path: str | Path) -> None:
        """Write one file that `load` opens. If this fails, a file already there is untouched."""
        write_model(self._model.settled(), Path(path))

    def _pair_matrix(self, pairs: pd.DataFrame) -> sp.csr_array:
        pairs = find_columns(pairs, "exclude", ["user_id", "item_id"])
        cells = self._user_rows(pairs["user_id"]), self._item_rows(pairs["item_id"])
        return sp.csr_array(
            (np.ones(len(pairs)), cells), (len(self._model.user_ids), len(self._model.item_ids))
        )

    def _user_rows(self, user_ids: Any) -> np.ndarray:
        known = self._model.user_ids
        return _rows(known, user_ids, "user", "their ratings or attributes (add_ratings")

    def _item_rows(self, item_ids: Any) -> np.ndarray:
        return _rows(self._model.item_ids, item_ids, "item", "their texts (add_items")


class Recommender(Serving):
    """A trained model on its own, as `load` and `SVDRegularizer.recommender` return it."""

    def __init__(
        self, model: Model, n_threads: int | None = None, encoder: Encoder | None = None
    ) -> None:
        self.model_, self.n_threads, self.encoder = LiveModel.of(model), n_threads, encoder


def load(
    path: str | Path, tokenizer: Tokenizer | None = None, encoder: Encoder | None = None
) -> Recommender:
    """Open a saved model. To add texts, pass any `tokenizer` or `encoder` of its fit again."""
    return Recommender(read_model(Path(path), tokenizer), encoder=encoder)


def _rows(known: KnownIds, ids: Any, kind: str, remedy: str) -> np.ndarray:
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
            f"{examples(first_ids(known))}. Check the spelling and type, or first add {remedy}, "
            "or the update command)."
        )
    return rows
