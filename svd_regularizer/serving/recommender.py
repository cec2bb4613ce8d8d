"""The trained recommender. It needs no topic engine and no BigARTM."""

import stat
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from lda_baseline.runtime.checks import check_positive_integers
from lda_baseline.runtime.threads import using_threads
from svd_regularizer.data.corpus import Corpus, Items, count_like
from svd_regularizer.data.embeddings import Encoder
from svd_regularizer.data.item_columns import parse_items
from svd_regularizer.data.sparse import has_entries
from svd_regularizer.data.tables import examples
from svd_regularizer.data.text import Tokenizer
from svd_regularizer.data.users import parse_users
from svd_regularizer.io.atomic import turn_to_write
from svd_regularizer.io.model_file import read_model, write_model
from svd_regularizer.models.model import Model
from svd_regularizer.serving import content, explaining, searching, vectors
from svd_regularizer.serving.choosing import among_rows, at_time, listed_users, read_choice
from svd_regularizer.serving.likeness import similarities
from svd_regularizer.serving.listing import log_odds
from svd_regularizer.serving.lists import Wanted, make_lists
from svd_regularizer.serving.live import LiveModel
from svd_regularizer.serving.lookup import items_of, users_of
from svd_regularizer.serving.removal import without_items, without_users
from svd_regularizer.serving.results import as_table
from svd_regularizer.serving.top_k import best_columns
from svd_regularizer.serving.turns import Turns
from svd_regularizer.serving.updates import with_items, with_ratings
from svd_regularizer.serving.visitors import visitor_query
from svd_regularizer.svd.algebra import sigmoid

_IF_REMOVED = "leave out any that were removed already"


