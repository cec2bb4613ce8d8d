"""The trained recommender. It needs no topic engine and no BigARTM."""

import stat
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from lda_baseline.runtime.checks import check_positive_integers
from lda_baseline.runtime.threads import using_threads
from svd_regularizer.data.corpus import Corpus, Items, count_like
from svd_regularizer.data.embeddings import Encoder
from svd_regularizer.data.item_columns import parse_items
from svd_regularizer.data.rows import Selection
from svd_regularizer.data.sparse import distinct, has_entries
from svd_regularizer.data.tables import examples, in_pandas
from svd_regularizer.data.text import Tokenizer
from svd_regularizer.data.users import parse_users
from svd_regularizer.io.atomic import turn_to_write
from svd_regularizer.io.model_file import read_model, write_model
from svd_regularizer.limits import check_memory
from svd_regularizer.models.model import Model
from svd_regularizer.serving import explaining
from svd_regularizer.serving.grown_ids import all_ids
from svd_regularizer.serving.listing import best_items, log_odds, of_all_items
from svd_regularizer.serving.live import LiveModel
from svd_regularizer.serving.lookup import item_rows, pair_matrix, user_rows
from svd_regularizer.serving.top_k import best_columns
from svd_regularizer.serving.turns import Turns
from svd_regularizer.serving.updates import with_items, with_ratings
from svd_regularizer.svd.algebra import sigmoid

_BYTES_PER_LISTED_ITEM, _BYTES_WORTH_CHECKING = 64, 2**22


class Serving:
    """What a trained model does, for the estimators and for `Recommender` alike.

    An unknown id raises an error. A failed update leaves the model as it was. Any threads may call
    it at once: writers take turns, and a reader sees one whole version without waiting.
    """

    n_threads: int | None
    encoder: Encoder | None
    model_: LiveModel
    _file_mode: int | None = None  # of the file that it was loaded from

    @property
    def _model(self) -> LiveModel:
        return self.model_

    @property
    def user_ids(self) -> pd.Index:
        return all_ids(self._model.user_ids)

    @property
    def item_ids(self) -> pd.Index:
        return all_ids(self._model.item_ids)

    @property
    def corpus(self) -> Corpus:
        """The items' word counts, in the model's vocabulary."""
        model = self._model
        return model.shared.vocabulary.with_counts(
            model.items.plain["counts"], all_ids(model.item_ids)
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
        model = self._model
        users, items = user_rows(model, user_ids), item_rows(model, item_ids)
        if len(users) != len(items) and 1 not in (len(users), len(items)):
            raise ValueError(
                f"Got {len(users)} user ids and {len(items)} item ids. Pass one of each for "
                "every pair, or a single user or item."
            )
        with using_threads(self.n_threads):
            return sigmoid(log_odds(model, *np.broadcast_arrays(users, items)))

    def recommend(
        self, user_ids: Any = None, k: int = 10, among: Any = None, exclude: Any = None
    ) -> pd.DataFrame:
        """Return each user's best `k` unrated items: `user_id`, `item_id`, `rank` and `score`.

        `user_ids` is one id, several, or None for all. `among` lists the items to choose from.
        `exclude` lists items to leave out for everyone, or is a table of `user_id` and `item_id`.
        """
        check_positive_integers(k=k)
        model = self._model
        user_ids = all_ids(model.user_ids) if user_ids is None else user_ids
        exclude = in_pandas(exclude)
        users, shut, items = user_rows(model, user_ids), None, None
        users = pd.unique(users) if len(users) > 1 else users
        if among is not None:
            items = distinct(item_rows(model, among), len(model.item_ids))[0]
        if isinstance(exclude, pd.DataFrame):
            shut = pair_matrix(model, exclude)
        elif exclude is not None:
            items = np.arange(len(model.item_ids)) if items is None else items
            items = items[~np.isin(items, item_rows(model, exclude))]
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
        model = self._model
        (user,), (item,) = user_rows(model, [user_id]), item_rows(model, [item_id])
        return explaining.explain(model, user, item, n)

    def topic_tastes(self, user_id: Any) -> pd.DataFrame:
        """Return the topics from most liked to most disliked: `topic`, `words` and `taste`.

        `taste` is how far above the user's average score the topic's items lie.
        """
        model = self._model
        return explaining.topic_tastes(model, *user_rows(model, [user_id]))

    def similar_items(self, item_id: Any, k: int = 10) -> pd.DataFrame:
        """Return the `k` items whose texts are most alike: `item_id`, `rank` and `similarity`."""
        check_positive_integers(k=k)
        model = self._model
        (item,), items = item_rows(model, [item_id]), model.items
        has_text = of_all_items(items, lambda rows: has_entries(rows["counts"]))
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
        columns = parse_items(items, self.encoder)  # an encoder is slow, and needs no turn
        with self._turn_to_write(), using_threads(self.n_threads):
            model = self._model
            added = count_like(items, model.shared.vocabulary)
            model.shared.schema.item_columns.check_later(columns)
            wordless = added.item_ids[~added.has_words]
            if len(wordless):
                warnings.warn(
                    f"{len(wordless)} of {len(added)} new items ({examples(wordless)}) have no "
                    "word that the model knows, so their texts tell it nothing.",
                    stacklevel=2,
                )
            self.model_ = with_items(model, added, columns) if len(added) else model
        return self

    def add_ratings(self, ratings: pd.DataFrame | None, users: pd.DataFrame | None = None) -> Self:
        """Fit new or known users and items to more ratings, with no refit of the others.

        They are read as at `fit`, and a table with no `rating` or `event` column holds likes.
        `users` gives attributes; to add users who have nothing else, pass None for `ratings`.
        """
        attributes = parse_users(users)
        with self._turn_to_write(), using_threads(self.n_threads):
            model = self._model
            schema = model.shared.schema
            schema.clustering.check_columns(attributes)
            self.model_ = with_ratings(model, schema.parse_later(ratings), attributes)
        return self

    def save(self, path: str | Path) -> None:
        """Write one file that `load` opens. If this fails, a file already there is untouched."""
        with turn_to_write(Path(path)):  # so that an older version never lands on a newer one
            write_model(self._model.settled(), Path(path), self._file_mode)

    def _turn_to_write(self) -> Any:
        return vars(self).setdefault("_turns", Turns()).lock()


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
    recommender = Recommender(read_model(Path(path), tokenizer), encoder=encoder)
    recommender._file_mode = stat.S_IMODE(Path(path).stat().st_mode) | stat.S_IWUSR
    return recommender
