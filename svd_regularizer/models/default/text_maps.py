"""Linear maps from an item's text to what its ratings would say about it."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
import scipy.sparse as sp

from lda_baseline.runtime.threads import fill_rows, map_row_blocks, map_tasks, matmul, sum_rows
from svd_regularizer.data.sparse import likes_of, ratings_per_item, scale_rows, squared, with_values
from svd_regularizer.models.default.factors import Factors
from svd_regularizer.models.default.features import Features, unit_rows
from svd_regularizer.models.default.ridge import fit_ridge
from svd_regularizer.svd.algebra import multiply, multiply_transposed

# Prior spreads of the weights of a constant, length and its square, and a topic; a word's is one.
_SHAPE_SPREADS, _TOPIC_SPREAD = (10, 0.3, 0.15), 0.15
_CHOICE_NOISE, _CHOICE_STEPS = 5.0, 6
_FAME_NOISE, _BIAS_NOISE, _RATINGS_TO_TRUST_A_BIAS = 1.5, 0.7, 20
_NARROW_STEPS = 15  # steps are cheap with one target
_WORD_SHRINKAGE = 0.5


class LinearMap(NamedTuple):
    words: Annotated[np.ndarray, "words _outputs"]
    dense: Annotated[np.ndarray, "dense_features _outputs"]

    def apply(self, features: Features) -> np.ndarray:
        return multiply(features.words, self.words) + matmul(features.dense(), self.dense)


class Frame(NamedTuple):
    """Centres vectors and half whitens them, so that niche directions count beside broad ones."""

    centre: Annotated[np.ndarray, "factors"]
    axes: Annotated[np.ndarray, "factors factors"]

    @classmethod
    def fit(cls, vectors: np.ndarray, rows: np.ndarray) -> "Frame":
        """Fit to these `rows` of `vectors`."""
        total = sum_rows(lambda block: vectors[rows[block]].sum(axis=0), len(rows))
        centre = (total / len(rows)).astype(np.float32)

        def scatter(block: slice) -> np.ndarray:
            centred = vectors[rows[block]] - centre
            return centred.T @ centred

        variances, axes = np.linalg.eigh(sum_rows(scatter, len(rows)))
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
        choice, fame, *bias = _RatedTexts(features, rated).fit_maps(factors)
        shape = len(features.length), factors.choice.n_factors
        predicted = fill_rows(lambda rows: choice.apply(features.take(rows)), shape)
        frame = Frame.fit(predicted, rated)
        place, place_frame = choice, frame
        if features.words.nnz:
            # A word stands where its texts do, rated or not. That steadies rare words.
            map_row_blocks(
                lambda rows: np.copyto(predicted[rows], frame.directions(predicted[rows])), shape[0]
            )
            words = multiply_transposed(features.words, predicted)
            words /= features.words.sum(axis=0)[:, None] + np.float32(_WORD_SHRINKAGE)
            place = LinearMap(words, np.zeros_like(choice.dense))
            place_frame = Frame.fit(multiply(features.words, words), rated)
        return cls(choice, frame, place, place_frame, fame, bias[0] if bias else None)

    def fames(self, features: Features) -> np.ndarray:
        return self.fame.apply(features._replace(words=_stretched(features.words, features.length)))

    def places(self, features: Features) -> np.ndarray:
        return self.place_frame.directions(self.place.apply(features))


class _RatedTexts:
    """The features of the rated items, from which each map is learned."""

    def __init__(self, features: Features, rated: np.ndarray) -> None:
        topic_spread = _TOPIC_SPREAD if features.words.nnz else 1
        spreads = np.r_[_SHAPE_SPREADS, [topic_spread] * features.topics.shape[1]].astype("f")
        self._rated, self._spreads = rated, spreads
        self._words, self._length = features.words[rated], features.length[rated]
        self._dense = fill_rows(
            lambda rows: features.dense(rated[rows]) * spreads, (len(rated), len(spreads))
        )

    def fit_maps(self, factors: Factors) -> list[LinearMap]:
        """Return the maps to choice, to fame and, if there is an opinion, to its bias."""
        rated = self._rated
        # On a log scale the few items that draw most likes would count no more than the rest.
        roots = np.sqrt(ratings_per_item(likes_of(factors.ratings))[rated, None])
        roots = (roots - roots.mean()) / (roots.std() + 1e-9)
        choice = self._choice_map(factors.choice.item_factors[rated])
        narrow = [(_stretched(self._words, self._length), roots, np.full(len(rated), _FAME_NOISE))]
        if factors.opinion:
            noise = _BIAS_NOISE * (1 + _RATINGS_TO_TRUST_A_BIAS / factors.n_item_ratings[rated])
            narrow.append((self._words, factors.opinion.item_bias[rated, None], noise))
        return [choice, *map_tasks(lambda task: self._map(*task, _NARROW_STEPS), narrow)]

    def _choice_map(self, targets: np.ndarray) -> LinearMap:
        spreads, noise = _word_spreads(self._words, targets), np.full(len(targets), _CHOICE_NOISE)
        words = with_values(self._words, self._words.data * spreads[self._words.indices])
        choice = self._map(words, targets, noise, _CHOICE_STEPS)
        choice.words[:] *= spreads[:, None]
        return choice

    def _map(
        self, words: sp.csr_array, targets: np.ndarray, noise: np.ndarray, n_steps: int
    ) -> LinearMap:
        for_words, for_dense = fit_ridge(words, self._dense, targets, noise, n_steps)
        return LinearMap(for_words, for_dense * self._spreads[:, None])


def _word_spreads(words: sp.csr_array, targets: np.ndarray) -> np.ndarray:
    """Return a wider prior for words whose texts' targets agree more than chance would have it."""
    centred, squares = targets - targets.mean(axis=0), squared(words)
    by_chance = squares.T @ np.einsum("ij,ij->i", centred, centred) + np.float32(1e-12)
    sums = multiply_transposed(words, centred)
    spreads = (np.einsum("ij,ij->i", sums, sums) / by_chance).clip(0.5) ** 0.4
    return spreads / np.sqrt((squares @ spreads**2).mean() + np.float32(1e-12))


def _stretched(words: sp.csr_array, length: np.ndarray) -> sp.csr_array:
    """Let words count for more in longer texts, whose fame varies more."""
    return scale_rows(words, np.exp(length / 2))
