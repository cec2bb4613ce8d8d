"""Numba kernels that find users' best items exactly, without working out most of the scores.

An item's traits are cheap to add up. Each other term is a product with a user side, and is at most
the user's bound times the item's reach, by the Cauchy–Schwarz inequality. Terms are worked out one
after another, each only for the items that could still reach the `k` best scores found so far.
"""

from typing import Any

import numpy as np

from lda_baseline.runtime.compiled import inlined, jit

NO_LINK, ROOT, ARCSINH = range(3)
ZERO, UNIT, LOWEST = np.float32(0), np.float32(1), np.float32(-3e38)
ONE = np.uint64(1)
# Rounding must not drop an item whose bound is tight.
_MARGIN = np.float32(1e-3)


@inlined
def _place(row: int, log: Any) -> np.uint64:
    """Return where a version keeps a row. A plain matrix has an empty log."""
    latest, previous, n_places = log
    if not n_places:
        return np.uint64(row)
    place = latest[np.uint64(row)]
    while place >= n_places:
        place = previous[np.uint64(place)]
    return np.uint64(place)


@inlined
def _linked(link: int, product: np.float32) -> np.float32:
    if link == NO_LINK or product == ZERO:
        return product
    if link == ROOT:
        return np.sqrt(max(product, ZERO))
    return np.copysign(np.log(abs(product) + np.sqrt(product * product + UNIT)), product)


@inlined
def _is_below(score: float, place: int, other_score: float, other_place: int) -> bool:
    return score < other_score or (score == other_score and place > other_place)


@jit
def _sink(scores: np.ndarray, places: np.ndarray, size: int, score: float, place: int) -> None:
    """Put an item in place of the lowest in a heap of this size."""
    at = 0
    while 2 * at + 1 < size:
        child, other = 2 * at + 1, min(2 * at + 2, size - 1)
        if _is_below(scores[other], places[other], scores[child], places[child]):
            child = other
        if not _is_below(scores[child], places[child], score, place):
            break
        scores[at], places[at], at = scores[child], places[child], child
    scores[at], places[at] = score, place


@jit
def _keep_highest(
    scores: np.ndarray, places: np.ndarray, estimates: np.ndarray, chosen: np.ndarray
) -> None:
    for place in chosen:
        if estimates[place] >= scores[0] and _is_below(
            scores[0], places[0], estimates[place], place
        ):
            _sink(scores, places, len(scores), estimates[place], place)


@jit
def _start(
    weights: np.ndarray, values: np.ndarray, first: int, totals: np.ndarray, n_items: int
) -> None:
    """Set `totals` to the weighted sum of the rows of `values`, from column `first` on."""
    for place in range(np.uint64(n_items)):
        totals[place] = ZERO
    for row in range(len(weights)):
        weight, line = weights[row], values[row, first:]
        if weight != ZERO:
            for place in range(np.uint64(n_items)):
                totals[place] += weight * line[place]


@jit
def _add_up_profile(term: Any, user: int, history: Any, profile: np.ndarray) -> np.float32:
    """Fill `profile` with a sparse term's user side, and return its length."""
    _, (indptr, columns, values, log), weights = term
    ends, partners = history
    for column in range(np.uint64(len(profile))):
        profile[column] = ZERO
    for j in range(ends[user], ends[user + 1]):
        place, weight = _place(partners[j], log), weights[j]
        for n in range(np.uint64(indptr[place]), np.uint64(indptr[place + ONE])):
            profile[np.uint32(columns[n])] += weight * values[n]
    return _length(profile)


@jit
def _length(vector: np.ndarray) -> np.float32:
    total = ZERO
    for column in range(np.uint64(len(vector))):
        total += vector[column] * vector[column]
    return np.sqrt(total)


@jit
def _dense_products(
    block: Any, side: np.ndarray, numbers: np.ndarray, chosen: np.ndarray, products: np.ndarray
) -> None:
    """Rows are taken four at a time, so that their fetches from memory overlap."""
    values, log = block
    last = len(chosen) - 1
    for j0 in range(0, len(chosen), 4):
        j1, j2, j3 = min(j0 + 1, last), min(j0 + 2, last), min(j0 + 3, last)
        r0, r1 = _place(numbers[chosen[j0]], log), _place(numbers[chosen[j1]], log)
        r2, r3 = _place(numbers[chosen[j2]], log), _place(numbers[chosen[j3]], log)
        p0 = p1 = p2 = p3 = ZERO
        for column in range(np.uint64(len(side))):
            p0 += side[column] * values[r0, column]
            p1 += side[column] * values[r1, column]
            p2 += side[column] * values[r2, column]
            p3 += side[column] * values[r3, column]
        products[j0], products[j1], products[j2], products[j3] = p0, p1, p2, p3


@jit
def _sparse_products(
    block: Any, side: np.ndarray, numbers: np.ndarray, chosen: np.ndarray, products: np.ndarray
) -> None:
    indptr, columns, values, log = block
    for j in range(np.uint64(len(chosen))):
        place, product = _place(numbers[chosen[j]], log), ZERO
        for n in range(np.uint64(indptr[place]), np.uint64(indptr[place + ONE])):
            product += side[np.uint32(columns[n])] * values[n]
        products[j] = product


