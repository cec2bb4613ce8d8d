"""SVD-ARTM and SVD-LDA as scikit-learn estimators."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import cache, partial
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from lda_baseline.runtime.checks import check_has_words, check_positive_integers
from lda_baseline.runtime.progress import progress
from lda_baseline.runtime.threads import using_threads
from svd_regularizer.data.corpus import Corpus, Items, as_corpus, with_dropped_words
from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.embeddings import Encoder
from svd_regularizer.data.events import EventWeights
from svd_regularizer.data.ratings import ratings_from_matrix
from svd_regularizer.data.schema import Tables
from svd_regularizer.data.text import StopWords, Tokenizer
from svd_regularizer.data.users import with_every_user
from svd_regularizer.engines.base import Engine, Topics
from svd_regularizer.engines.em import EMEngine, random_phi
from svd_regularizer.engines.gibbs import GibbsEngine
from svd_regularizer.limits import check_training_fits
from svd_regularizer.models.model import Model
from svd_regularizer.models.settings import Settings, Tau, check_choice
from svd_regularizer.models.topic_setup import TopicSetup
from svd_regularizer.models.training import Method, start_method
from svd_regularizer.regularizers.gradient import own_shift
from svd_regularizer.regularizers.problem import Problem, pose_problem
from svd_regularizer.serving.live import LiveModel
from svd_regularizer.serving.recommender import Serving

Ratings: TypeAlias = pd.DataFrame | sp.sparray
# Training calls this, so that no caller holds on to the parsed tables.
Read: TypeAlias = Callable[[], tuple[Corpus, Tables]]


class TopicRecommender(Serving, BaseEstimator):
    """What the estimators share: all but the topic engine."""

    n_topics: int
    n_passes: int
    n_factors: int | None
    like_from: float | None
    event_weights: EventWeights
    tokenizer: Tokenizer | None
    stop_words: StopWords

    def fit(self, items: Items, ratings: Ratings, users: pd.DataFrame | None = None) -> Self:
        """Train topics and the SVD together, from the start.

        Parameters
        ----------
        items : DataFrame with `item_id` and `text`, a Corpus, or a SciPy matrix of counts
            A table may add `title`, `published`, `embedding` and any attributes. An item with no
            ratings is scored from its content, and a rated item with no text from its ratings.
        ratings : DataFrame with `user_id` and `item_id`
            It may add `rating`, `timestamp`, `weight` and `event`. Or a SciPy users × items matrix,
            whose zeros are unrated and whose rows are user ids.
        users : DataFrame with `user_id` and attributes, optional
            A user with no ratings is scored from their attributes.

        Returns
        -------
        self
        """
        settings = Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})
        self._check_engine()
        with using_threads(settings.n_threads):
            model = self._train(lambda: self._read(items, ratings, users), settings)
        with self._turn_to_write():
            self.model_ = LiveModel.of(model)
        return self

    def _check_engine(self) -> None:
        check_positive_integers(n_topics=self.n_topics, n_passes=self.n_passes)

    def _read(
        self, items: Items, ratings: Ratings, users: pd.DataFrame | None
    ) -> tuple[Corpus, Tables]:
        count = cache(lambda: as_corpus(items, self.tokenizer, self.stop_words))
        if sp.issparse(ratings):
            users = with_every_user(users, pd.RangeIndex(ratings.shape[0]))
            ratings = ratings_from_matrix(ratings, count().item_ids)
        # Counting words takes long, so any fault in the tables is found first.
        meanings = self.like_from, self.event_weights, self.encoder
        tables, corpus = Tables.parse(items, ratings, users, *meanings), count()
        check_has_words(corpus.counts)
        n_users = tables.ratings["user_id"].nunique()
        check_training_fits(corpus.counts.shape, self.n_topics, n_users, self.n_factors or 32)
        return corpus, tables

    def _pose(self, corpus: Corpus) -> Problem:
        return pose_problem(corpus, self.n_topics)

    def _read_and_align(self, read: Read, settings: Settings) -> tuple[Problem, Dataset]:
        corpus, tables = read()
        problem = self._pose(corpus)
        return problem, Dataset.align(problem.corpus, tables, settings.random_state)

    def _train(self, read: Read, settings: Settings) -> Model:
        problem, data = self._read_and_align(read, settings)
        counts = data.corpus.counts
        setup = TopicSetup(problem.topic_names, problem.regularization.theta_shift)
        engines = [self._start_engine(counts, problem)]
        method = self._start_method(data, settings, engines[0])

        def topics() -> Topics:
            theta, phi = engines[0].topics()
            return Topics(setup.refilled(theta, counts, phi), phi)

        for _ in progress(range(self.n_passes), "Training"):
            engines[0].run_pass(method.step(topics, is_regularized=problem.is_regularized))
        last = topics()
        engines.clear()  # its memory is freed before the model is built
        return method.finish(last, is_last=True).with_topics(setup, last.theta)

    def _start_engine(self, counts: sp.csr_array, problem: Problem) -> Engine:
        raise NotImplementedError

    def _start_method(self, data: Dataset, settings: Settings, engine: Engine) -> Method:
        return start_method(data, engine.n_topics, settings, engine)

    @property
    def _model(self) -> LiveModel:
        if not hasattr(self, "model_"):  # scikit-learn's check takes a tenth of a list's time
            check_is_fitted(self, "model_")
        return self.model_


def _own_shift(problem: Problem, theta: np.ndarray) -> np.ndarray:
    """The last rows may be rated items with no text, which a user's regularizer does not see."""
    corpus = problem.corpus
    shift = own_shift(problem.own_regularizers, corpus.item_ids, theta[: len(corpus)])
    return np.pad(shift, [(0, len(theta) - len(corpus)), (0, 0)])


