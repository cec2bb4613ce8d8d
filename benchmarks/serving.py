"""A live model's calls: beside implicit's, and beside the same on a tenth of the data."""

import copy
from itertools import count

import numpy as np
import pandas as pd
import scipy.sparse as sp
from implicit.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

from benchmarks.generated import generate
from benchmarks.timing import Figures, Work, seconds, table_of, take_turns
from svd_regularizer import SVDARTM
from svd_regularizer.serving.recommender import Serving

_CALLS = 30  # in each round


def measure_serving(n_items: int, n_rounds: int) -> pd.DataFrame:
    """Fewer passes shorten the fit, and leave the vectors as wide as the default's."""
    columns = {}
    for size in n_items // 10, n_items:
        model = SVDARTM(n_passes=2, tau=0).fit(*generate(size))
        columns[f"{size:,} items"] = compare_calls(model, n_rounds) | time_changes(model, n_rounds)
    return table_of(columns).T


def compare_calls(model: Serving, n_rounds: int) -> Figures:
    """implicit gets random vectors as wide as `item_vectors`, which hold no sparse term."""
    users = np.linspace(0, len(model.user_ids) - 1, _CALLS).astype(int).tolist()
    rated = sp.csr_matrix(abs(model.model_.users.plain["weights"].sign()))
    theirs, updated = _implicit_like(model), copy.copy(model)
    user_ids, rows = model.user_ids[users].tolist(), [rated[user] for user in users]
    histories = [model.item_ids[row.indices].tolist() for row in rows]
    events = [pd.DataFrame({"user_id": [one], "item_id": model.item_ids[:1]}) for one in user_ids]
    pairs = list(zip(users, rows, strict=True))

    def on_one_blas_thread(work: Work) -> None:  # as implicit asks for its solver
        with threadpool_limits(1, "blas"):
            work()

    rivals: dict[str, tuple[Work, Work]] = {
        "top 10 for a user": (
            lambda: [model.recommend(one) for one in user_ids],
            lambda: [theirs.recommend(*pair) for pair in pairs],
        ),
        "top 10 for a visitor": (
            lambda: [model.recommend_for(history) for history in histories],
            lambda: on_one_blas_thread(
                lambda: [theirs.recommend(*pair, recalculate_user=True) for pair in pairs]
            ),
        ),
        "add one rating": (
            lambda: [updated.add_ratings(event) for event in events],
            lambda: on_one_blas_thread(
                lambda: [theirs.partial_fit_users([user], row) for user, row in pairs]
            ),
        ),
    }
    found: Figures = {}
    for name, (ours, implicit) in rivals.items():
        # Each is timed on its second run in a row, when the other's threads have gone to sleep.
        work = {"warm": ours, "ours": ours, "warm implicit": implicit, "implicit": implicit}
        times = take_turns(work, n_rounds)
        found[f"{name}, ms"] = 1000 * times["ours"] / _CALLS
        found[f"{name}, ours / implicit"] = times["ours"] / times["implicit"]
    return found


def time_changes(model: Serving, n_rounds: int) -> Figures:
    model, turns = copy.copy(model), count()
    user_ids, item_ids = model.user_ids, model.item_ids
    words = model.top_words(3).groupby("topic")["word"].agg(" ".join).tolist()

    def evenly(ids: pd.Index) -> object:
        return ids[next(turns) * 7919 % len(ids)]  # a prime step meets no id twice

    def list_after_an_update() -> float:
        model.add_ratings(pd.DataFrame({"user_id": user_ids[:1], "item_id": item_ids[:1]}))
        return seconds(lambda: model.recommend(user_ids[0]))

    next(turns)  # the first user and item stay
    calls = {
        "the first list after an update": list_after_an_update,
        "search": lambda: seconds(lambda: model.search(words[next(turns) % len(words)])),
        "remove an item": lambda: seconds(lambda: model.remove_items([evenly(item_ids)])),
        "remove a user": lambda: seconds(lambda: model.remove_users([evenly(user_ids)])),
    }
    # The first call of a kind makes room for later changes, and is left out.
    return {
        f"{name}, ms": 1000 * pd.Series([call() for _ in range(1 + 5 * n_rounds)][1:])
        for name, call in calls.items()
    }


def _implicit_like(model: Serving) -> AlternatingLeastSquares:
    width, rng = model.user_vectors(model.user_ids[:1]).shape[1], np.random.default_rng(0)
    with threadpool_limits(1, "blas"):  # or it warns
        theirs = AlternatingLeastSquares(width)
    theirs.user_factors, theirs.item_factors = (
        rng.random((len(ids), width), "f") - np.float32(0.5)
        for ids in (model.user_ids, model.item_ids)
    )
    return theirs