@jit
def _add_term(
    term: int, user: int, first: int, chosen: np.ndarray, items: Any, terms: Any, work: Any
) -> None:
    """Move a term from the chosen items' slack into their estimates."""
    numbers, _, reaches, knots = items
    dense, sparse, user_weights, n_dense, links, offsets, item_weights, _ = terms
    estimates, slacks, products, bounds, profiles = work
    if term < n_dense:
        block, sides = dense[term]
        _dense_products(block, sides[user], numbers[first:], chosen, products)
    else:
        profile = profiles[offsets[term] : offsets[term + 1]]
        _sparse_products(sparse[term - n_dense][0], profile, numbers[first:], chosen, products)
    link, weight, bound = links[term], user_weights[user, term], bounds[term]
    by_knot, own_knots, own_reaches = item_weights[term], knots[first:], reaches[term, first:]
    for j in range(np.uint64(len(chosen))):
        place = chosen[j]
        estimates[place] += _linked(link, products[j]) * weight * by_knot[own_knots[place]]
        slacks[place] -= bound * own_reaches[place]


@jit
def _close(rows: np.ndarray, numbers: np.ndarray, estimates: np.ndarray) -> None:
    for row in rows:
        low, high = 0, len(numbers)
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if numbers[middle] < row else (low, middle)
        if low < len(numbers) and numbers[low] == row:
            estimates[low] = -np.inf


@jit
def _set_bounds(user: int, history: Any, terms: Any, work: Any, order: np.ndarray) -> int:
    """Put the terms that are not zero in order, by how much doubt they remove for their cost."""
    dense, sparse, user_weights, n_dense, links, offsets, _, worths = terms
    bounds, profiles = work[3], work[4]
    n_terms = 0
    for term in range(len(links)):
        if term < n_dense:
            length = _length(dense[term][1][user])
        else:
            profile = profiles[offsets[term] : offsets[term + 1]]
            length = _add_up_profile(sparse[term - n_dense], user, history, profile)
        bounds[term] = _linked(links[term], length) * user_weights[user, term]
        if bounds[term] > ZERO:
            at, gain = n_terms, bounds[term] * worths[term]
            while at and bounds[order[at - 1]] * worths[order[at - 1]] < gain:
                order[at], at = order[at - 1], at - 1
            order[at], n_terms = term, n_terms + 1
    return n_terms


@jit
def best_items(
    spans: np.ndarray,
    items: Any,
    terms: Any,
    trait_weights: np.ndarray,
    history: Any,
    closed: Any,
    work: Any,
    scratch: Any,
    best_scores: np.ndarray,
    best_places: np.ndarray,
) -> None:
    """Fill a row with the best scores and their places among `items`, for each user.

    A user chooses from a span of places, whose numbers are sorted. Places that are left over get −1.
    """
    numbers, traits, reaches, _ = items
    closed_ends, closed_rows, closed_to_all = closed
    estimates, slacks, _, bounds, _ = work
    order, alive, leaders, leading_scores = scratch
    k = best_scores.shape[1]
    for user in range(len(spans)):
        first, last = spans[user, 0], spans[user, 1]
        n_terms, n_alive = _set_bounds(user, history, terms, work, order), last - first
        _start(trait_weights[user], traits, first, estimates, n_alive)
        _start(bounds, reaches, first, slacks, n_alive)
        _close(history[1][history[0][user] : history[0][user + 1]], numbers[first:last], estimates)
        _close(closed_rows[closed_ends[user] : closed_ends[user + 1]], numbers[first:last], estimates)
        _close(closed_to_all, numbers[first:last], estimates)
        scores, places = best_scores[user], best_places[user]
        for j in range(k):
            scores[j], places[j] = LOWEST, -1
        for place in range(np.uint64(n_alive)):
            alive[place] = place
        for stage in range(n_terms):
            if stage < 3:  # the leaders so far are scored in full, to raise the bar
                for j in range(k):
                    leading_scores[j], leaders[j] = LOWEST, 0
                _keep_highest(leading_scores, leaders, estimates, alive[:n_alive])
                n_leaders = 0
                for j in range(k):
                    leaders[n_leaders] = leaders[j]
                    n_leaders += leading_scores[j] > LOWEST
                for term in order[stage:n_terms]:
                    _add_term(term, user, first, leaders[:n_leaders], items, terms, work)
                _keep_highest(scores, places, estimates, leaders[:n_leaders])
                for place in leaders[:n_leaders]:
                    estimates[place] = -np.inf
            bar, n_kept = scores[0] - _MARGIN, np.uint64(0)
            for place in alive[:n_alive]:
                alive[n_kept] = place
                n_kept += np.uint64(estimates[place] + slacks[place] >= bar)
            n_alive = np.int64(n_kept)
            _add_term(order[stage], user, first, alive[:n_alive], items, terms, work)
        _keep_highest(scores, places, estimates, alive[:n_alive])
        for size in range(k - 1, 0, -1):  # the heap, from best to worst
            score, place = scores[size], places[size]
            scores[size], places[size] = scores[0], places[0]
            _sink(scores, places, size, score, place)
