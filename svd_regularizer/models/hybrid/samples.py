"""What the weights are fitted to: which item a user liked next, and whether a rating was a like."""

from typing import NamedTuple

import numpy as np

from lda_baseline.runtime.threads import map_tasks
from svd_regularizer.data.interactions import Events
from svd_regularizer.data.rows import Selection
from svd_regularizer.models.hybrid.rehearsal import Moment
from svd_regularizer.models.hybrid.signals.age import births
from svd_regularizer.models.query import Formula, Query

# A user's list is judged among some candidates, drawn from a pool that many users share.
_POOL, _CANDIDATES, _MOST_LIKES = 2048, 96, 16
_USERS_PER_LIST_TASK, _USERS_PER_PAIR_TASK = 128, 1024
_ABSENT = -1e4  # the offset of a candidate that only fills its row


class Sample(NamedTuple):
    """Groups of candidates, each group for one user. A lone candidate is a like or a dislike."""

    values: np.ndarray  # groups × candidates × columns of the weights
    knot_rows: np.ndarray  # groups × candidates
    situations: np.ndarray  # groups × situations
    targets: np.ndarray  # each candidate's share of the group's likes
    offsets: np.ndarray  # the log of the exposure that each candidate stands for


def list_samples(
    moment: Moment,
    formula: Formula,
    log_exposure: np.ndarray,
    n_users: int,
    rng: np.random.Generator,
) -> list[Sample]:
    """Return the next likes of the first `n_users` users to like anything, among other items."""
    likes = moment.events.keep(moment.events.weights > 0)
    order = np.lexsort((rng.random(moment.log.steps.shape[0])[likes.users], likes.positions))
    likes = likes.keep(order)
    _, firsts = np.unique(likes.users, return_index=True)
    firsts = np.sort(firsts)
    if not len(firsts):
        return []
    horizon = likes.positions[firsts[n_users] if len(firsts) > n_users else -1]
    users, likes = likes.users[firsts[:n_users]], likes.keep(likes.positions <= horizon)

    # Importance sampling only needs a guess. The priors are cautious, so it counts them twice.
    appeal = Query(formula, moment.history(users[:1]), moment.clock).appeal(moment.items)
    is_out = ~(births(moment.items, moment.clock) > horizon)
    guess = np.where(is_out, 2 * appeal + log_exposure, -np.inf)

    def sample(task: tuple[np.ndarray, np.random.Generator]) -> Sample:
        block, block_rng = task
        own = likes.keep(np.isin(likes.users, block))
        return _list_sample(moment, formula, block, own, guess, appeal, log_exposure, block_rng)

    blocks = _blocks(np.sort(users), _USERS_PER_LIST_TASK)
    return map_tasks(sample, zip(blocks, rng.spawn(len(blocks)), strict=True))


def _list_sample(
    moment: Moment,
    formula: Formula,
    users: np.ndarray,
    likes: Events,
    guess: np.ndarray,
    appeal: np.ndarray,
    log_exposure: np.ndarray,
    rng: np.random.Generator,
) -> Sample:
    rows = users.searchsorted(likes.users)
    order = np.lexsort((rng.random(len(rows)), rows))
    is_kept = np.arange(len(rows)) - rows[order].searchsorted(rows[order]) < _MOST_LIKES
    rows, liked = rows[order[is_kept]], likes.items[order[is_kept]]

    is_liked = np.zeros(len(guess), bool)
    is_liked[liked] = True
    size = min(len(guess), _POOL + is_liked.sum())
    (pool,), (pool_offsets,) = _draw(guess[None], is_liked[None], size, rng)
    pool_offsets = pool_offsets + log_exposure[pool]
    place_in_pool = np.full(len(guess), -1)
    place_in_pool[pool] = np.arange(len(pool))

    query = Query(formula, moment.history(users), moment.clock)
    guesses = query.scores(Selection(moment.items, pool)).T + (appeal[pool] + pool_offsets)
    guesses[:, pool_offsets < _ABSENT / 2] = -np.inf
    seen = query.history.interactions.weights.tocoo()
    seen_places = place_in_pool[query.history.partner_numbers[seen.col]]
    guesses[seen.row[seen_places >= 0], seen_places[seen_places >= 0]] = -np.inf
    shares = np.zeros(guesses.shape, np.float32)
    shares[rows, place_in_pool[liked]] = 1 / np.bincount(rows)[rows]
    chosen, offsets = _draw(guesses, shares > 0, min(len(pool), _CANDIDATES), rng)

    items, owners = pool[chosen], np.arange(len(users)).repeat(chosen.shape[1])
    values = query.values_at(owners, items.ravel(), moment.items).reshape(*items.shape, -1)
    targets, knots = (
        np.take_along_axis(shares, chosen, 1),
        formula.knot_rows(Selection(moment.items, items)),
    )
    return Sample(values, knots, query.situations, targets, offsets + pool_offsets[chosen])


def _draw(
    log_sizes: np.ndarray, is_forced: np.ndarray, n_drawn: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return columns of each row, and the log of how many columns each stands for.

    This is priority sampling (Duffield, Lund and Thorup, 2007): large ones are all taken, and any
    sum over a row is estimated without bias.
    """
    noise = np.log(1 - rng.random(log_sizes.shape, np.float32))
    priorities = np.where(is_forced, np.inf, log_sizes - noise)
    n_left_out = priorities.shape[1] - n_drawn
    order = np.argpartition(priorities, max(0, n_left_out - 1), axis=1)
    left_out, drawn = np.hsplit(order, [n_left_out])
    threshold = np.take_along_axis(priorities, left_out[:, -1:], 1).max(1, initial=-np.inf)
    sizes = np.take_along_axis(np.where(is_forced, np.inf, log_sizes), drawn, 1)
    is_present = sizes > -np.inf
    offsets = (threshold[:, None] - np.where(is_present, sizes, 0)).clip(0)
    return drawn, np.where(is_present, offsets, _ABSENT)


def pair_samples(
    moment: Moment, formula: Formula, n_pairs: int, likes_only: bool, rng: np.random.Generator
) -> list[Sample]:
    """Return some users' next ratings. With likes alone, each is set against a random item."""
    events = moment.events
    is_chosen = rng.random(moment.log.steps.shape[0]) * len(events.users) < n_pairs
    users, items, is_like = events.users, events.items, events.weights > 0
    users, items, is_like = (part[is_chosen[events.users]] for part in (users, items, is_like))
    if likes_only and len(users):
        rated = np.union1d(np.flatnonzero(moment.items["n_ratings"]), events.items)
        drawn = rng.choice(rated, len(users))
        is_unrated = moment.log.interactions.weights[users, drawn] == 0
        users, items = np.r_[users, users[is_unrated]], np.r_[items, drawn[is_unrated]]
        is_like = np.arange(len(users)) < len(is_like)

    def sample(block: np.ndarray) -> Sample:
        query, pairs = Query(formula, moment.history(block), moment.clock), np.isin(users, block)
        owners, knots = (
            block.searchsorted(users[pairs]),
            formula.knot_rows(Selection(moment.items, items[pairs])),
        )
        values, targets = query.values_at(owners, items[pairs], moment.items), is_like[pairs, None]
        situations, offsets = query.situations[owners], np.zeros(targets.shape)
        return Sample(values[:, None], knots[:, None], situations, targets, offsets)

    return map_tasks(sample, _blocks(np.unique(users), _USERS_PER_PAIR_TASK))


def _blocks(users: np.ndarray, size: int) -> list[np.ndarray]:
    return [users[start : start + size] for start in range(0, len(users), size)]
