"""Serving a model trained by the default method."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.patched import by_rows, knowing, whole, with_rows, with_shape
from svd_regularizer.data.sparse import likes_of, ratings_per_user
from svd_regularizer.models.default.factors import Factors
from svd_regularizer.models.default.features import Features, FeatureScales, OnDemand
from svd_regularizer.models.default.neighbours import RareWords
from svd_regularizer.models.default.scoring import finished_scores
from svd_regularizer.models.default.terms import Weights
from svd_regularizer.models.default.text_maps import TextMaps
from svd_regularizer.models.default.vectors import VectorMaker, histories, widths_of
from svd_regularizer.models.parts import Parts, typical_items
from svd_regularizer.models.scores import Scores
from svd_regularizer.svd.fold_in import fold_in_items, fold_in_users, with_room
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

    @cached_property
    def rare_words(self) -> RareWords:
        return RareWords.of(whole(self.words))

    def new_topics(self, counts: sp.csr_array, phi: np.ndarray) -> np.ndarray:
        from svd_regularizer.models.default.left_out import new_topics  # it loads Numba

        return new_topics(counts, self.left_out_phi)

    def updated(
        self, data: Dataset, theta: np.ndarray, users: np.ndarray, items: np.ndarray
    ) -> "DefaultScorer":
        def folded(svd: SVD, part: Any) -> SVD:
            svd = fold_in_users(
                with_room(svd, data.ratings.shape), users, part(data.ratings[users])
            )
            return fold_in_items(svd, items, part(data.by_item.take(items)))

        def features_of(rows: np.ndarray) -> Features:
            return self.scales.apply(data.corpus.counts[rows], theta[rows])

        choice = folded(self.choice, likes_of)
        opinion = self.opinion and folded(self.opinion, lambda ratings: ratings)
        changed, words = features_of(items), with_shape(self.words, data.corpus.counts.shape)
        unread = np.flatnonzero(np.diff(words[items].indptr) == 0)
        words = with_rows(words, items[unread], changed.words[unread])
        topics: Any = OnDemand(features_of, "topics")
        length: Any = OnDemand(features_of, "length")
        maker = VectorMaker(
            Factors(data.ratings, data.by_item.sizes, choice, opinion),
            Features(words, topics, length),
            self.rare_words.with_texts(changed.words[unread], items[unread], len(theta)),
            data.user_levels,
            self.maps,
            with_rows(self.places, items, self.maps.places(changed)),
            self.pools,
        )
        likes, lists = finished_scores(maker, self.like_weights, self.list_weights, users, items)
        scorer = replace(
            self,
            likes=self.likes.patched(users, items, likes),
            lists=self.lists.patched(users, items, lists),
            choice=choice,
            opinion=opinion,
            words=words,
            places=maker.places,
        )
        return knowing(scorer, rare_words=maker.rare_words)

    def parts(self, data: Dataset, theta: np.ndarray, user: int, item: int) -> Parts:
        lists, rows = self.lists, np.array([user])
        columns = self.list_weights.columns(widths_of(self.pools))
        for_user, for_item, ratings = lists.users[user], lists.items[item], data.ratings[rows]
        products = for_user.astype(float) * for_item
        factors = Factors(data.ratings, data.by_item.sizes, self.choice, self.opinion)
        likes = histories(factors, rows, ratings)["likes"]
        weight = self.list_weights.for_user("liked places", ratings_per_user(ratings))
        past = np.zeros(ratings.nnz)
        nearness = self.places[likes.indices] @ for_item[columns["liked places"]]
        past[ratings.data > 0] = weight * likes.data * nearness
        words = np.zeros(self.words.shape[1])
        if lists.words:
            own = lists.words.words[[item]].toarray()[0] * lists.words.weights[item]
            words += lists.words.profiles(rows)[:, 0] * own
        popularity, topics = products[columns["one"]].sum(), products[columns["liked topics"]]
        # The choice factors, and what attributes add to the user's places.
        similar_users = products.sum() - popularity - topics.sum() - past.sum()
        appeals = lists.items[:, columns["one"]][typical_items(len(theta))]
        constant = (appeals @ for_user[columns["one"]]).mean()
        return Parts(constant, popularity - constant, similar_users, topics, words, past)

    def likeness(self, theta: np.ndarray, item: int) -> np.ndarray:
        place, own = self.places[item], self.words[[item]].toarray()[0]
        by_place = by_rows(self.places, lambda places: places @ place)
        if not self.scales.idf.any():
            return by_place
        return (by_place + by_rows(self.words, lambda words: words @ own)) / 2
