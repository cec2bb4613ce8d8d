"""Lists as users get them: the best items, varied and given reasons on request."""

from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lda_baseline.runtime.checks import check_positive_integers
from svd_regularizer.limits import check_memory
from svd_regularizer.models.query import Query
from svd_regularizer.serving.diversity import diversified, pool_size
from svd_regularizer.serving.listing import Choice, best_items, best_items_in_full
from svd_regularizer.serving.live import LiveModel
from svd_regularizer.serving.reasons import reasons_for

_BYTES_PER_LISTED_ITEM, _BYTES_WORTH_CHECKING = 64, 2**22
_LONGEST_VARIED_LIST = 1000  # every pair in its pool is compared


class Wanted(NamedTuple):
    k: int
    diversity: float
    reasons: bool
    is_one_off: bool  # whether the process ends after this list

    def check(self) -> None:
        check_positive_integers(k=self.k)
        if not isinstance(self.diversity, Real) or not 0 <= float(self.diversity) <= 1:
            raise ValueError(f"diversity must be a number from 0 to 1; got {self.diversity!r}.")
        if self.diversity and self.k > _LONGEST_VARIED_LIST:
            raise ValueError(
                f"With diversity, k may be at most {_LONGEST_VARIED_LIST}; got {self.k}."
            )


def make_lists(
    model: LiveModel,
    query_of: Callable[[slice], Query],
    n_users: int,
    choice: Choice,
    wanted: Wanted,
) -> tuple[np.ndarray, dict[str, Any]]:
    """Return the place of each row's user, and the table's other columns."""
    wanted.check()
    n_found = pool_size(wanted.k) if wanted.diversity else int(wanted.k)
    n_bytes = _BYTES_PER_LISTED_ITEM * n_users * min(n_found, choice.most(model.items.n_rows))
    if n_bytes > _BYTES_WORTH_CHECKING:
        check_memory(n_bytes, f"Listing {wanted.k} items for each user", "Ask for fewer at a time.")
    if wanted.is_one_off and n_users == 1 and choice.is_the_same_for_all:
        users, items, ranks, scores = best_items_in_full(model, query_of(slice(1)), n_found, choice)
    else:
        users, items, ranks, scores = best_items(model, query_of, n_users, n_found, choice)
    extras: dict[str, Any] = {}
    if wanted.diversity or wanted.reasons:
        kept, reasons = _refined(model, query_of, users, items, wanted)
        users, items, scores = users[kept], items[kept], scores[kept]
        ranks = np.arange(1, len(users) + 1) - users.searchsorted(users)
        extras = {"reason": pd.Series(reasons, dtype="str").array} if wanted.reasons else {}
    columns = {"item_id": model.item_ids[items], "rank": ranks, "score": scores.astype(float)}
    return users, columns | extras


def _refined(
    model: LiveModel,
    query_of: Callable[[slice], Query],
    users: np.ndarray,
    items: np.ndarray,
    wanted: Wanted,
) -> tuple[np.ndarray, list[str]]:
    """Return the rows that stay, in their new order, and any reasons."""
    kept, reasons = [np.zeros(0, int)], list[str]()
    for user in np.unique(users):
        rows, query = (
            np.arange(*users.searchsorted([user, user + 1])),
            query_of(slice(user, user + 1)),
        )
        if wanted.diversity:
            rated = query.history.partner_numbers
            rows = rows[diversified(model, items[rows], rated, wanted.k, wanted.diversity)]
        if wanted.reasons:
            reasons += reasons_for(model, query, items[rows])
        kept.append(rows)
    return np.concatenate(kept), reasons
