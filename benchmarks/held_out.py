"""Time to the held-out perplexity of scikit-learn's, gensim's and tomotopy's LDA."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
import scipy.sparse as sp
import tomotopy
from sklearn.decomposition import LatentDirichletAllocation

from benchmarks.gibbs import train, without_empty, word_lists
from benchmarks.timing import Figures, seconds, take_turns
from lda_baseline import LDA, GibbsChain
from svd_regularizer import ARTM, SmoothSparsePhi, SmoothSparseTheta
from svd_regularizer.engines.em import infer_topics
from svd_regularizer.engines.regularization import Regularization
from svd_regularizer.svd.algebra import dot_entries

_ALPHA, _BETA = 0.1, 0.01
_THEIR_PASSES, _THEIR_SWEEPS = 10, 100  # scikit-learn's default, and ten times tomotopy's
_HELD_OUT_SHARE, _N_ITERATIONS = 0.1, 30
_MOST_PASSES, _MOST_SWEEPS, _SWEEPS_PER_CHECK = 40, 200, 5

Fitted = tuple[float, np.ndarray]  # seconds, and topics × words
Checks = Iterator[tuple[int, np.ndarray]]  # passes or sweeps so far, and topics × words


def compare_fits(counts: sp.csr_array, n_topics: int, n_threads: int, n_rounds: int) -> Figures:
    """Each peer is timed once, for its training alone. Ours is the whole of `fit`.

    Every `φ` is scored alike: `θ` comes from half of a held-out text, and predicts the rest.
    """
    training, shown, hidden = _split(counts)
    score = partial(_perplexity, shown, hidden)
    fits = {"tomotopy": _tomotopy(training, n_topics, n_threads)}
    slower_peers = {"scikit-learn": _scikit_learn}
    if find_spec("gensim"):
        slower_peers["gensim"] = _gensim
    for name, peer in slower_peers.items():
        fits[name] = _within(fits["tomotopy"][0], partial(peer, training, n_topics, n_threads))
    goals = {name: score(topic_word) for name, (_, topic_word) in fits.items()}

    settings = {"n_topics": n_topics, "n_threads": n_threads}
    priors = [SmoothSparseTheta(_ALPHA), SmoothSparsePhi(_BETA)]
    engines = {
        "ARTM": lambda n: ARTM(n_passes=n, regularizers=priors, **settings),
        "LDA": lambda n: LDA(n_sweeps=n, alpha=_ALPHA, beta=_BETA, **settings),
    }
    chain = GibbsChain(training, alpha=_ALPHA, beta=_BETA, **settings)
    needed = {
        "ARTM": _steps_to(goals, score, _passes(engines["ARTM"](1), training)),
        "LDA": _steps_to(goals, score, _sweeps(chain)),
    }

    @cache
    def time_ours(engine: str, n: int) -> pd.Series:
        return take_turns({engine: partial(engines[engine](n).fit, training)}, n_rounds)[engine]

    figures: Figures = {}
    ours, ratios = {}, {}
    for name, (theirs, _) in fits.items():
        ways = [(engine, steps[name]) for engine, steps in needed.items() if name in steps]
        if not ways:
            raise RuntimeError(f"No engine reaches {name}'s perplexity at {n_topics} topics.")
        engine, n = min(ways, key=lambda way: time_ours(*way).median())
        ours[name], ratios[name] = time_ours(engine, n), theirs / time_ours(engine, n)
        figures[name] = f"{goals[name]:.0f} in {theirs:.3g} s"
        figures[f"{name} / ours"] = f"{ratios[name].median():.3g}, by {n} of {engine}"
    closest = min(ratios, key=lambda name: ratios[name].median())
    return {**figures, "fit, s": ours[closest], "closest peer / ours": ratios[closest]}


def _within(budget: float, fit: Callable[[int], Fitted]) -> Fitted:
    """Give a peer its usual passes, or fewer if it would outlast `budget` and not be fastest."""
    first = fit(1)
    n_passes = min(_THEIR_PASSES, round(budget / first[0]))
    return fit(n_passes) if n_passes > 1 else first


def _passes(one_pass: ARTM, counts: sp.csr_array) -> Checks:
    """Going on from a `φ` gives the model of one longer fit."""
    for n in range(1, _MOST_PASSES + 1):
        one_pass.init = one_pass.fit(counts).topic_word_
        yield n, one_pass.topic_word_


def _sweeps(chain: GibbsChain) -> Checks:
    for n in range(_SWEEPS_PER_CHECK, _MOST_SWEEPS + 1, _SWEEPS_PER_CHECK):
        chain.sweep(None, _SWEEPS_PER_CHECK)
        yield n, chain.topic_word()


def _steps_to(
    goals: dict[str, float], score: Callable[[np.ndarray], float], checks: Checks
) -> dict[str, int]:
    """Return when each goal was first reached, for those that were."""
    steps: dict[str, int] = {}
    for n, topic_word in checks:
        reached = score(topic_word)
        steps = {name: n for name, goal in goals.items() if reached <= goal} | steps
        if len(steps) == len(goals):
            break
    return steps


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


def _scikit_learn(counts: sp.csr_array, n_topics: int, n_threads: int, n_passes: int) -> Fitted:
    """With no decay, `partial_fit` is a pass of `fit`, without the E step that scores the end."""
    priors = {"doc_topic_prior": _ALPHA, "topic_word_prior": _BETA}
    whole = {"batch_size": counts.shape[0], "total_samples": counts.shape[0], "learning_decay": 0}
    model = LatentDirichletAllocation(n_topics, n_jobs=n_threads, random_state=0, **priors, **whole)
    texts = counts.astype(np.float32)
    return sum(
        seconds(lambda: model.partial_fit(texts)) for _ in range(n_passes)
    ), model.components_


def _gensim(counts: sp.csr_array, n_topics: int, n_threads: int, n_passes: int) -> Fitted:
    """`LdaModel` has no setting for threads."""
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaModel

    texts = list(Sparse2Corpus(sp.csr_matrix(counts), documents_columns=False))
    words = {column: str(column) for column in range(counts.shape[1])}
    settings = {"passes": n_passes, "eval_every": None, "random_state": 0}
    model = LdaModel(None, n_topics, words, alpha=_ALPHA, eta=_BETA, **settings)
    return seconds(lambda: model.update(texts)), model.get_topics()
