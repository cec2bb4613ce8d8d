"""The user vectors and item vectors that the terms of a score multiply."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from lda_baseline.runtime.threads import fill_rows, map_row_blocks
from svd_regularizer.data.patched import rows_in_use
from svd_regularizer.data.sparse import likes_of, ratings_per_user, scale_rows, with_values
from svd_regularizer.models.default.factors import Factors
from svd_regularizer.models.default.features import Features
from svd_regularizer.models.default.neighbours import RareWords, kinship, rated_shares
from svd_regularizer.models.default.pooling import attribute_effects, fit_pool
from svd_regularizer.models.default.text_maps import TextMaps
from svd_regularizer.svd.algebra import multiply, sigmoid

# Liking a popular item says less about a user than liking a niche one.
_POPULARITY_DISCOUNT = 0.3
_RATINGS_TO_TRUST_A_USER = 5, 100  # over the average user, and over users with their attributes
_RATINGS_TO_TRUST_SURPRISES = 20
_MOST_POOLED_USERS = 100_000  # plenty for an average at each level of an attribute

Named = dict[str, np.ndarray]


class UserVectors(NamedTuple):
    rows: np.ndarray
    named: Named
    histories: dict[str, sp.csr_array]  # these users × all items: a weight for each rating
    n_ratings: np.ndarray


class ItemVectors(NamedTuple):
    rows: np.ndarray
    named: Named
    n_ratings: np.ndarray


@dataclass(frozen=True)
class VectorMaker:
    """Makes the vectors of any users and items, at a cost that depends on those alone."""

    factors: Factors
    features: Features
    rare_words: RareWords
    user_levels: sp.csr_array
    maps: TextMaps
    places: np.ndarray
    pools: Named  # what attributes say about each user vector

    @classmethod
    def fit(
        cls, factors: Factors, features: Features, rare_words: RareWords, user_levels: sp.csr_array
    ) -> "VectorMaker":
        maps, shape = TextMaps.fit(features, factors), factors.choice.item_factors.shape
        places = fill_rows(lambda rows: maps.places(features.take(rows)), shape)
        maker = cls(factors, features, rare_words, user_levels, maps, places, {})
        raters = np.flatnonzero(ratings_per_user(factors.ratings))
        raters = raters[:: -(-len(raters) // _MOST_POOLED_USERS)]
        own, levels = maker._own_vectors(raters).named, user_levels[raters]
        return replace(maker, pools={name: fit_pool(levels, own[name]) for name in own})

    def users(self, rows: np.ndarray) -> UserVectors:
        """Add the average user and the attributes' effects, more so with fewer own ratings."""
        own, levels = self._own_vectors(rows), self.user_levels[rows]
        average, group = (
            (n / (n + own.n_ratings)).astype("f")[:, None] for n in _RATINGS_TO_TRUST_A_USER
        )
        named = {name: own.named[name] + average * pool[0] for name, pool in self.pools.items()}
        if levels.nnz:
            for name, pool in self.pools.items():
                named[name] += group * attribute_effects(levels, pool)
        return own._replace(named={**named, "one": np.ones((len(rows), 1), np.float32)})

    def items(self, rows: np.ndarray) -> ItemVectors:
        blocks = map_row_blocks(lambda block: self._item_vectors(rows[block]), len(rows))
        named = {name: np.vstack([block[name] for block in blocks]) for name in blocks[0]}
        return ItemVectors(rows, named, self.factors.n_item_ratings[rows])

    def _item_vectors(self, rows: np.ndarray) -> Named:
        factors, maps, features = self.factors, self.maps, self.features.take(rows)
        neighbours = self.rare_words.neighbours(features.words, rows)
        shares = rated_shares(neighbours, factors.n_item_ratings)
        near = _weighted_sums(shares, factors.choice.item_factors)
        choice, is_rated = factors.choice.item_factors[rows], factors.n_item_ratings[rows] > 0
        items = {
            "one": np.ones((len(rows), 1), np.float32),
            "length": features.length[:, None],
            "topics": features.topics,
            "choice": choice,
            "text choice": maps.choice.apply(features),
            "near choice": near - shares.sum(axis=1)[:, None] * maps.choice_frame.centre,
            "fame": maps.fames(features),
            "kinship": kinship(neighbours)[:, None],
            "place": self.places[rows],
            "own place": maps.choice_frame.directions(choice) * is_rated[:, None],
        }
        if factors.opinion and maps.bias:
            items["bias"] = factors.opinion.item_bias[rows][:, None]
            items["text bias"] = maps.bias.apply(features)
            items["opinion"] = factors.opinion.item_factors[rows]
        return items

    def _own_vectors(self, rows: np.ndarray) -> UserVectors:
        """Return what their own ratings say about these users."""
        factors, ratings = self.factors, self.factors.ratings[rows]
        weights = histories(factors, rows, ratings)
        named = {
            "choice": factors.choice.user_factors[rows],
            "liked places": _weighted_sums(weights["likes"], self.places),
            "liked topics": _weighted_sums(weights["likes"], self.features.topics),
        }
        if factors.opinion:
            named["bias"] = factors.opinion.user_bias[rows][:, None]
            named["opinion"] = factors.opinion.user_factors[rows]
            named["surprising places"] = _weighted_sums(weights["surprises"], self.places)
        return UserVectors(rows, named, weights, ratings_per_user(ratings))


def histories(factors: Factors, rows: np.ndarray, ratings: sp.csr_array) -> dict[str, sp.csr_array]:
    """Weigh each like, and each rating by how far it is from what the two biases expect."""
    likes, opinion = likes_of(ratings), factors.opinion
    popularity = factors.n_item_ratings[likes.indices].astype(np.float32)
    likes = with_values(likes, popularity**-_POPULARITY_DISCOUNT)
    weights = {"likes": scale_rows(likes, likes.sum(axis=1).clip(1e-9) ** -0.5)}
    if opinion:
        n_ratings = ratings_per_user(ratings)
        biases = opinion.user_bias[rows].repeat(n_ratings) + opinion.item_bias[ratings.indices]
        surprises = with_values(ratings, (ratings.data > 0) - sigmoid(opinion.mean + biases))
        scale = (n_ratings + _RATINGS_TO_TRUST_SURPRISES) ** -0.5
        weights["surprises"] = scale_rows(surprises, scale)
    return weights


def widths_of(pools: Named) -> dict[str, int]:
    """Return the width of each user vector."""
    return {"one": 1, **{name: pool.shape[1] for name, pool in pools.items()}}


def _weighted_sums(weights: sp.csr_array, vectors: Any) -> np.ndarray:
    return multiply(*rows_in_use(weights, vectors))
