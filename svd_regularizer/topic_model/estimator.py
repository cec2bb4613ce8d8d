"""ARTM, and plain pLSA, as scikit-learn estimators."""

import os
from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from lda_baseline.runtime.checks import check_counts, check_positive_integers
from lda_baseline.runtime.threads import using_threads
from svd_regularizer.data.corpus import Corpus, as_corpus, count_like
from svd_regularizer.data.sparse import scale_columns
from svd_regularizer.data.tables import examples
from svd_regularizer.engines.em import N_DOCUMENT_PASSES, random_phi
from svd_regularizer.engines.regularization import Regularization
from svd_regularizer.io.batch_format import batch_files
from svd_regularizer.io.files import read_items
from svd_regularizer.limits import check_training_fits
from svd_regularizer.regularizers.problem import Problem, pose_problem, word_weights
from svd_regularizer.regularizers.stock import SmoothSparsePhi, SmoothSparseTheta
from svd_regularizer.serving.top_words import top_words_table
from svd_regularizer.topic_model.cluster import Cluster
from svd_regularizer.topic_model.collection import Collection, InMemory
from svd_regularizer.topic_model.folder import Folder
from svd_regularizer.topic_model.passes import Rules, infer_parts
from svd_regularizer.topic_model.start import given_phi, seeded_phi
from svd_regularizer.topic_model.survey import Survey
from svd_regularizer.topic_model.training import Training

# Four iterations that go twice as far, and a plain one to settle them, stand in for BigARTM's ten.
_N_DOUBLED = 4


