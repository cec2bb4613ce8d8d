"""How good topics are as a model of text."""

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linear_sum_assignment

from svd_regularizer.engines.em import infer_topics
from svd_regularizer.svd.algebra import dot_entries

# pLSA can give a word no probability at all, so every model is mixed with this much of a uniform.
_UNIFORM_SHARE = 0.01


def best_words(topic_word: np.ndarray, n: int) -> np.ndarray:
    """Return the columns of each topic's `n` likeliest words, topics × n."""
    return np.argsort(-topic_word, axis=1, kind="stable")[:, :n]


def npmi(words: np.ndarray, counts: sp.csr_array) -> float:
    """Return the mean NPMI of pairs of a topic's `words`: −1 if never in one text, 1 if always."""
    if words.shape[1] < 2:
        return np.nan
    present = sp.csc_array(counts > 0, dtype=float)
    first, second = np.triu_indices(words.shape[1], 1)
    scores = []
    for columns in words:
        share = (present[:, columns].T @ present[:, columns]).toarray() / counts.shape[0]
        both, chance = share[first, second], share[first, first] * share[second, second]
        with np.errstate(divide="ignore", invalid="ignore"):
            score = np.log(both / chance) / -np.log(both)
        scores.append(np.select([both == 0, both == 1], [-1, 1], score))
    return float(np.mean(scores))


def diversity(words: np.ndarray) -> float:
    """Return the share of distinct words among all the topics' `words`."""
    return len(np.unique(words)) / words.size


def count_twins(words: np.ndarray) -> int:
    """Return how many topics share at least half of their `words` with another topic."""
    topics = np.repeat(np.arange(len(words)), words.shape[1])
    has_word = sp.csr_array((np.ones(words.size), (topics, words.ravel())))
    n_shared = (has_word @ has_word.T).toarray()
    np.fill_diagonal(n_shared, 0)
    return int((2 * n_shared.max(axis=1) >= words.shape[1]).sum())


def matched_topics(
    first: list[list[str]], second: list[list[str]]
) -> list[tuple[list[str], list[str]]]:
    """Pair two models' topics so that they share most words. The least alike pairs come first."""
    n_shared = np.array([[len({*one} & {*other}) for other in second] for one in first])
    pairs = zip(*linear_sum_assignment(n_shared, maximize=True), strict=True)
    return [(first[i], second[j]) for i, j in sorted(pairs, key=lambda pair: n_shared[pair])]


def perplexity(topic_word: np.ndarray, counts: sp.csr_array, seed: int) -> float:
    """Infer each unseen text's topics from half of its tokens, and predict the other half."""
    shown, hidden = counts.copy(), counts.copy()
    shown.data = np.random.default_rng(seed).binomial(np.ceil(counts.data).astype(int), 0.5)
    shown.data = (shown.data * counts.data / np.ceil(counts.data)).astype(np.float32)
    hidden.data -= shown.data
    if not hidden.data.any():
        return np.nan
    phi = topic_word.T
    probabilities = dot_entries(hidden, infer_topics(shown, phi), phi).astype(float)
    probabilities = (1 - _UNIFORM_SHARE) * probabilities + _UNIFORM_SHARE / len(phi)
    return float(np.exp(-np.average(np.log(probabilities), weights=hidden.data)))
