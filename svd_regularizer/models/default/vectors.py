"""The user vectors and item vectors that the terms of a score multiply."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from svd_regularizer.data.sparse import likes_of, ratings_per_user, scale_rows, with_values
from svd_regularizer.models.default.factors import Factors
from svd_regularizer.models.default.features import Features
from svd_regularizer.models.default.neighbours import rated_shares
from svd_regularizer.models.default.pooling import fit_pool, pooled
from svd_regularizer.models.default.text_maps import TextMaps
from svd_regularizer.svd.algebra import multiply

# Liking a popular item says less about a user than liking a niche one.
_POPULARITY_DISCOUNT = 0.3
_RATINGS_TO_TRUST_A_USER, _RATINGS_TO_TRUST_SURPRISES = 5, 20


@dataclass(frozen=True)
class Vectors:
    users: dict[str, np.ndarray]
    items: dict[str, np.ndarray]
    histories: dict[str, sp.csr_array]  # users × items: a weight for each rating
    words: sp.csr_array
    n_user_ratings: np.ndarray
    n_item_ratings: np.ndarray


def make_vectors(
    factors: Factors, features: Features, neighbours: sp.csr_array, user_levels: sp.csr_array
) -> Vectors:
    maps, n_ratings = TextMaps.fit(features, factors), ratings_per_user(factors.ratings)
    items = _item_vectors(maps, factors, features, neighbours)
    histories = _histories(factors)
    users = {
        "choice": factors.choice.user_factors,
        "liked places": multiply(histories["likes"], items["place"]),
        "liked topics": multiply(histories["likes"], items["topics"]),
    }
    if factors.opinion:
        users["bias"] = factors.opinion.user_bias[:, None]
        users["opinion"] = factors.opinion.user_factors
        users["surprising places"] = multiply(histories["surprises"], items["place"])
    doubt = (_RATINGS_TO_TRUST_A_USER / (_RATINGS_TO_TRUST_A_USER + n_ratings)).astype("f")
    for name, own in users.items():
        pool = fit_pool(user_levels[n_ratings > 0], own[n_ratings > 0])
        users[name] = own + doubt[:, None] * pooled(user_levels, pool)
    users["one"] = np.ones((len(n_ratings), 1), np.float32)
    return Vectors(users, items, histories, features.words, n_ratings, factors.n_item_ratings)


def _item_vectors(
    maps: TextMaps, factors: Factors, features: Features, neighbours: sp.csr_array
) -> dict[str, np.ndarray]:
    choice, is_rated = factors.choice.item_factors, factors.n_item_ratings > 0
    shares = rated_shares(neighbours, is_rated)
    near = multiply(shares, choice) - shares.sum(axis=1)[:, None] * maps.choice_frame.centre
    items = {
        "one": np.ones((len(choice), 1), np.float32),
        "length": features.length[:, None],
        "topics": features.topics,
        "choice": choice,
        "text choice": maps.choice.apply(features),
        "near choice": near,
        "fame": maps.fames(features),
        "kinship": np.sqrt(neighbours.max(axis=1).toarray())[:, None],
        "place": maps.places(features),
        "own place": maps.choice_frame.directions(choice) * is_rated[:, None],
    }
    if factors.opinion and maps.bias:
        items["bias"] = factors.opinion.item_bias[:, None]
        items["text bias"] = maps.bias.apply(features)
        items["opinion"] = factors.opinion.item_factors
    return items


def _histories(factors: Factors) -> dict[str, sp.csr_array]:
    """Weigh each like, and each rating by how far it is from what the two biases expect."""
    ratings, opinion, likes = factors.ratings, factors.opinion, likes_of(factors.ratings)
    likes = with_values(likes, factors.n_item_ratings[likes.indices] ** -_POPULARITY_DISCOUNT)
    histories = {"likes": scale_rows(likes, likes.sum(axis=1).clip(1e-9) ** -0.5)}
    if opinion:
        n_ratings = ratings_per_user(ratings)
        biases = opinion.user_bias.repeat(n_ratings) + opinion.item_bias[ratings.indices]
        surprises = with_values(ratings, (ratings.data > 0) - expit(opinion.mean + biases))
        scale = (n_ratings + _RATINGS_TO_TRUST_SURPRISES) ** -0.5
        histories["surprises"] = scale_rows(surprises, scale)
    return histories
