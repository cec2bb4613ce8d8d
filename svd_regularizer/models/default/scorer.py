"""Serving a model trained by the default method."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.sparse import ratings_per_user, with_rows
from svd_regularizer.models.default import vectors
from svd_regularizer.models.default.factors import Factors
from svd_regularizer.models.default.features import FeatureScales, new_topics
from svd_regularizer.models.default.neighbours import find_neighbours, rare_word_index
from svd_regularizer.models.default.terms import Weights
from svd_regularizer.models.default.text_maps import TextMaps
from svd_regularizer.models.parts import Parts
from svd_regularizer.models.scores import Scores
from svd_regularizer.svd.fold_in import fold_in
from svd_regularizer.svd.parameters import SVD


@dataclass(frozen=True)
class DefaultScorer:
    """The two finished scores, and all it takes to score a new user or item in the same way."""

    likes: Scores
    lists: Scores
    like_weights: Weights
    list_weights: Weights
    choice: SVD
    opinion: SVD | None
    left_out_phi: Annotated[np.ndarray, "words topics"]
    scales: FeatureScales
    maps: TextMaps
    pools: dict[str, Annotated[np.ndarray, "_levels _width"]]
    words: Annotated[sp.csr_array, "items words"]
    places: Annotated[np.ndarray, "items factors"]

    def new_topics(self, counts: sp.csr_array, phi: np.ndarray) -> np.ndarray:
        return new_topics(counts, self.left_out_phi)

    def updated(
        self, data: Dataset, theta: np.ndarray, users: np.ndarray, items: np.ndarray
    ) -> "DefaultScorer":
        factors = self._factors(data).changed(
            data.ratings, lambda svd, rated: fold_in(svd.grown_to(rated.shape), rated, users, items)
        )
        counts = data.corpus.counts
        features = self.scales.apply(counts[items], theta[items])
        words = with_rows(self.words, items, features.words)
        neighbours = find_neighbours(features.words, items, rare_word_index(words))
        for_items = vectors.item_vectors(self.maps, factors, items, features, neighbours)
        places = with_rows(self.places, items, for_items["place"])

        histories, n_ratings = (
            vectors.histories(factors, users),
            ratings_per_user(data.ratings)[users],
        )
        topics = self.scales.topics(theta, np.diff(counts.indptr))
        own = vectors.own_vectors(factors, users, histories, places, topics)
        for_users = vectors.user_vectors(own, self.pools, data.user_levels[users], n_ratings)
        n_item_ratings = factors.n_item_ratings[items]
        changed = vectors.Vectors(
            for_users, for_items, histories, features.words, words, n_ratings, n_item_ratings
        )
        return replace(
            self,
            likes=self.likes.patched(users, items, self.like_weights.scores(changed)),
            lists=self.lists.patched(users, items, self.list_weights.scores(changed)),
            choice=factors.choice,
            opinion=factors.opinion,
            words=words,
            places=places,
        )

    def parts(self, data: Dataset, theta: np.ndarray, user: int, item: int) -> Parts:
        lists, rows = self.lists, np.array([user])
        widths = {"one": 1, **{name: pool.shape[1] for name, pool in self.pools.items()}}
        columns = self.list_weights.columns(widths)
        products = lists.users[user].astype(float) * lists.items[item]
        likes = vectors.histories(self._factors(data), rows)["likes"]
        weight = self.list_weights.for_user("liked places", ratings_per_user(data.ratings)[rows])
        past = np.zeros(len(theta))
        nearness = self.places[likes.indices] @ lists.items[item, columns["liked places"]]
        past[likes.indices] = weight * likes.data * nearness
        words = np.zeros(self.words.shape[1])
        if lists.words:
            words += (lists.words.profiles(rows) * lists.words.targets[[item]].toarray())[0]
        popularity, topics = products[columns["one"]].sum(), products[columns["liked topics"]]
        # The choice factors, and what attributes add to the user's places.
        similar_users = products.sum() - popularity - topics.sum() - past.sum()
        constant = (lists.items[:, columns["one"]] @ lists.users[user, columns["one"]]).mean()
        return Parts(constant, popularity - constant, similar_users, topics, words, past)

    def likeness(self, theta: np.ndarray, item: int) -> np.ndarray:
        by_place = self.places @ self.places[item]
        if not self.words.nnz:
            return by_place
        return (by_place + self.words @ self.words[[item]].toarray()[0]) / 2

    def _factors(self, data: Dataset) -> Factors:
        return Factors(data.ratings, self.choice, self.opinion)