class Serving:
    """What a trained model does, for the estimators and for `Recommender` alike."""

    n_threads: int | None
    encoder: Encoder | None
    model_: LiveModel
    _file_mode: int | None = None  # of the file that it was loaded from
    _is_one_off = False  # whether the process ends after one list

    @property
    def _model(self) -> LiveModel:
        return self.model_

    @property
    def user_ids(self) -> pd.Index:
        """The id of every user that the model knows, as a pandas Index."""
        return self._model.kept_user_ids

    @property
    def item_ids(self) -> pd.Index:
        """The id of every item, in the order of the rows of `doc_topic_` and `item_vectors`."""
        return self._model.kept_item_ids

    @property
    def corpus(self) -> Corpus:
        """The items' word counts, in the model's vocabulary."""
        model = self._model
        return model.shared.vocabulary.with_counts(
            model.kept_item_rows["counts"], model.kept_item_ids
        )

    @property
    def doc_topic_(self) -> np.ndarray:
        """θ, items × topics, as the last pass left it, with every regularizer and the pull.

        An item that was added later has the row that `transform` gives, from its words alone.
        """
        return self._model.kept_item_rows["doc_topic"]

    @property
    def topic_word_(self) -> np.ndarray:
        """φ, topics × words. Its columns follow `corpus.vocabulary`."""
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

    def transform(self, items: Items) -> np.ndarray:
        """Infer the topics of texts from their words alone. Nothing is stored.

        Parameters
        ----------
        items : DataFrame with `item_id` and `text`, a Corpus, or a SciPy matrix of counts
            The columns of a matrix are the model's words, or those of the matrix given to `fit`.

        Returns
        -------
        float32 array of shape (n_items, n_topics)
            θ, each item's mix of topics.
        """
        with using_threads(self.n_threads):
            return content.transform(self._model.shared, items)

    def predict_proba(self, user_ids: Any, item_ids: Any) -> np.ndarray:
        """Estimate the probability that a user likes an item, should they rate it.

        Parameters
        ----------
        user_ids, item_ids : one id or several
            They are paired in order. A single user or item is paired with all of the others.

        Returns
        -------
        array of shape (n_pairs,)
            After a default fit on likes alone, this is the probability that the pair is a like and
            not a random unrated pair, at even odds.

        Raises
        ------
        ValueError
            If an id is unknown, or the ids cannot be paired.
        """
        model = self._model
        users, items = users_of(model).rows(user_ids), items_of(model).rows(item_ids)
        if len(users) != len(items) and 1 not in (len(users), len(items)):
            raise ValueError(
                f"Got {len(users)} user ids and {len(items)} item ids. Pass one of each for "
                "every pair, or a single user or item."
            )
        with using_threads(self.n_threads):
            return sigmoid(log_odds(model, *np.broadcast_arrays(users, items)))

    def recommend(
        self,
        user_ids: Any = None,
        k: int = 10,
        among: Any = None,
        exclude: Any = None,
        at: Any = None,
        diversity: float = 0,
        reasons: bool = False,
    ) -> pd.DataFrame:
        """List the best items that each user has not rated.

        Parameters
        ----------
        user_ids : one id or several, optional
            By default all users, or those in a table given as `among`.
        k : int
            The length of each list. A list is shorter if there are too few items to choose from.
        among : item ids, or a table of `user_id` and `item_id`, optional
            The items to choose from, for everyone or for each user. Removed items are skipped.
        exclude : item ids, or a table of `user_id` and `item_id`, optional
            The items to leave out. Unknown ids change nothing.
        at : a date or a number, as the timestamps are, optional
            The time of the list, which by default is the latest event's. Items that are published
            after `at` are left out.
        diversity : float from 0 to 1
            How far down to move an item that repeats one above it, or copies a rated one. Above 0,
            `k` may be at most 1,000.
        reasons : bool
            Whether to add a `reason` column, with a sentence to show to the user.

        Returns
        -------
        DataFrame
            The columns are `user_id`, `item_id`, `rank` (from 1) and `score`. Scores order one
            user's list, and are not comparable between users.

        Raises
        ------
        ValueError
            If a user, or an item in `among`, is unknown.
        """
        model = at_time(self._model, at)
        users, lists = listed_users(model, user_ids, among), model.shared.scorer.lists
        choice = read_choice(model, users, among, exclude)
        wanted = Wanted(k, diversity, reasons, self._is_one_off)
        with using_threads(self.n_threads):
            places, columns = make_lists(
                model, lambda block: model.query(lists, users[block]), len(users), choice, wanted
            )
        return as_table(user_id=model.user_ids[users[places]], **columns)

    def recommend_for(
        self,
        history: Any = (),
        k: int = 10,
        among: Any = None,
        exclude: Any = None,
        at: Any = None,
        diversity: float = 0,
        reasons: bool = False,
        attributes: Mapping[str, Any] | None = None,
    ) -> pd.DataFrame:
        """List the best items for a visitor, whom the model does not know. Nothing is stored.

        Parameters
        ----------
        history : item ids, or a table of one person's ratings
            Ids are those of liked items, oldest first. With none, the list is for a first visit.
            Items that the model does not know are left out, with a warning.
        k, at, diversity, reasons
            As in `recommend`.
        among, exclude : item ids, optional
            The items to choose from, and the items to leave out.
        attributes : dict, optional
            What a row of the users table would say of the visitor, as in `{"age": 30}`.

        Returns
        -------
        DataFrame
            The columns are `item_id`, `rank` and `score`.
        """
        model = at_time(self._model, at)
        choice = read_choice(model, None, among, exclude)
        wanted = Wanted(k, diversity, reasons, is_one_off=False)
        with using_threads(self.n_threads):
            query = visitor_query(model, history, attributes)
            _, columns = make_lists(model, lambda _: query, 1, choice, wanted)
        return as_table(**columns)

    def search(self, text: str, k: int = 10, user_id: Any = None) -> pd.DataFrame:
        """Find the items that best match a text, by their words, meaning and titles.

        Parameters
        ----------
        text : str
            A text with no known word finds nothing, unless the model has an encoder.
        k : int
            The most items to return.
        user_id : id, optional
            A user whose taste raises or lowers each score by up to a quarter. The items that they
            have rated are found too.

        Returns
        -------
        DataFrame
            The columns are `item_id`, `rank` and `score`.
        """
        check_positive_integers(k=k)
        if not isinstance(text, str):
            raise TypeError(f"text must be one string; got {type(text).__name__}.")
        model, query = self._model, None
        with using_threads(self.n_threads):
            if user_id is not None:
                query = model.query(
                    model.shared.scorer.lists, np.array([users_of(model).row(user_id)])
                )
            items, scores = searching.search(model, text, k, query, self.encoder)
        return _ranking(model, items, "score", scores)

    def explain(self, user_id: Any, item_id: Any, n: int = 5) -> pd.DataFrame:
        """Split the score that `recommend` gives an item into named parts.

        Parameters
        ----------
        user_id, item_id : id
            One known user and one known item.
        n : int
            How many parts of each kind to name. The rest of that kind are summed in one row.

        Returns
        -------
        DataFrame
            The columns are `kind`, `name` and `contribution`. The contributions add up to the
            score. docs/serving.md describes the kinds.
        """
        check_positive_integers(n=n)
        model = self._model
        user, item = users_of(model).row(user_id), items_of(model).row(item_id)
        return explaining.explain(model, user, item, n)

    def topic_tastes(self, user_id: Any) -> pd.DataFrame:
        """List the topics from a user's most liked to their most disliked.

        Parameters
        ----------
        user_id : id
            One known user.

        Returns
        -------
        DataFrame
            The columns are `topic`, `words` and `taste`, with `topic_name` if you named the topics.
            `taste` is how far above the user's average score the topic's items lie.
        """
        model = self._model
        return explaining.topic_tastes(model, users_of(model).row(user_id))

    def similar_items(self, item_id: Any, k: int = 10, among: Any = None) -> pd.DataFrame:
        """Find the items that are most like one item.

        Items are compared by their content and, as far as both have ratings, by who likes them.

        Parameters
        ----------
        item_id : id
            One known item. It is never in the result.
        k : int
            The most items to return.
        among : item ids, optional
            The items to choose from. By default, all.

        Returns
        -------
        DataFrame
            The columns are `item_id`, `rank` and `similarity`, which is at most 1.

        Raises
        ------
        ValueError
            If the item is unknown, or has nothing that could be compared.
        """
        check_positive_integers(k=k)
        model = self._model
        item = items_of(model).row(item_id)
        chosen = None if among is None else among_rows(model, among)
        with using_threads(self.n_threads):
            likeness = similarities(model, item, chosen)
        if likeness is None:
            raise ValueError(f"Item {item_id!r} has no known word to compare. Give it a text.")
        rows = np.arange(len(likeness)) if chosen is None else chosen
        likeness[rows == item] = -np.inf
        nearest = best_columns(likeness[None], k)[1]
        return _ranking(model, rows[nearest], "similarity", likeness[nearest])

    def user_vectors(self, user_ids: Any = None) -> np.ndarray:
        """Export users' vectors, whose products with `item_vectors` come close to the scores.

        They are for a first pick by an index. Pass what it finds to `recommend` as `among`.

        Parameters
        ----------
        user_ids : one id or several, optional
            By default all users, in the order of the model's `user_ids`.

        Returns
        -------
        float32 array of shape (n_users, width)
        """
        model = self._model
        users = model.kept_users if user_ids is None else users_of(model).rows(user_ids)
        with using_threads(self.n_threads):
            return vectors.user_vectors(model, users)

    def item_vectors(self) -> np.ndarray:
        """Export the items' vectors, for an inner-product index.

        Returns
        -------
        float32 array of shape (n_items, width)
            A row for each of `item_ids`. It holds the item's popularity and age as of this call.
        """
        with using_threads(self.n_threads):
            return vectors.item_vectors(self._model)

    def top_words(self, n: int = 10) -> pd.DataFrame:
        """List each topic's likeliest words.

        Parameters
        ----------
        n : int
            How many words to list for each topic, in each modality.

        Returns
        -------
        DataFrame
            The columns are `topic`, `rank`, `word` and `probability`, with `topic_name` if you
            named the topics and `modality` if there are several.
        """
        check_positive_integers(n=n)
        return explaining.top_words(self._model, n)

    def add_items(self, items: Items, replace: bool = False) -> Self:
        """Make new items recommendable, with no refit.

        Parameters
        ----------
        items : DataFrame with `item_id` and `text`, or a Corpus
            A table may have the other columns that it had at `fit`. An item with no `published`
            date appears now.
        replace : bool
            Whether a known item gets this content in place of all that it had. It keeps its
            ratings and its age.

        Returns
        -------
        self

        Raises
        ------
        ValueError
            If an item already has a text and `replace` is False.
        """
        columns = parse_items(items, self.encoder)  # an encoder is slow, and needs no turn
        with self._turn_to_write(), using_threads(self.n_threads):
            model = self._model
            added = count_like(items, model.shared.vocabulary)
            if replace:
                model.shared.schema.check_has_texts(items)
            model.shared.schema.item_columns.check_later(columns)
            wordless = added.item_ids[~added.has_words & ~has_entries(added.rare.counts)]
            if len(wordless):
                warnings.warn(
                    f"{len(wordless)} of {len(added)} new items ({examples(wordless)}) have no "
                    "word that the model can use, so their texts tell it nothing.",
                    stacklevel=2,
                )
            self.model_ = with_items(model, added, columns, replace) if len(added) else model
        return self

    def add_ratings(self, ratings: pd.DataFrame | None, users: pd.DataFrame | None = None) -> Self:
        """Fit new or known users and items to more ratings, with no refit of the others.

        Parameters
        ----------
        ratings : DataFrame with `user_id` and `item_id`, or None
            It is read as at `fit`. A table with no `rating` or `event` column holds likes. Pass
            None to add users who have only attributes.
        users : DataFrame with `user_id` and attributes, optional
            An attribute that is left out stays as it was.

        Returns
        -------
        self
        """
        attributes = parse_users(users)
        with self._turn_to_write(), using_threads(self.n_threads):
            model = self._model
            schema = model.shared.schema
            schema.clustering.check_columns(attributes)
            self.model_ = with_ratings(model, schema.parse_later(ratings), attributes)
        return self

    def remove_items(self, item_ids: Any) -> Self:
        """Forget items with their ratings, and fit their raters to the ratings that remain.

        Later ratings of them are left out with a warning, until `add_items` brings them back.

        Parameters
        ----------
        item_ids : one id or several
            All must be known.

        Returns
        -------
        self
        """
        with self._turn_to_write(), using_threads(self.n_threads):
            model = self._model
            self.model_ = without_items(
                model, np.unique(items_of(model).rows(item_ids, _IF_REMOVED))
            )
        return self

    def remove_users(self, user_ids: Any) -> Self:
        """Forget users with their ratings and attributes. The next `save` writes none of them.

        What they taught the shared parameters, such as the topics, stays until a refit.

        Parameters
        ----------
        user_ids : one id or several
            All must be known.

        Returns
        -------
        self
        """
        with self._turn_to_write(), using_threads(self.n_threads):
            model = self._model
            self.model_ = without_users(
                model, np.unique(users_of(model).rows(user_ids, _IF_REMOVED))
            )
        return self

    def save(self, path: str | Path) -> None:
        """Write the model to one `.npz` file with no pickle, which `load` opens.

        The file holds the ratings, the users' attributes, the titles and the word counts. It does
        not hold your own tokenizer or encoder. Ids must be strings or numbers.

        Parameters
        ----------
        path : str or Path
            A file that is already there is replaced in one step, or untouched if saving fails.
        """
        with turn_to_write(Path(path)):  # so that an older version never lands on a newer one
            write_model(self._model.settled(), Path(path), self._file_mode)

    def _turn_to_write(self) -> Any:
        return vars(self).setdefault("_turns", Turns()).lock()