class ARTM(TransformerMixin, BaseEstimator):
    """A topic model with additive regularizers: what `artm.ARTM` computes, without BigARTM.

    Parameters
    ----------
    n_topics : int
    n_passes : int
        Passes over the documents, BigARTM's `num_collection_passes`.
    n_document_passes : int or None
        Iterations on each document within a pass, BigARTM's `num_document_passes`. With a number,
        training is exactly BigARTM's, from a random φ. None means BigARTM's 10, with shortcuts to
        the same objective if there is one modality and no `init`: topics start from random
        documents unless a regularizer does more than smooth, and with no regularizer at all,
        steps go twice as far.
    regularizers : list, optional
        Of `SmoothSparsePhi`, `SmoothSparseTheta`, `DecorrelatePhi` and your own `ThetaRegularizer`.
    modalities : dict, optional
        Each modality's weight, BigARTM's `class_ids`. One that is not listed is left out. By
        default all weigh 1.
    topic_names : list of n_topics strings, optional
        By default `topic_0` and so on.
    min_df, max_df : int or float
        Keep words that this many documents have, at least and at most. A float is a share.
    init : array of shape (n_topics, n_words) or DataFrame, optional
        The φ to start from: another model's `topic_word_`, or BigARTM's `get_phi()`.
    update_every : int, optional
        Train online, with an update of φ after this many batches. In memory, a batch is 1,000
        documents. By default φ is updated once in each pass.
    n_threads : int or None
        None uses every CPU, or each worker's threads. The result does not depend on it.
    random_state : int or None

    Attributes
    ----------
    doc_topic_ : float32 array of shape (n_docs, n_topics), or None after streaming a folder
        θ of the last pass. An empty document has the uniform mix.
    item_ids_ : Index of n_docs ids, or None after streaming a folder
    topic_word_ : float32 array of shape (n_topics, n_words)
        φ after the last pass. A topic sums to one over each modality's words.
    vocabulary_, modalities_ : arrays of n_words strings
        The word and the modality of each column of `topic_word_`.
    topic_names_ : list of n_topics strings
    history_ : DataFrame
        For each pass, `perplexity` and the shares of zeros: `phi_sparsity` and `theta_sparsity`.
    """

    def __init__(
        self,
        *,
        n_topics: int = 64,
        n_passes: int = 30,
        n_document_passes: int | None = None,
        regularizers: Sequence[Any] | None = None,
        modalities: Mapping[str, float] | None = None,
        topic_names: Sequence[str] | None = None,
        min_df: float = 1,
        max_df: float = 1.0,
        init: Any = None,
        update_every: int | None = None,
        n_threads: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_topics = n_topics
        self.n_passes = n_passes
        self.n_document_passes = n_document_passes
        self.regularizers = regularizers
        self.modalities = modalities
        self.topic_names = topic_names
        self.min_df = min_df
        self.max_df = max_df
        self.init = init
        self.update_every = update_every
        self.n_threads = n_threads
        self.random_state = random_state

    def fit(self, counts: Any, y: Any = None, *, client: Any = None) -> Self:
        """Learn topics. `y` is ignored.

        Parameters
        ----------
        counts : documents × words matrix, Corpus, table of texts, or path
            A file is read as by `read_items`. A folder of batches is streamed.
        client : dask.distributed.Client, optional
            Share a folder's batches among its workers, which must all see it at the same path.
        """
        self._check_numbers()
        cluster = None if client is None else Cluster(client, self.n_threads)
        with using_threads(self.n_threads):
            source = _open(counts, cluster)
            survey = source if isinstance(source, Survey) else None
            read = survey.as_one_text() if survey else _as_corpus(source)
            problem = self._pose(read, survey)
            corpus, words = problem.corpus, problem.corpus.as_one_text()
            check_training_fits(corpus.counts.shape, self.n_topics)
            collection = Folder(survey.files, words) if survey else InMemory(corpus, self.n_topics)
            rules, columns = self._rules_for(problem, words), read.words.get_indexer(words.words)
            training = Training(
                collection.updates(self.update_every),
                self._start(collection, rules, words, columns, len(read.words)),
                rules,
                float(words.counts.data.sum(dtype=np.float64)),
                cluster,
            )
            self.history_ = training.run(self.n_passes, collection.n_documents)
        self.topic_word_, self.topic_names_ = training.phi.T, problem.topic_names
        self.vocabulary_, self.modalities_ = words.vocabulary, words.modalities
        self.doc_topic_ = self.item_ids_ = None
        if isinstance(collection, InMemory):
            self.doc_topic_, self.item_ids_ = collection.theta[:, : self.n_topics], corpus.item_ids
        self._words, self._columns, self._n_read = words, columns, len(read.words)
        self._rules = rules._replace(own_regularizers=())
        return self

    def transform(self, counts: Any) -> np.ndarray:
        """Return θ, float32 of shape (n_docs, n_topics), with the fitted topics held fixed.

        `counts` is as in `fit`. `SmoothSparseTheta` acts as it did in training. Your own
        regularizers do not, since they speak of the training documents.
        """
        check_is_fitted(self)
        with using_threads(self.n_threads):
            source = _open(counts, None)
            collection: Collection
            if isinstance(source, Survey):
                collection = Folder(source.files, self._words)
            else:
                collection = InMemory(self._count_like_training(source), self._rules.n_topics)
            (parts,) = collection.updates(None)
            return infer_parts(parts, self.topic_word_.T, self._rules)

    def top_words(self, n: int = 10, modality: str | None = None) -> pd.DataFrame:
        """Return each topic's `n` likeliest words in one modality, or by default in each.

        The columns are `topic`, `topic_name`, `modality`, `rank`, `word` and `probability`. Words
        with a probability of zero are left out.
        """
        check_is_fitted(self)
        check_positive_integers(n=n)
        names = pd.unique(self.modalities_)
        if modality is not None and modality not in names:
            raise ValueError(f"modality must be one of {examples(names)}; got {modality!r}.")
        chosen = names if modality is None else [modality]
        table = top_words_table(self.topic_word_, self._words, chosen, n)
        table.insert(1, "topic_name", np.array(self.topic_names_)[table["topic"]])
        return table[table["probability"] > 0].reset_index(drop=True)

    def _check_numbers(self) -> None:
        optional = {"n_document_passes": self.n_document_passes, "update_every": self.update_every}
        given = {name: value for name, value in optional.items() if value is not None}
        check_positive_integers(n_topics=self.n_topics, n_passes=self.n_passes, **given)
        check_training_fits((0, 0), self.n_topics)  # before a folder is read
        try:
            np.random.default_rng(self.random_state)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"random_state must be None or an integer from 0 up; got {self.random_state!r}."
            ) from error

    def _pose(self, corpus: Corpus, survey: Survey | None) -> Problem:
        return pose_problem(
            corpus,
            self.n_topics,
            regularizers=self.regularizers,
            modalities=self.modalities,
            topic_names=self.topic_names,
            min_df=self.min_df,
            max_df=self.max_df,
            frequencies=survey.frequencies() if survey else None,
        )

    def _allows_shortcuts(self, regularization: Regularization) -> bool:
        has_modalities = self.modalities or len(regularization.words_per_modality) > 1
        return self.n_document_passes is None and self.init is None and not has_modalities

    def _rules_for(self, problem: Problem, words: Corpus) -> Rules:
        regularization = problem.regularization
        # Longer steps would change what a τ does.
        doubles = self._allows_shortcuts(regularization) and not self.regularizers
        n_iterations = self.n_document_passes or N_DOCUMENT_PASSES
        n_tokens, modality = words.counts.toarray()[0], regularization.modality
        shares = n_tokens / np.bincount(modality, n_tokens).clip(1e-30)[modality]
        return Rules(
            n_topics=int(self.n_topics),
            n_iterations=_N_DOUBLED + 1 if doubles else int(n_iterations),
            n_doubled=_N_DOUBLED if doubles else 0,
            regularization=regularization,
            own_regularizers=problem.own_regularizers,
            word_shares=shares.astype(np.float32),
        )

    def _start(
        self, collection: Collection, rules: Rules, words: Corpus, columns: np.ndarray, n_read: int
    ) -> np.ndarray:
        if self.init is not None:
            return given_phi(self.init, words, columns, n_read, self.n_topics)
        # Seeded topics are nearly alike, so sparsing or decorrelation would hit them all at once.
        only_smooths = all(map(_smooths, self.regularizers or ()))
        if self._allows_shortcuts(rules.regularization) and only_smooths:
            return seeded_phi(collection, rules, self.random_state)
        phi = random_phi(len(columns), self.n_topics, self.random_state)
        has_one_modality = len(rules.regularization.words_per_modality) == 1
        return phi if has_one_modality else rules.regularization.normalised(phi)

    def _count_like_training(self, source: Any) -> Corpus:
        """A bare matrix has a column for each word that `fit` read, or for each that it kept."""
        if not _is_matrix(source):
            return count_like(source, self._words)
        is_kept_words = np.shape(source)[1:] == self._columns.shape
        counts = check_counts(source, None if is_kept_words else self._n_read)
        counts = counts if is_kept_words else counts[:, self._columns]
        weighted = scale_columns(counts, word_weights(self._words))
        return self._words.with_counts(weighted, pd.RangeIndex(counts.shape[0]))


