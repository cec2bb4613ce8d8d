"""Numba kernels that find users' best items exactly, without working out most of the scores.

An item's traits are cheap to add up. Each other term is a product with a user side, and is at most
the user's bound times the item's reach, by the Cauchy–Schwarz inequality. Terms are estimated one
after another, each only for the items that could still reach the `k` best scores found so far. A
dense term's estimate reads the item's direction in bytes, a quarter of the memory. The few items
that remain are scored in full.
"""

from typing import Any

import numpy as np

from lda_baseline.runtime.compiled import inlined, jit
from svd_regularizer.serving.catalogue import DIRECTION_LENGTH

NO_LINK, ROOT, ARCSINH = range(3)
ZERO, UNIT, LOWEST = np.float32(0), np.float32(1), np.float32(-3e38)
ONE = np.uint64(1)
_BYTE = np.float32(DIRECTION_LENGTH)
_MARGIN = np.float32(1e-3)  # rounding must not drop an item whose bound is tight
_STAGES_WITH_LEADERS = 3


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
    scores: np.ndarray, places: np.ndarray, values: np.ndarray, chosen: np.ndarray
) -> None:
    for place in chosen:
        value = values[place]
        if value >= scores[0] and _is_below(scores[0], places[0], value, place):
            _sink(scores, places, len(scores), value, place)


@jit
def _add_up(weights: np.ndarray, values: np.ndarray, first: int, totals: np.ndarray) -> None:
    """Set `totals` to the weighted sum of the rows of `values`, from column `first` on."""
    for place in range(np.uint64(len(totals))):
        totals[place] = ZERO
    last = len(weights) - 1
    for r0 in range(0, len(weights), 4):
        r1, r2, r3 = min(r0 + 1, last), min(r0 + 2, last), min(r0 + 3, last)
        w0, w1 = weights[r0], weights[r1] * (r1 > r0)
        w2, w3 = weights[r2] * (r2 > r1), weights[r3] * (r3 > r2)
        v0, v1, v2, v3 = (
            values[r0, first:],
            values[r1, first:],
            values[r2, first:],
            values[r3, first:],
        )
        for n in range(np.uint64(len(totals))):
            totals[n] += w0 * v0[n] + w1 * v1[n] + w2 * v2[n] + w3 * v3[n]


@jit
def _length(vector: np.ndarray) -> np.float32:
    total = ZERO
    for column in range(np.uint64(len(vector))):
        total += vector[column] * vector[column]
    return np.sqrt(total)


@jit
def _fill_profile(term: Any, entries: range, partners: np.ndarray, profile: np.ndarray) -> None:
    """Add up a sparse term's user side from these entries of the history."""
    _, (indptr, columns, values, log), weights = term
    for column in range(np.uint64(len(profile))):
        profile[column] = ZERO
    for j in entries:
        place, weight = _place(partners[j], log), weights[j]
        for n in range(np.uint64(indptr[place]), np.uint64(indptr[place + ONE])):
            profile[np.uint32(columns[n])] += weight * values[n]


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
            p0 += side[column] * np.float32(values[r0, column])
            p1 += side[column] * np.float32(values[r1, column])
            p2 += side[column] * np.float32(values[r2, column])
            p3 += side[column] * np.float32(values[r3, column])
        products[j3], products[j2], products[j1], products[j0] = p3, p2, p1, p0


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
def _add_exactly(
    term: int, user: int, chosen: np.ndarray, totals: np.ndarray, span: Any, terms: Any, work: Any
) -> None:
    numbers, knots, _, _ = span
    dense, sparse, user_weights, n_dense, links, offsets, item_weights, _ = terms
    products, _, profiles = work
    if term < n_dense:
        block, _, sides = dense[term]
        _dense_products(block, sides[user], numbers, chosen, products)
    else:
        profile = profiles[offsets[term] : offsets[term + 1]]
        _sparse_products(sparse[term - n_dense][0], profile, numbers, chosen, products)
    link, weight, by_knot = links[term], user_weights[user, term], item_weights[term]
    for j in range(np.uint64(len(chosen))):
        totals[chosen[j]] += _linked(link, products[j]) * weight * by_knot[knots[chosen[j]]]


