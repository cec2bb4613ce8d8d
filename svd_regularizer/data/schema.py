"""The user's three tables, and how a fit read them."""

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd

from svd_regularizer.data.embeddings import Encoder
from svd_regularizer.data.events import SMALLEST_WEIGHT, EventWeights
from svd_regularizer.data.item_columns import ItemColumns, parse_items
from svd_regularizer.data.ratings import check_has_likes, parse_ratings, read_totals
from svd_regularizer.data.saved import Saved
from svd_regularizer.data.tables import distinct_ids, find_columns, in_pandas, standard_columns
from svd_regularizer.data.times import TimeScale
from svd_regularizer.data.users import UserClusters, parse_users


@dataclass(frozen=True)
class Tables:
    """The tables as their parsers return them, and the settings that those used."""

    items: pd.DataFrame
    ratings: pd.DataFrame
    users: pd.DataFrame
    like_from: float | None
    event_weights: EventWeights
    names: dict[str, dict[str, str]]  # in each table, from a column's standard name to the user's

    @classmethod
    def parse(
        cls,
        items: Any,
        ratings: pd.DataFrame,
        users: pd.DataFrame | None = None,
        like_from: float | None = None,
        event_weights: EventWeights = None,
        encoder: Encoder | None = None,
    ) -> "Tables":
        items, ratings, users = map(in_pandas, (items, ratings, users))
        parsed_ratings = parse_ratings(ratings, like_from, event_weights)
        check_has_likes(parsed_ratings)
        parsed_users, parsed_items = parse_users(users), parse_items(items, encoder)
        names = {
            name: dict(zip(map(str, standard_columns(table, name)), map(str, table), strict=True))
            for name, table in (("items", items), ("ratings", ratings), ("users", users))
            if isinstance(table, pd.DataFrame)
        }
        if event_weights is not None:
            event_weights = {str(kind): float(weight) for kind, weight in event_weights.items()}
        return cls(parsed_items, parsed_ratings, parsed_users, like_from, event_weights, names)


class LaterRatings(NamedTuple):
    """An update's distinct ids, and arrays with one entry for each pair."""

    user_ids: pd.Index
    users: np.ndarray  # places in `user_ids`
    item_ids: pd.Index
    items: np.ndarray  # places in `item_ids`
    weights: np.ndarray  # as from `Schema.weights_of`
    times: np.ndarray  # as from `Schema.times_of`
    is_rating: np.ndarray  # whether the pair's total replaces an earlier one

    def without_items(self, places: np.ndarray) -> "LaterRatings":
        is_kept = ~np.isin(self.items, places)
        kept_items, items = np.unique(self.items[is_kept], return_inverse=True)
        others = self.weights[is_kept], self.times[is_kept], self.is_rating[is_kept]
        return LaterRatings(
            self.user_ids, self.users[is_kept], self.item_ids[kept_items], items, *others
        )


_NO_IDS = pd.RangeIndex(0), np.zeros(0, int)
_NO_RATINGS = LaterRatings(*_NO_IDS, *_NO_IDS, np.zeros(0, "f"), np.zeros(0), np.zeros(0, bool))


@dataclass(frozen=True)
class Schema:
    """What later tables need in order to be read as the fit's were."""

    like_from: Annotated[float | None, Saved("like_from")]
    event_weights: Annotated[EventWeights, Saved("event_weights")]
    typical_weight: Annotated[float, Saved("typical_weight")]  # the median like's
    names: Annotated[dict[str, dict[str, str]], Saved("names")]  # as in `Tables`
    times: Annotated[TimeScale, Saved("times")]
    item_columns: Annotated[ItemColumns, Saved("item_columns")]
    clustering: Annotated[UserClusters, Saved("clustering")]

    @classmethod
    def learn(cls, tables: Tables, random_state: int | None) -> "Schema":
        ratings = tables.ratings
        typical = ratings["weight"][ratings["rating"]].median() if "weight" in ratings else 1
        return cls(
            like_from=tables.like_from,
            event_weights=tables.event_weights,
            typical_weight=float(typical),
            names=tables.names,
            times=TimeScale.learn(ratings.get("timestamp"), tables.items.get("published")),
            item_columns=ItemColumns.learn(tables.items),
            clustering=UserClusters.learn(tables.users, random_state),
        )

    def parse_later(self, ratings: pd.DataFrame | None) -> LaterRatings:
        """Parse an update. Where it lacks the fit's weights, each row is a typical one."""
        ratings, names = in_pandas(ratings), self.names["ratings"]
        if ratings is None or (isinstance(ratings, pd.DataFrame) and not len(ratings)):
            return _NO_RATINGS
        weight = self.typical_weight if "weight" in names else 1
        totals = read_totals(ratings, self.like_from, self.event_weights, names, weight)
        return LaterRatings(
            *distinct_ids(totals.user_id),
            *distinct_ids(totals.item_id),
            self._signed(np.maximum(np.abs(totals.values), SMALLEST_WEIGHT), totals.values > 0),
            self._numbers(totals.timestamp, len(totals.values)).copy(),
            totals.is_rating,
        )

    def check_has_texts(self, items: Any) -> None:
        """Refuse a correction that would wipe the texts, as it brings only titles."""
        table = in_pandas(items)
        if isinstance(table, pd.DataFrame) and "text" in self.names.get("items", ()):
            find_columns(table, "items, which replaces each item whole,", ["text"])

    def weights_of(self, ratings: pd.DataFrame) -> np.ndarray:
        """Return the signed weights of parsed ratings, on a scale where a typical like is 1."""
        return self._signed(np.asarray(ratings.get("weight", 1), np.float32), ratings["rating"])

    def times_of(self, ratings: pd.DataFrame) -> np.ndarray:
        return self._numbers(ratings.get("timestamp"), len(ratings))

    def _signed(self, sizes: np.ndarray, is_like: np.ndarray) -> np.ndarray:
        sizes = np.maximum(sizes / np.float32(self.typical_weight), SMALLEST_WEIGHT)
        return np.where(is_like, sizes, -sizes)

    def _numbers(self, times: pd.Series | None, n_rows: int) -> np.ndarray:
        return np.broadcast_to(np.nan, n_rows) if times is None else self.times.numbers(times)
