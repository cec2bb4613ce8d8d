"""The user vectors and item vectors that the terms of a score multiply."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from svd_regularizer.data.sparse import likes_of, ratings_per_user, scale_rows, with_values
from svd_regularizer.models.default.factors import Factors
from svd_regularizer.models.default.features import Features
from svd_regularizer.models.default.neighbours import rated_shares
from svd_regularizer.models.default.pooling import attribute_effects, fit_pool
from svd_regularizer.models.default.text_maps import TextMaps
from svd_regularizer.svd.algebra import multiply

# Liking a popular item says less about a user than liking a niche one.
_POPULARITY_DISCOUNT = 0.3
_RATINGS_TO_TRUST_A_USER = 5, 100  # over the average user, and over users with their attributes
_RATINGS_TO_TRUST_SURPRISES = 20


Named = dict[str, np.ndarray]
Rows = np.ndarray | slice


@dataclass(frozen=True)
class Vectors:
    """Vectors for some users and some items."""

    users: Named
    items: Named
    histories: dict[str, sp.csr_array]  # these users × all items: a weight for each rating
    words: sp.csr_array
    all_words: sp.csr_array
    n_user_ratings: np.ndarray
    n_item_ratings: np.ndarray


def fit_vectors(
    factors: Factors, features: Features, neighbours: sp.csr_array, user_levels: sp.csr_array
) -> tuple[TextMaps, Named, Vectors]:
    """Return the text maps, what attributes say about each user vector, and everyone's vectors."""
    maps, n_ratings = TextMaps.fit(features, factors), ratings_per_user(factors.ratings)
    items = item_vectors(maps, factors, slice(None), features, neighbours)
    weights = histories(factors, slice(None))
    own = own_vectors(factors, slice(None), weights, items["place"], items["topics"])
    is_rater = n_ratings > 0
    pools = {name: fit_pool(user_levels[is_rater], own[name][is_rater]) for name in own}
    users, words = user_vectors(own, pools, user_levels, n_ratings), features.words
    return (
        maps,
        pools,
        Vectors(users, items, weights, words, words, n_ratings, factors.n_item_ratings),
    )


def item_vectors(
    maps: TextMaps, factors: Factors, rows: Rows, features: Features, neighbours: sp.csr_array
) -> Named:
    """`features` and `neighbours` are those of the items in `rows`."""
    choice, is_rated = factors.choice.item_factors, factors.n_item_ratings > 0
    shares = rated_shares(neighbours, is_rated)
    near = multiply(shares, choice) - shares.sum(axis=1)[:, None] * maps.choice_frame.centre
    items = {
        "one": np.ones((len(near), 1), np.float32),
        "length": features.length[:, None],
        "topics": features.topics,
        "choice": choice[rows],
        "text choice": maps.choice.apply(features),
        "near choice": near,
        "fame": maps.fames(features),
        "kinship": np.sqrt(neighbours.max(axis=1).toarray())[:, None],
        "place": maps.places(features),
        "own place": maps.choice_frame.directions(choice[rows]) * is_rated[rows, None],
    }
    if factors.opinion and maps.bias:
        items["bias"] = factors.opinion.item_bias[rows, None]
        items["text bias"] = maps.bias.apply(features)
        items["opinion"] = factors.opinion.item_factors[rows]
    return items


def histories(factors: Factors, rows: Rows) -> dict[str, sp.csr_array]:
    """Weigh each like, and each rating by how far it is from what the two biases expect."""
    ratings, opinion = factors.ratings[rows], factors.opinion
    likes = likes_of(ratings)
    likes = with_values(likes, factors.n_item_ratings[likes.indices] ** -_POPULARITY_DISCOUNT)
    weights = {"likes": scale_rows(likes, likes.sum(axis=1).clip(1e-9) ** -0.5)}
    if opinion:
        n_ratings = ratings_per_user(ratings)
        biases = opinion.user_bias[rows].repeat(n_ratings) + opinion.item_bias[ratings.indices]
        surprises = with_values(ratings, (ratings.data > 0) - expit(opinion.mean + biases))
        scale = (n_ratings + _RATINGS_TO_TRUST_SURPRISES) ** -0.5
        weights["surprises"] = scale_rows(surprises, scale)
    return weights


def own_vectors(
    factors: Factors,
    rows: Rows,
    weights: dict[str, sp.csr_array],
    places: np.ndarray,
    topics: np.ndarray,
) -> Named:
    """Return what their own ratings say about the users in `rows`, with histories `weights`."""
    users = {
        "choice": factors.choice.user_factors[rows],
        "liked places": multiply(weights["likes"], places),
        "liked topics": multiply(weights["likes"], topics),
    }
    if factors.opinion:
        users["bias"] = factors.opinion.user_bias[rows, None]
        users["opinion"] = factors.opinion.user_factors[rows]
        users["surprising places"] = multiply(weights["surprises"], places)
    return users


def user_vectors(own: Named, pools: Named, levels: sp.csr_array, n_ratings: np.ndarray) -> Named:
    """Add the average user and the attributes' effects, the more so the fewer ratings they have."""
    average, group = ((n / (n + n_ratings)).astype("f")[:, None] for n in _RATINGS_TO_TRUST_A_USER)
    users = {
        name: own[name] + average * pools[name][0] + group * attribute_effects(levels, pools[name])
        for name in own
    }
    return {**users, "one": np.ones((len(n_ratings), 1), np.float32)}
