"""One user's scores for some items, split into what they come from."""

from dataclasses import dataclass, field

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.rows import Matrix, Rows, Selection
from svd_regularizer.data.sparse import scale_columns, scale_rows
from svd_regularizer.models.query import Query, WeighedTerm
from svd_regularizer.serving.live import LiveModel


@dataclass
class Parts:
    """Each array has a row for each item. All but the last two add up to the item's score."""

    by_rating: np.ndarray  # a column for each of the user's ratings
    popularity: np.ndarray  # against the usual item's
    constant: np.ndarray
    unsplit: np.ndarray
    content_by_rating: np.ndarray  # `by_column` once more, by the ratings that it comes from
    lift: np.ndarray  # how far all that is personal lies above the usual item's
    by_column: dict[str, Matrix] = field(default_factory=dict)  # of topics, words and attributes


def split_scores(model: LiveModel, query: Query, items: np.ndarray) -> Parts:
    """A term with a link is shared out in proportion to the parts of its product."""
    own, others = Selection(model.items_now, items), model.usual_items
    own_weights, other_weights = map(query.formula.item_weights, (own, others))
    by_rating, content_by_rating = np.zeros((2, len(items), len(query.history.partner_numbers)))
    popularity, constant, unsplit, lift = np.zeros((4, len(items)))
    parts = Parts(by_rating, popularity, constant, unsplit, content_by_rating, lift)
    for weighed in query.terms:
        term, columns, side = weighed
        scores = query.term_scores(weighed, own, own_weights)[:, 0]
        usual = query.term_scores(weighed, others, other_weights).mean(dtype=float)
        if term.kind in ("popularity", "constant"):
            popularity += scores - usual
            constant += usual
            continue
        assert side is not None
        lift += scores - usual
        targets, vector = own[term.item_side], side.columns[:, 0]
        scales = own_weights[:, columns.start] * query.user_weights[0, columns.start]
        if term.link:
            products = targets @ vector
            scales = np.divide(scores, products, out=np.zeros(len(items)), where=products != 0)
        shares = _by_rating(query, weighed, own) * scales[:, None]
        if term.kind == "ratings":
            by_rating += shares
            unsplit += scores - shares.sum(axis=1)
        else:
            content_by_rating += shares
            parts.by_column[term.kind] = _by_column(targets, vector, scales)
    return parts


def _by_rating(query: Query, weighed: WeighedTerm, items: Rows) -> np.ndarray:
    """Return items × ratings: the parts of a term's products, or zeros if it has none."""
    term, _, side = weighed
    targets = items[term.item_side]
    if side is not None and side.profile is not None:
        products = targets @ side.profile.vectors.T
        return (
            products.toarray() if sp.issparse(products) else products
        ) * side.profile.weights.data
    return term.shares(query.history, targets).T if term.shares else np.zeros((1, 1))


def _by_column(targets: Matrix, vector: np.ndarray, scales: np.ndarray) -> sp.csr_array:
    return scale_rows(scale_columns(sp.csr_array(targets), vector), scales)
