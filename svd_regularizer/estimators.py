"""SVD-ARTM and SVD-LDA as scikit-learn estimators."""

from dataclasses import fields, replace
from typing import Self, TypeAlias

import pandas as pd
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from lda_baseline.runtime.checks import check_has_words, check_positive_integers
from lda_baseline.runtime.progress import progress
from lda_baseline.runtime.threads import using_threads
from svd_regularizer.data.corpus import Corpus, Items, as_corpus
from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.ratings import parse_ratings, ratings_from_matrix
from svd_regularizer.data.text import StopWords, Tokenizer
from svd_regularizer.data.users import parse_users
from svd_regularizer.engines.base import Engine
from svd_regularizer.engines.em import EMEngine, random_phi
from svd_regularizer.engines.gibbs import GibbsEngine
from svd_regularizer.limits import check_training_fits
from svd_regularizer.models.model import Model
from svd_regularizer.models.settings import Settings, Tau, check_choice
from svd_regularizer.models.training import start_method
from svd_regularizer.serving.recommender import Recommender, Serving

Ratings: TypeAlias = pd.DataFrame | sp.sparray


class TopicRecommender(Serving, BaseEstimator):
    """What the estimators share: all but the topic engine."""

    n_topics: int
    n_passes: int
    like_from: float | None
    tokenizer: Tokenizer | None
    stop_words: StopWords

    def fit(self, items: Items, ratings: Ratings, users: pd.DataFrame | None = None) -> Self:
        """Train topics and the SVD together, from the start.

        Parameters
        ----------
        items : DataFrame with `item_id` and `text`, a Corpus, or a SciPy matrix of counts
            An item with no ratings is scored from its text. A rated item with no text is scored
            from its ratings.
        ratings : DataFrame with `user_id`, `item_id` and optionally `rating` and `timestamp`
            Or a SciPy users × items matrix, whose zeros are unrated and whose rows are user ids.
        users : DataFrame with `user_id` and attributes, optional
            A user with no ratings is scored from their attributes.
        """
        settings = Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})
        self._check_engine()
        with using_threads(settings.n_threads):
            model = self._train(items, ratings, users, settings).model_
        self.model_ = replace(model, like_from=self.like_from)
        return self

    def _check_engine(self) -> None:
        check_positive_integers(n_topics=self.n_topics, n_passes=self.n_passes)

    def _read(
        self, items: Items, ratings: Ratings, settings: Settings
    ) -> tuple[Corpus, pd.DataFrame]:
        table = None if sp.issparse(ratings) else parse_ratings(ratings, self.like_from)
        corpus = as_corpus(items, self.tokenizer, self.stop_words)
        check_has_words(corpus.counts)
        if table is None:
            table = parse_ratings(ratings_from_matrix(ratings, corpus.item_ids), self.like_from)
        n_users, n_factors = table["user_id"].nunique(), settings.n_factors or 32
        check_training_fits(corpus.counts.shape, self.n_topics, n_users, n_factors)
        return corpus, table

    def _train(
        self, items: Items, ratings: Ratings, users: pd.DataFrame | None, settings: Settings
    ) -> Recommender:
        data = Dataset.align(
            *self._read(items, ratings, settings), parse_users(users), settings.random_state
        )
        engines = [self._start_engine(data.corpus.counts)]
        method = start_method(data, engines[0].n_topics, settings, engines[0])
        for _ in progress(range(self.n_passes), "Training"):
            engines[0].run_pass(method.step(engines[0].topics))
        # With no name left on the engine or its θ, both are freed before the recommender is built.
        return method.recommender(engines.pop().topics(), is_last=True)

    def _start_engine(self, counts: sp.csr_array) -> Engine:
        raise NotImplementedError

    @property
    def _model(self) -> Model:
        check_is_fitted(self, "model_")
        return self.model_


