"""Time to the held-out perplexity of scikit-learn's, gensim's and tomotopy's LDA."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
import scipy.sparse as sp
import tomotopy
from sklearn.decomposition import LatentDirichletAllocation

from benchmarks.gibbs import train, without_empty, word_lists
from benchmarks.timing import Figures, seconds, take_turns
from lda_baseline import LDA
from svd_regularizer import ARTM, SmoothSparsePhi, SmoothSparseTheta
from svd_regularizer.engines.em import infer_topics
from svd_regularizer.engines.regularization import Regularization
from svd_regularizer.svd.algebra import dot_entries

_ALPHA, _BETA = 0.1, 0.01
_THEIR_PASSES, _THEIR_SWEEPS = 10, 100  # scikit-learn's default, and ten times tomotopy's
_HELD_OUT_SHARE, _N_ITERATIONS = 0.1, 30
_GROWTH = 1.3  # of the number of passes or sweeps, from one try to the next

Fitted = tuple[float, np.ndarray]  # seconds, and topics × words


def compare_fits(counts: sp.csr_array, n_topics: int, n_threads: int, n_rounds: int) -> Figures:
    """Each peer is timed once, for its training alone. Ours is the whole of `fit`.

    Every `φ` is scored alike: `θ` comes from half of a held-out text, and predicts the rest.
    """
    training, shown, hidden = _split(counts)
    score = partial(_perplexity, shown, hidden)
    peers = {"tomotopy": _tomotopy, "scikit-learn": _scikit_learn}
    if find_spec("gensim"):
        peers["gensim"] = _gensim
    fits = {name: fit(training, n_topics, n_threads) for name, fit in peers.items()}
    goals = {name: score(topic_word) for name, (_, topic_word) in fits.items()}

    settings = {"n_topics": n_topics, "n_threads": n_threads}
    priors = [SmoothSparseTheta(_ALPHA), SmoothSparsePhi(_BETA)]
    engines = {
        "ARTM": lambda n: ARTM(n_passes=n, regularizers=priors, **settings).fit(training),
        "LDA": lambda n: LDA(n_sweeps=n, alpha=_ALPHA, beta=_BETA, **settings).fit(training),
    }
    tries = _try_longer_fits(engines["ARTM"], score, min(goals.values()), 4 * _THEIR_PASSES)
    tries = {("ARTM", n): found for n, found in tries.items()}
    sampled = _try_longer_fits(engines["LDA"], score, min(goals.values()), 3 * _THEIR_SWEEPS)
    tries |= {("LDA", n): found for n, found in sampled.items()}

    figures: Figures = {}
    ours = {}
    for name, goal in goals.items():
        enough = {key: time for key, (time, reached) in tries.items() if reached <= goal}
        ours[name], how = pd.Series([np.nan]), "not reached"
        if enough:
            engine, n = min(enough, key=enough.__getitem__)
            ours[name] = take_turns({name: partial(engines[engine], n)}, n_rounds)[name]
            how = f"{engine}, {n}"
        figures |= {name: f"{goal:.0f} in {fits[name][0]:.3g} s", f"by ours, {name}": how}
        figures[f"{name} / ours"] = fits[name][0] / ours[name]
    fastest = min(fits, key=lambda name: fits[name][0])
    return {**figures, "fit, s": ours[fastest], "fastest peer / ours": figures[f"{fastest} / ours"]}


def _try_longer_fits(
    fit: Callable[[int], ARTM | LDA], score: Callable[[np.ndarray], float], goal: float, most: int
) -> dict[int, tuple[float, float]]:
    """Return the seconds and the perplexity for each length of fit, until one reaches `goal`."""
    tries, n, models = {}, 2, []
    while n <= most:
        time = seconds(lambda n=n: models.append(fit(n)))
        tries[n] = time, score(models.pop().topic_word_)
        if tries[n][1] <= goal:
            break
        n = int(np.ceil(n * _GROWTH))
    return tries


def _split(counts: sp.csr_array) -> tuple[sp.csr_array, sp.csr_array, sp.csr_array]:
    """Return the training texts, and the two halves of the others, in the training words."""
    rng = np.random.default_rng(0)
    is_held = rng.random(counts.shape[0]) < _HELD_OUT_SHARE
    training = counts[~is_held]
    held = counts[is_held][:, training.sum(axis=0) > 0]
    shown = held.copy()
    shown.data = rng.binomial(held.data.astype(int), 0.5).astype(np.float32)
    shown.eliminate_zeros()
    return without_empty(training), shown, held - shown


def _perplexity(shown: sp.csr_array, hidden: sp.csr_array, topic_word: np.ndarray) -> float:
    phi = np.ascontiguousarray((topic_word / topic_word.sum(axis=1, keepdims=True)).T, np.float32)
    n_words, n_topics = phi.shape
    prior = Regularization(
        np.zeros(n_words, int), np.full(n_topics, _ALPHA), np.zeros((1, n_topics))
    )
    theta = infer_topics(shown, phi, _N_ITERATIONS, regularization=prior)
    return float(np.exp(-np.average(np.log(dot_entries(hidden, theta, phi)), weights=hidden.data)))


def _tomotopy(counts: sp.csr_array, n_topics: int, n_threads: int) -> Fitted:
    model = tomotopy.LDAModel(k=n_topics, alpha=_ALPHA, eta=_BETA, seed=0)
    model.optim_interval = 0
    for words in word_lists(counts):
        model.add_doc(words)
    time = seconds(lambda: train(model, _THEIR_SWEEPS, n_threads))
    topic_word = np.array([model.get_topic_word_dist(topic) for topic in range(n_topics)])
    return time, topic_word[:, np.argsort([int(word) for word in model.used_vocabs])]


def _scikit_learn(counts: sp.csr_array, n_topics: int, n_threads: int) -> Fitted:
    priors = {"doc_topic_prior": _ALPHA, "topic_word_prior": _BETA}
    settings = {"max_iter": _THEIR_PASSES, "n_jobs": n_threads, "random_state": 0}
    model = LatentDirichletAllocation(n_topics, **priors, **settings)
    return seconds(lambda: model.fit(counts.astype(np.float32))), model.components_


def _gensim(counts: sp.csr_array, n_topics: int, n_threads: int) -> Fitted:
    """`LdaModel` has no setting for threads."""
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaModel

    texts = list(Sparse2Corpus(sp.csr_matrix(counts), documents_columns=False))
    words = {column: str(column) for column in range(counts.shape[1])}
    settings = {"passes": _THEIR_PASSES, "eval_every": None, "random_state": 0}
    model = LdaModel(None, n_topics, words, alpha=_ALPHA, eta=_BETA, **settings)
    return seconds(lambda: model.update(texts)), model.get_topics()
