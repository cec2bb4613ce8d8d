"""Regularizers of θ as a user would write them, and a small corpus to try them on."""

import numpy as np

from svd_regularizer import Corpus, ThetaRegularizer


class TowardsFirstTopic(ThetaRegularizer):
    def gradient(self, item_ids, theta):
        return np.broadcast_to(np.eye(theta.shape[1])[0], theta.shape)


class NearTargets(ThetaRegularizer):
    """R = −½ Σ ‖θ_d − target_d‖², with a target for each id."""

    def __init__(self, targets, **settings):
        super().__init__(**settings)
        self.targets = targets

    def gradient(self, item_ids, theta):
        return np.array([self.targets[item_id] for item_id in item_ids]) - theta


class Returning(ThetaRegularizer):
    """Its `__init__` does not even call its parent's."""

    def __init__(self, make):
        self.make = make

    def gradient(self, item_ids, theta):
        return self.make(theta)


def small_corpus():
    rng = np.random.default_rng(0)
    counts = rng.poisson(60 * rng.dirichlet([3] * 3, 30) @ rng.dirichlet([0.05] * 40, 3))
    ids, modalities = [f"d{n}" for n in range(30)], ["@a", "@b"] * 20
    return Corpus(counts, [f"w{n}" for n in range(40)], ids, modalities)


def near_targets(corpus, n_topics=3, **settings):
    targets = np.random.default_rng(1).dirichlet([1] * n_topics, len(corpus))
    return NearTargets(dict(zip(corpus.item_ids, targets, strict=True)), **settings)


def with_two_modalities(items):
    """Return the items' corpus, with every fifth word as a tag."""
    plain = Corpus.from_texts(items)
    modalities = np.resize(["@tag", *["@word"] * 4], len(plain.vocabulary))
    return Corpus(plain.counts, plain.vocabulary, plain.item_ids, modalities)