class SVDARTM(TopicRecommender):
    """pLSA and a logistic SVD, trained together by regularized EM.

    Parameters
    ----------
    n_topics : int
        T, the number of topics.
    tau : float or "auto"
        τ, how hard the ratings pull on the topics. At 0 the topics are trained alone.
    engine : "numba" or "bigartm"
        Who runs the EM passes. "bigartm" adds an `SVDRegularizer` to a real `artm.ARTM`.
    regularizers : list or None
        Stock regularizers, and any `ThetaRegularizer` of yours. They act beside the ratings' pull.
    modalities : dict or None
        Each modality's weight, for a `Corpus` that has several. One that is left out weighs 0.
    topic_names : list of n_topics strings, or None
        They appear in `top_words` and in explanations, and regularizers can choose topics by them.
    min_df, max_df : int or float
        The fewest and the most documents that a word may be in: a number, or a share.
    method : "default" or "paper"
        "paper" is the method as published. "default" is far more accurate on new items.
    like_from : float or None
        The lowest rating that is a like, for ratings on a scale.
    event_weights : dict or None
        What each kind in the `event` column is worth, as in `{"view": 1, "buy": 5, "hide": -1}`.
    encoder : object with `encode(texts)`, or None
        Makes the embedding of each item that has none, as a SentenceTransformer does.
    taste : "user", "cluster" or "shared"
        For the paper's method, the finest level at which the taste over topics, `l`, may differ.
        The paper tries "shared" and "cluster".
    ridges : three floats
        For the paper's method, the ridges on the biases, the factors and the tastes, as multiples
        of the defaults, which follow the data's size.
    n_factors : int or None
        The length of `p_i` and `q_a`. None is 128 for an SVD of likes alone, else 32.
    word_term : bool
        For the default method, whether scores use words beside topics.
    max_splits : int
        For the default method, the most random validation splits. Large data gets only one.
    n_passes : int
        How often the SVD and the topics take turns.
    tokenizer : callable or None
        Turns a text into a list of words. None lowers the case and takes words of any script.
    stop_words : str, list of words or None
        The words to leave out. A string names a language, such as "english" or "russian".
    n_threads : int or None
        None uses every CPU.
    random_state : int or None
        One seed gives one model on any number of threads. In BigARTM, the last digits vary.
    """

    def __init__(
        self,
        *,
        n_topics: int = 64,
        tau: Tau = Settings.tau,
        engine: str = "numba",
        regularizers: Sequence[Any] | None = None,
        modalities: Mapping[str, float] | None = None,
        topic_names: Sequence[str] | None = None,
        min_df: float = 1,
        max_df: float = 1.0,
        method: str = Settings.method,
        like_from: float | None = None,
        event_weights: EventWeights = None,
        encoder: Encoder | None = None,
        taste: str = Settings.taste,
        ridges: Sequence[float] = Settings.ridges,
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
        self.regularizers = regularizers
        self.modalities = modalities
        self.topic_names = topic_names
        self.min_df = min_df
        self.max_df = max_df
        self.method = method
        self.like_from = like_from
        self.event_weights = event_weights
        self.encoder = encoder
        self.taste = taste
        self.ridges = ridges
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

    def _pose(self, corpus: Corpus) -> Problem:
        problem = pose_problem(
            corpus,
            self.n_topics,
            regularizers=self.regularizers,
            modalities=self.modalities,
            topic_names=self.topic_names,
            min_df=self.min_df,
            max_df=self.max_df,
        )
        return problem._replace(corpus=with_dropped_words(problem.corpus, corpus))

    def _train(self, read: Read, settings: Settings) -> Model:
        if self.engine == "numba":
            return super()._train(read, settings)
        from svd_regularizer.bigartm.driver import train_in_bigartm  # BigARTM may be missing
        from svd_regularizer.bigartm.stock import as_native

        corpus, tables = read()
        problem = self._pose(corpus)
        stock = as_native(self.regularizers or [], problem.topic_names, corpus.modalities)
        phi = self._first_phi(problem)
        return train_in_bigartm(problem, stock, tables, phi, settings, self.n_passes)

    def _start_engine(self, counts: sp.csr_array, problem: Problem) -> Engine:
        return EMEngine(
            counts,
            self._first_phi(problem),
            regularization=problem.regularization,
            shift_for=partial(_own_shift, problem) if problem.own_regularizers else None,
        )

    def _first_phi(self, problem: Problem) -> np.ndarray:
        phi = random_phi(len(problem.corpus.words), self.n_topics, self.random_state)
        has_one_modality = len(problem.regularization.words_per_modality) == 1
        return phi if has_one_modality else problem.regularization.normalised(phi)


class SVDLDA(TopicRecommender):
    """LDA and a logistic SVD, trained together by first-order collapsed Gibbs sampling.

    It takes the settings of `SVDARTM`, except `engine`, `regularizers`, `modalities`,
    `topic_names`, `min_df` and `max_df`. A pass is ten sweeps.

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
        event_weights: EventWeights = None,
        encoder: Encoder | None = None,
        taste: str = Settings.taste,
        ridges: Sequence[float] = Settings.ridges,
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
        self.event_weights = event_weights
        self.encoder = encoder
        self.taste = taste
        self.ridges = ridges
        self.n_factors = n_factors
        self.word_term = word_term
        self.max_splits = max_splits
        self.n_passes = n_passes
        self.tokenizer = tokenizer
        self.stop_words = stop_words
        self.n_threads = n_threads
        self.random_state = random_state

    def _start_engine(self, counts: sp.csr_array, problem: Problem) -> Engine:
        return GibbsEngine(
            counts,
            n_topics=self.n_topics,
            alpha=self.alpha,
            beta=self.beta,
            n_threads=self.n_threads,
            random_state=self.random_state,
        )
