"""Linear maps from an item's text to what its ratings would say about it."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.sparse import likes_of, ratings_per_item, scale_rows, with_values
from svd_regularizer.models.default.factors import Factors
from svd_regularizer.models.default.features import Features, unit_rows
from svd_regularizer.models.default.ridge import fit_ridge
from svd_regularizer.svd.algebra import multiply
from svd_regularizer.threads import gram, matmul

# Prior spreads of the weights of a constant, length and its square, and a topic; a word's is one.
_SHAPE_SPREADS, _TOPIC_SPREAD = (10, 0.3, 0.15), 0.15
_CHOICE_NOISE, _CHOICE_STEPS = 5.0, 6
_FAME_NOISE, _BIAS_NOISE, _RATINGS_TO_TRUST_A_BIAS = 1.5, 0.7, 20
_NARROW_STEPS = 15  # steps are cheap with one target
_WORD_SHRINKAGE = 0.5


class LinearMap(NamedTuple):
    words: Annotated[np.ndarray, "words _outputs"]
    dense: Annotated[np.ndarray, "dense_features _outputs"]

    @classmethod
    def fit(
        cls, features: Features, targets: np.ndarray, noise: np.ndarray, n_steps: int
    ) -> "LinearMap":
        topic_spread = _TOPIC_SPREAD if features.words.nnz else 1
        spreads = np.r_[_SHAPE_SPREADS, [topic_spread] * features.topics.shape[1]].astype("f")
        words, dense = fit_ridge(
            features.words, features.dense() * spreads, targets, noise, n_steps
        )
        return cls(words, dense * spreads[:, None])

    def apply(self, features: Features) -> np.ndarray:
        return multiply(features.words, self.words) + matmul(features.dense(), self.dense)


class Frame(NamedTuple):
    """Centres vectors and half whitens them, so that niche directions count beside broad ones."""

    centre: Annotated[np.ndarray, "factors"]
    axes: Annotated[np.ndarray, "factors factors"]

    @classmethod
    def fit(cls, vectors: np.ndarray) -> "Frame":
        centre = vectors.mean(axis=0)
        centred = vectors - centre
        variances, axes = np.linalg.eigh(gram(centred, centred))
        stretch = (variances / max(variances.max(), 1e-30)).clip(1e-3) ** -0.25
        return cls(centre, (axes * stretch @ axes.T).astype(np.float32))

    def directions(self, vectors: np.ndarray) -> np.ndarray:
        return unit_rows(matmul(vectors - self.centre, self.axes))


@dataclass(frozen=True)
class TextMaps:
    """From text to choice factors, a place among the items, fame, and the opinion's bias.

    A place is a direction in the space of choice factors. Texts with near places are liked by the
    same users, whether or not they share words. Fame is the root of the number of likes.
    """

    choice: LinearMap
    choice_frame: Frame
    place: LinearMap
    place_frame: Frame
    fame: LinearMap
    bias: LinearMap | None

    @classmethod
    def fit(cls, features: Features, factors: Factors) -> "TextMaps":
        rated = np.flatnonzero(factors.n_item_ratings)
        known, noise = features.take(rated), np.full(len(rated), _CHOICE_NOISE)
        targets = factors.choice.item_factors[rated]
        spreads = _word_spreads(known.words, targets)
        spread_out = with_values(known.words, known.words.data * spreads[known.words.indices])
        choice = LinearMap.fit(known._replace(words=spread_out), targets, noise, _CHOICE_STEPS)
        choice.words[:] *= spreads[:, None]
        predicted = choice.apply(features)
        place, choice_frame = choice, Frame.fit(predicted[rated])
        if features.words.nnz:
            # A word stands where its texts do, rated or not. That steadies rare words.
            by_word = features.words.T.tocsr()
            words = multiply(by_word, choice_frame.directions(predicted))
            words /= by_word.sum(axis=1)[:, None] + np.float32(_WORD_SHRINKAGE)
            place = LinearMap(words, np.zeros_like(choice.dense))
        bias = None
        if factors.opinion:
            noise = _BIAS_NOISE * (1 + _RATINGS_TO_TRUST_A_BIAS / factors.n_item_ratings[rated])
            bias = LinearMap.fit(
                known, factors.opinion.item_bias[rated, None], noise, _NARROW_STEPS
            )
        # On a log scale the few items that draw most likes would count no more than the rest.
        roots = np.sqrt(ratings_per_item(likes_of(factors.ratings))[rated, None])
        roots = (roots - roots.mean()) / (roots.std() + 1e-9)
        noise = np.full(len(rated), _FAME_NOISE)
        fame = LinearMap.fit(_stretched(known), roots, noise, _NARROW_STEPS)
        return cls(choice, choice_frame, place, Frame.fit(place.apply(known)), fame, bias)

    def fames(self, features: Features) -> np.ndarray:
        return self.fame.apply(_stretched(features))

    def places(self, features: Features) -> np.ndarray:
        return self.place_frame.directions(self.place.apply(features))


def _word_spreads(words: sp.csr_array, targets: np.ndarray) -> np.ndarray:
    """Return a wider prior for words whose texts' targets agree more than chance would have it."""
    by_word, centred = words.T.tocsr(), targets - targets.mean(axis=0)
    by_chance = by_word.power(2) @ np.square(centred).sum(axis=1) + np.float32(1e-12)
    spreads = (np.square(multiply(by_word, centred)).sum(axis=1) / by_chance).clip(0.5) ** 0.4
    return spreads / np.sqrt((words.power(2) @ spreads**2).mean() + np.float32(1e-12))


def _stretched(features: Features) -> Features:
    """Let words count for more in longer texts, whose fame varies more."""
    return features._replace(words=scale_rows(features.words, np.exp(features.length / 2)))