def _ranking(model: LiveModel, items: np.ndarray, name: str, values: np.ndarray) -> pd.DataFrame:
    ranks = np.arange(1, len(items) + 1)
    return as_table(item_id=model.item_ids[items], rank=ranks, **{name: values.astype(float)})


class Recommender(Serving):
    """A trained model on its own. Get one from `load` or `SVDRegularizer.recommender`.

    A fitted `SVDARTM` or `SVDLDA` has the same methods. A change that fails leaves the model as it
    was. Any number of threads may use it at once: writers take turns, and a reader sees one whole
    version without waiting.

    Parameters
    ----------
    model : Model
        The trained arrays, in a form that is private to this package.
    n_threads : int or None
        None uses every CPU. It is also an attribute, which can be set at any time.
    encoder : object with `encode(texts)`, or None
        The encoder of the fit, which embeds later items and searches.
    """

    def __init__(
        self, model: Model, n_threads: int | None = None, encoder: Encoder | None = None
    ) -> None:
        self.model_, self.n_threads, self.encoder = LiveModel.of(model), n_threads, encoder


def load(
    path: str | Path, tokenizer: Tokenizer | None = None, encoder: Encoder | None = None
) -> Recommender:
    """Open a saved model. It needs no BigARTM, and every array in the file is checked.

    Parameters
    ----------
    path : str or Path
        A file that `save` or the `fit` command wrote.
    tokenizer : callable, optional
        Your own tokenizer, if the fit had one. It is needed only for new texts.
    encoder : object with `encode(texts)`, optional
        The encoder, if the fit had one. It is needed only for new texts.

    Returns
    -------
    Recommender
        It gives the same scores as the model that was saved. docs/model-file.md says how the files
        of earlier releases open.

    Raises
    ------
    ValueError
        If the file is not a model file, or is damaged.
    """
    recommender = Recommender(read_model(Path(path), tokenizer), encoder=encoder)
    recommender._file_mode = stat.S_IMODE(Path(path).stat().st_mode) | stat.S_IWUSR
    return recommender