class SVDARTM(TopicRecommender):
    """pLSA and a logistic SVD, trained together by regularized EM.

    Parameters
    ----------
    n_topics : int
    tau : float or "auto"
        τ, how hard the ratings pull on the topics. At 0 the topics are trained alone.
    engine : "numba" or "bigartm"
        Who runs the EM passes. "bigartm" adds an `SVDRegularizer` to a real `artm.ARTM`.
    method : "default" or "paper"
        "paper" is the method as published. "default" is far more accurate on new items.
    like_from : float or None
        The lowest rating that is a like, for ratings on a scale.
    taste : "user", "cluster" or "shared"
        For the paper's method, the finest level at which the taste over topics, `l`, may differ.
    n_factors : int or None
        The length of `p_i` and `q_a`. None is 128 for an SVD of likes alone, else 32.
    word_term : bool
        For the default method, whether scores use words beside topics.
    max_splits : int
        For the default method, the most validation splits. Large data gets only one.
    n_passes : int
        How often the SVD and the topics take turns.
    tokenizer : callable or None
        Turns a text into a list of words. None lowers the case and takes words of any script.
    stop_words : "english", a list of words or None
    n_threads : int or None
        None uses every CPU.
    random_state : int or None

    Attributes
    ----------
    doc_topic_ : float32 array of shape (n_items, n_topics)
    topic_word_ : float32 array of shape (n_topics, n_words)
    history_ : DataFrame
    """

    def __init__(
        self,
        *,
        n_topics: int = 64,
        tau: Tau = Settings.tau,
        engine: str = "numba",
        method: str = Settings.method,
        like_from: float | None = None,
        taste: str = Settings.taste,
        n_factors: int | None = None,
        word_term: bool = True,
        max_splits: int = Settings.max_splits,
        n_passes: int = 30,
        tokenizer: Tokenizer | None = None,
        stop_words: StopWords = "english",
        n_threads: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_topics = n_topics
        self.tau = tau
        self.engine = engine
        self.method = method
        self.like_from = like_from
        self.taste = taste
        self.n_factors = n_factors
        self.word_term = word_term
        self.max_splits = max_splits
        self.n_passes = n_passes
        self.tokenizer = tokenizer
        self.stop_words = stop_words
        self.n_threads = n_threads
        self.random_state = random_state

    def _check_engine(self) -> None:
        super()._check_engine()
        check_choice("engine", self.engine, ("numba", "bigartm"))

    def _train(
        self, items: Items, ratings: Ratings, users: pd.DataFrame | None, settings: Settings
    ) -> Recommender:
        if self.engine == "numba":
            return super()._train(items, ratings, users, settings)
        from svd_regularizer.bigartm.driver import train_in_bigartm

        corpus, table = self._read(items, ratings, settings)
        phi = random_phi(len(corpus.vocabulary), self.n_topics, self.random_state)
        return train_in_bigartm(corpus, table, users, phi, settings, self.n_passes)

    def _start_engine(self, counts: sp.csr_array) -> Engine:
        return EMEngine(counts, random_phi(counts.shape[1], self.n_topics, self.random_state))


class SVDLDA(TopicRecommender):
    """LDA and a logistic SVD, trained together by first-order collapsed Gibbs sampling.

    It takes the settings of `SVDARTM`, except `engine`. A pass is ten sweeps.

    Parameters
    ----------
    alpha, beta : float
        Symmetric Dirichlet priors: α on a document's topics, β on a topic's words.
    """

    def __init__(
        self,
        *,
        n_topics: int = 64,
        tau: Tau = Settings.tau,
        alpha: float = 0.1,
        beta: float = 0.01,
        method: str = Settings.method,
        like_from: float | None = None,
        taste: str = Settings.taste,
        n_factors: int | None = None,
        word_term: bool = True,
        max_splits: int = Settings.max_splits,
        n_passes: int = 30,
        tokenizer: Tokenizer | None = None,
        stop_words: StopWords = "english",
        n_threads: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_topics = n_topics
        self.tau = tau
        self.alpha = alpha
        self.beta = beta
        self.method = method
        self.like_from = like_from
        self.taste = taste
        self.n_factors = n_factors
        self.word_term = word_term
        self.max_splits = max_splits
        self.n_passes = n_passes
        self.tokenizer = tokenizer
        self.stop_words = stop_words
        self.n_threads = n_threads
        self.random_state = random_state

    def _start_engine(self, counts: sp.csr_array) -> Engine:
        return GibbsEngine(
            counts,
            n_topics=self.n_topics,
            alpha=self.alpha,
            beta=self.beta,
            n_threads=self.n_threads,
            random_state=self.random_state,
        )
