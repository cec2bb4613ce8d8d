"""LightFM and cornac's CTR, trained for as long as they gain."""

import time
from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from cornac.models import CTR
from cornac.models.ctr.ctr import Model as CTRModel
from lightfm import LightFM
from sklearn.feature_extraction.text import TfidfTransformer

_NEARLY_BEST, _CHECKS_WITHOUT_GAIN, _BETWEEN_CHECKS = 0.99, 2, 1.4


class Scores(NamedTuple):
    users: np.ndarray
    items: np.ndarray


# Each step trains one epoch, and yields the way to get the scores as they then stand.
Epochs = Iterator[Callable[[], Scores]]


class Best(NamedTuple):
    seconds: float
    recalls: np.ndarray
    was_still_gaining: bool


def train_to_best(epochs: Epochs, judge: Callable[[Scores], np.ndarray], budget: float) -> Best:
    """Return when the mean of the recalls first came within 1% of its peak. Judging is untimed.

    The peer is judged on the test ratings, which flatters it.
    """
    checks: list[Best] = []
    elapsed, next_check = 0.0, 1.0
    for epoch in count(1):
        start = time.perf_counter()
        scores = next(epochs)
        elapsed += time.perf_counter() - start
        if epoch < next_check and elapsed < budget:
            continue
        checks.append(Best(elapsed, judge(scores()), False))
        means, next_check = np.array([c.recalls.mean() for c in checks]), epoch * _BETWEEN_CHECKS
        best = int(np.argmax(means >= _NEARLY_BEST * means.max()))
        if len(checks) - best > _CHECKS_WITHOUT_GAIN or elapsed >= budget:
            break
    return checks[best]._replace(was_still_gaining=best == len(checks) - 1)


def lightfm(counts: sp.csr_array, likes: sp.csr_array, n_threads: int) -> Epochs:
    """WARP loss on 128 components. An item's features are its id and its TF-IDF."""
    words = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    own_ids = sp.diags_array(np.sign(likes.sum(axis=0)))
    features = sp.csr_matrix(sp.hstack([own_ids, words]), dtype=np.float32)
    model = LightFM(128, loss="warp", random_state=0)

    def scores() -> Scores:
        biases, items = model.get_item_representations(features)
        users = model.get_user_representations()[1]
        return Scores(np.c_[users, np.ones(len(users), "f")], np.c_[items, biases])

    while True:
        model.fit_partial(sp.coo_matrix(likes), item_features=features, num_threads=n_threads)
        yield scores


def ctr(counts: sp.csr_array, likes: sp.csr_array, n_threads: int) -> Epochs:
    """cornac's defaults. `CTR.fit` cannot be resumed, so this runs the three steps of its loop."""

    def rows_of(matrix: sp.csr_array) -> tuple[list[np.ndarray], ...]:
        return tuple(np.split(part, matrix.indptr[1:-1]) for part in (matrix.indices, matrix.data))

    by_user, by_item, texts = map(rows_of, (likes, likes.T.tocsr(), counts))
    rng, k = np.random.default_rng(0), CTR().k
    users, items = (rng.uniform(-1, 1, (n, k)) * np.sqrt(6 / (n + k)) for n in likes.shape)
    model = CTRModel(users, items, *likes.shape, counts.shape[1], k, seed=0)
    is_liked = likes.sum(axis=0)[:, None] > 0  # CTR scores a new item from its topics
    while True:
        model.update_cf(by_user, by_item)
        model.update_theta(*texts)
        model.update_beta()
        yield lambda: Scores(
            model.U.astype("f"), np.where(is_liked, model.V, model.theta).astype("f")
        )