@jit
def _estimate(
    term: int, user: int, chosen: np.ndarray, sums: Any, span: Any, terms: Any, work: Any
) -> None:
    """Move a term from the chosen items' slack into their estimates."""
    numbers, _, all_reaches, first = span
    dense, _, user_weights, n_dense, _, _, _, _ = terms
    products, bounds, _ = work
    _, estimates, slacks = sums
    reaches, bound = all_reaches[term, first:], bounds[term]
    if term >= n_dense:
        _add_exactly(term, user, chosen, estimates, span, terms, work)
        for place in chosen:
            slacks[place] -= bound * reaches[place]
        return
    _, directions, sides = dense[term]
    _dense_products(directions, sides[user], numbers, chosen, products)
    # Each of a direction's numbers is off by a half at most, and that doubt stays.
    settled = bound * (UNIT - np.sqrt(np.float32(sides.shape[1])) / (_BYTE + _BYTE))
    weight = user_weights[user, term] / _BYTE
    for j in range(np.uint64(len(chosen))):
        place = chosen[j]
        estimates[place] += weight * products[j] * reaches[place]
        slacks[place] -= settled * reaches[place]


@jit
def _score_in_full(
    user: int, chosen: np.ndarray, best: Any, sums: Any, span: Any, terms: Any, work: Any
) -> None:
    """Keep those of the chosen items that are among the best, and take them out of the running."""
    totals, estimates, _ = sums
    bounds = work[1]
    for term in range(len(bounds)):
        if bounds[term] > ZERO:
            _add_exactly(term, user, chosen, totals, span, terms, work)
    _keep_highest(best[0], best[1], totals, chosen)
    for place in chosen:
        estimates[place] = -np.inf


@jit
def _find_leaders(
    estimates: np.ndarray, alive: np.ndarray, leaders: np.ndarray, values: np.ndarray
) -> int:
    """Put the places with the highest estimates first in `leaders`, and return their number."""
    for j in range(len(leaders)):
        values[j], leaders[j] = LOWEST, 0
    _keep_highest(values, leaders, estimates, alive)
    n_leaders = 0
    for j in range(len(leaders)):
        leaders[n_leaders] = leaders[j]
        n_leaders += values[j] > LOWEST
    return n_leaders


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
def _order_terms(user: int, history: Any, terms: Any, work: Any, order: np.ndarray) -> int:
    """Set the user's bounds, and order the terms that are not zero by their worth to this user."""
    dense, sparse, user_weights, n_dense, links, offsets, _, worths = terms
    ends, partners = history
    _, bounds, profiles = work
    n_terms = 0
    for term in range(len(links)):
        if term < n_dense:
            length = _length(dense[term][2][user])
        else:
            profile = profiles[offsets[term] : offsets[term + 1]]
            entries = range(ends[user], ends[user + 1])
            _fill_profile(sparse[term - n_dense], entries, partners, profile)
            length = _length(profile)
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
    """Fill a row with the best scores and their places within a span of `items`, for each user.

    The numbers in a span are sorted. Where too few items are open, the last places are −1.
    """
    all_numbers, traits, reaches, knots = items
    rated_ends, rated = history
    closed_ends, closed_rows, closed_to_all = closed
    totals, estimates, slacks, alive, order, leaders, leading_values = scratch
    sums, bounds = (totals, estimates, slacks), work[1]
    for user in range(len(spans)):
        first, last = spans[user, 0], spans[user, 1]
        numbers, n_alive = all_numbers[first:last], last - first
        span = numbers, knots[first:last], reaches, first
        n_terms = _order_terms(user, history, terms, work, order)
        _add_up(trait_weights[user], traits, first, totals[:n_alive])
        _add_up(bounds, reaches, first, slacks[:n_alive])
        for place in range(np.uint64(n_alive)):
            alive[place], estimates[place] = place, totals[place]
        _close(rated[rated_ends[user] : rated_ends[user + 1]], numbers, estimates)
        _close(closed_rows[closed_ends[user] : closed_ends[user + 1]], numbers, estimates)
        _close(closed_to_all, numbers, estimates)
        best = scores, places = best_scores[user], best_places[user]
        for j in range(len(scores)):
            scores[j], places[j] = LOWEST, -1

        for stage in range(n_terms + 1):
            if stage < _STAGES_WITH_LEADERS or stage == n_terms:  # their scores raise the bar
                n_leaders = _find_leaders(estimates, alive[:n_alive], leaders, leading_values)
                _score_in_full(user, leaders[:n_leaders], best, sums, span, terms, work)
            bar, n_kept = scores[0] - _MARGIN, np.uint64(0)
            for place in alive[:n_alive]:
                alive[n_kept] = place
                n_kept += np.uint64(estimates[place] + slacks[place] >= bar)
            n_alive = np.int64(n_kept)
            if stage < n_terms:
                _estimate(order[stage], user, alive[:n_alive], sums, span, terms, work)
        _score_in_full(user, alive[:n_alive], best, sums, span, terms, work)

        for size in range(len(scores) - 1, 0, -1):  # the heap, from best to worst
            score, place = scores[size], places[size]
            scores[size], places[size] = scores[0], places[0]
            _sink(scores, places, size, score, place)
