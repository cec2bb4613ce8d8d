"""Time and score `SupervisedLDA` against tomotopy's, and score LDA followed by a regression."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy.sparse as sp
import tomotopy
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from benchmarks.gibbs import train, without_empty, word_lists
from benchmarks.timing import Figures, take_turns
from lda_baseline import LDA, SupervisedLDA

_TIMED_SWEEPS, _SCORED_SWEEPS, _SCORED_TOPICS = 30, 200, 20


def compare_fits(counts: sp.csr_array, n_topics: int, n_threads: int, n_rounds: int) -> Figures:
    """Time short fits to a synthetic response, which is linear in each text's word shares."""
    counts, rng = without_empty(counts), np.random.default_rng(0)
    y = counts @ rng.normal(size=counts.shape[1]) / counts.sum(axis=1)
    settings = {"n_topics": n_topics, "n_threads": n_threads, "n_sweeps": _TIMED_SWEEPS}
    return _fit_both(counts, (y - y.mean()) / y.std(), n_rounds, settings)[0]


def compare_predictions(texts: Sequence[str], y: Sequence[float], n_rounds: int) -> Figures:
    """Fit each model on four fifths of the texts, on one thread, and score the rest."""
    known, new, y, new_y = train_test_split(list(texts), y, test_size=0.2, random_state=0)
    vectorizer = CountVectorizer(stop_words="english", min_df=5, max_df=0.25).fit(known)
    counts, new_counts = (sp.csr_array(vectorizer.transform(part)) for part in (known, new))
    y, new_y = ((np.asarray(part) - np.mean(y)) / np.std(y) for part in (y, new_y))
    settings = {"n_topics": _SCORED_TOPICS, "n_threads": 1, "n_sweeps": _SCORED_SWEEPS}
    times, ours, theirs = _fit_both(counts, y, n_rounds, settings)
    unsupervised = make_pipeline(LDA(**settings), RidgeCV(np.logspace(-3, 2, 6))).fit(counts, y)
    return times | {
        "R², ours": pd.Series(r2_score(new_y, model.predict(new_counts)) for model in ours),
        "R², tomotopy": pd.Series(
            r2_score(new_y, _their_predictions(model, new_counts)) for model in theirs
        ),
        "R², LDA then ridge": float(r2_score(new_y, unsupervised.predict(new_counts))),
    }


def _fit_both(
    counts: sp.csr_array, y: np.ndarray, n_rounds: int, settings: dict[str, int]
) -> tuple[Figures, list[SupervisedLDA], list[tomotopy.SLDAModel]]:
    """Each round has a new seed. Our time is all of `fit`; tomotopy's leaves out adding texts."""
    SupervisedLDA(**settings | {"n_sweeps": 1}).fit(counts, y)  # compiles
    ours = [SupervisedLDA(random_state=seed, **settings) for seed in range(n_rounds)]
    theirs = [_their_model(counts, y, model) for model in ours]
    our_turns, their_turns = iter(ours), iter(theirs)
    work = {
        "ours": lambda: next(our_turns).fit(counts, y),
        "tomotopy": lambda: train(next(their_turns), settings["n_sweeps"], settings["n_threads"]),
    }
    seconds = take_turns(work, n_rounds)
    ratios = seconds["tomotopy"] / seconds["ours"]
    return {"fit, s": seconds["ours"], "tomotopy / ours": ratios}, ours, theirs


def _their_model(counts: sp.csr_array, y: np.ndarray, ours: SupervisedLDA) -> tomotopy.SLDAModel:
    # Our σ² and our ridge, with α held fixed.
    model = tomotopy.SLDAModel(
        k=ours.n_topics,
        vars="l",
        alpha=ours.alpha,
        eta=ours.beta,
        glm_param=[ours.noise],
        nu_sq=[10],
        seed=ours.random_state,
    )
    model.optim_interval = 0
    for words, value in zip(word_lists(counts), y, strict=True):
        model.add_doc(words, y=[value])
    return model


def _their_predictions(model: tomotopy.SLDAModel, counts: sp.csr_array) -> np.ndarray:
    docs = [model.make_doc(words) for words in word_lists(counts)]
    model.infer(docs, workers=1)
    return np.ravel([model.estimate(doc) for doc in docs])
