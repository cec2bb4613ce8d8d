"""Slow, obvious twins of the samplers. A token is a (document, word) pair."""

from collections import Counter
from itertools import product
from math import exp, log, prod

import numpy as np


def log_joint(tokens, topics, n_topics, n_words, alpha, beta):
    """Return log p(words, topics), as a Pólya urn that draws one token after another."""
    seen = Counter()
    total = 0.0
    for (doc, word), topic in zip(tokens, topics, strict=True):
        for key, prior, size in [
            ((("doc", doc), topic), alpha, n_topics),
            ((("topic", topic), word), beta, n_words),
        ]:
            total += log((seen[key] + prior) / (seen[key[0]] + size * prior))
            seen[key] += 1
            seen[key[0]] += 1
    return total


def posterior(tokens, n_words, alpha, beta, tilt):
    """Return the probability of every assignment of topics."""
    n_topics, tilt = tilt.shape[1], tilt.tolist()
    weights = {
        topics: exp(log_joint(tokens, topics, n_topics, n_words, alpha, beta))
        * prod(tilt[doc][topic] for (doc, _), topic in zip(tokens, topics, strict=True))
        for topics in product(range(n_topics), repeat=len(tokens))
    }
    total = sum(weights.values())
    return {topics: weight / total for topics, weight in weights.items()}


def given_responses(prior, tokens, likelihood):
    """Return `prior` times `likelihood(doc, mix)` of each document; `mix` lists its topics."""
    weights = {
        topics: probability
        * prod(
            likelihood(doc, [t for (d, _), t in zip(tokens, topics, strict=True) if d == doc])
            for doc in {doc for doc, _ in tokens}
        )
        for topics, probability in prior.items()
    }
    total = sum(weights.values())
    return {topics: weight / total for topics, weight in weights.items()}


def sharded_equilibrium(tokens, rounds, n_words, alpha, beta, tilt):
    """Return where sweeps settle if each block sees the others as they were when its round began.

    `rounds` is a list of rounds, a round a list of blocks, and a block a list of token numbers.
    """
    n_topics = tilt.shape[1]
    states = list(product(range(n_topics), repeat=len(tokens)))

    def conditional(token, topics):
        doc, word = tokens[token]
        weights = np.zeros(n_topics)
        for topic in range(n_topics):
            peers = [tokens[i] for i in range(len(tokens)) if i != token and topics[i] == topic]
            in_doc, in_word = sum(d == doc for d, _ in peers), sum(w == word for _, w in peers)
            weights[topic] = (in_doc + alpha) * (in_word + beta) / (len(peers) + n_words * beta)
        weights *= tilt[doc]
        return weights / weights.sum()

    def chance(blocks, start, end):
        result, reached = 1.0, list(start)
        for block in blocks:
            view = list(start)
            for token in block:
                result *= conditional(token, view)[end[token]]
                view[token] = reached[token] = end[token]
        return result if tuple(reached) == end else 0.0

    sweep = np.eye(len(states))
    for blocks in rounds:
        sweep = sweep @ [[chance(blocks, start, end) for end in states] for start in states]
    return dict(zip(states, np.linalg.matrix_power(sweep, 1024)[0], strict=True))


def fold_in(words, topic_word, alpha):
    """Return the θ at which each token's expected topic agrees with all the others'."""
    shares = np.zeros((len(words), len(topic_word)))
    for _, (token, word) in product(range(200), enumerate(words)):
        weights = (np.delete(shares, token, axis=0).sum(axis=0) + alpha) * topic_word[:, word]
        shares[token] = weights / weights.sum()
    theta = shares.sum(axis=0) + alpha
    return theta / theta.sum()