class PLSA(ARTM):
    """`ARTM` with no regularizers and no shortcuts: BigARTM's plain offline EM.

    Its settings and attributes are as in `ARTM`.
    """

    def __init__(
        self,
        *,
        n_topics: int = 64,
        n_passes: int = 30,
        n_document_passes: int = N_DOCUMENT_PASSES,
        n_threads: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(
            n_topics=n_topics,
            n_passes=n_passes,
            n_document_passes=n_document_passes,
            n_threads=n_threads,
            random_state=random_state,
        )


def _smooths(regularizer: Any) -> bool:
    return isinstance(regularizer, SmoothSparsePhi | SmoothSparseTheta) and regularizer.tau > 0


def _open(source: Any, cluster: Cluster | None) -> Any:
    """Return a survey of a folder, the contents of a file, or anything else as it is."""
    is_path = isinstance(source, str | os.PathLike)
    if is_path and (paths := _batches_at(Path(source))):
        if cluster:
            return reduce(Survey.extend, cluster.share(Survey.of, paths))
        return Survey.of(paths)
    if cluster:
        raise ValueError("A cluster trains on a folder of batches. Write one with append_batches.")
    if is_path:
        return read_items(source)
    if _is_matrix(source) and np.ndim(source) < 2:
        raise TypeError(
            "Pass a documents × words matrix, a Corpus, a table with item_id and text, or the path "
            f"of a file or of a folder of batches; got a {type(source).__name__}. Put bare texts "
            "in such a table, and for a BatchVectorizer, pass its folder."
        )
    return source


def _batches_at(path: Path) -> list[Path]:
    """Return a folder's batches, or the one that `path` is. Any other file has none."""
    whole = path.absolute()  # a worker has its own current folder
    if not path.is_dir():
        return [whole] if path.suffix == ".batch" else []
    if not (paths := batch_files(whole)):
        raise ValueError(f"{path} holds no .batch file. Write some with append_batches.")
    return paths


def _is_matrix(source: Any) -> bool:
    """A table is a matrix if it holds only numbers."""
    if isinstance(source, pd.DataFrame):
        return all(map(pd.api.types.is_numeric_dtype, source.dtypes))
    if hasattr(source, "schema"):  # Polars or Arrow
        return np.asarray(source[:1]).dtype.kind in "biuf"
    return not isinstance(source, Corpus)


def _as_corpus(source: Any) -> Corpus:
    is_dense_matrix = _is_matrix(source) and not sp.issparse(source)
    return as_corpus(check_counts(source) if is_dense_matrix else source)
