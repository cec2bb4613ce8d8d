"""LightFM and cornac's CTR, trained for as long as they gain."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from cornac.models.ctr.ctr import Model as CTRModel
from lightfm import LightFM
from sklearn.feature_extraction.text import TfidfTransformer
from threadpoolctl import threadpool_limits

from benchmarks.peer_tuning import sampled
from lda_baseline import LDA
from svd_regularizer.comparison import trial
from svd_regularizer.comparison.baselines import Popularity
from svd_regularizer.comparison.metrics import ndcg_name
from svd_regularizer.comparison.splits import NEW_ITEMS, WARM_ITEMS, Split
from svd_regularizer.data.corpus import Items, as_corpus
from svd_regularizer.data.sparse import grown_to, likes_of

TASKS = [WARM_ITEMS, NEW_ITEMS]
_CHECKS_WITHOUT_GAIN, _LEAST_GAIN, _BETWEEN_CHECKS = 2, 1.01, 1.4
_LIGHTFM_COMPONENTS, _CTR_TOPICS = 64, 100


class Vectors(NamedTuple):
    users: np.ndarray
    items: np.ndarray


# Each step trains one more epoch, and yields the way to get the vectors as they then stand.
Epochs = Iterator[Callable[[], Vectors]]


def lightfm(counts: sp.csr_array, likes: sp.csr_array, *, with_ids: bool) -> Epochs:
    """An item's features are its TF-IDF and, `with_ids`, its own id if it has a like."""
    features = [TfidfTransformer(sublinear_tf=True).fit_transform(counts)]
    if with_ids:
        features.append(sp.diags_array(np.sign(likes.sum(axis=0))))
    matrix = _for_lightfm(sp.hstack(features)).tocsr()
    model = LightFM(_LIGHTFM_COMPONENTS, loss="warp", random_state=0)

    def vectors() -> Vectors:
        biases, items = model.get_item_representations(matrix)
        users = model.get_user_representations()[1]
        return Vectors(np.c_[users, np.ones(len(users), "f")], np.c_[items, biases])

    while True:
        model.fit_partial(_for_lightfm(likes), item_features=matrix)
        yield vectors


def _for_lightfm(array: sp.sparray) -> sp.coo_matrix:
    cells = array.tocoo()
    return sp.coo_matrix((cells.data.astype("f"), np.int32(cells.coords)), cells.shape)


def ctr(counts: sp.csr_array, likes: sp.csr_array, *, lambda_v: float) -> Epochs:
    """Wang and Blei's (2011) collaborative topic regression, started from LDA as they start it.

    cornac's `CTR.fit` can be neither started so nor resumed, so this runs the steps of its loop.
    """

    def rows_of(matrix: sp.csr_array) -> tuple[list[np.ndarray], ...]:
        return tuple(np.split(part, matrix.indptr[1:-1]) for part in (matrix.indices, matrix.data))

    by_user, by_item, texts = map(rows_of, (likes, likes.T.tocsr(), counts))
    lda = LDA(n_topics=_CTR_TOPICS, n_threads=1).fit(counts)
    theta = lda.doc_topic_.astype(float)
    theta /= theta.sum(axis=1, keepdims=True)
    users, sizes = np.zeros((likes.shape[0], _CTR_TOPICS)), (*likes.shape, counts.shape[1])
    model = CTRModel(users, theta.copy(), *sizes, k=_CTR_TOPICS, lambda_v=lambda_v)
    model.theta, model.beta = theta, lda.topic_word_.T.astype(float)
    is_liked = likes.sum(axis=0)[:, None] > 0  # CTR scores a new item from its topics
    while True:
        model.update_cf(by_user, by_item)
        yield lambda: Vectors(
            model.U.astype("f"), np.where(is_liked, model.V, model.theta).astype("f")
        )
        model.update_theta(*texts)
        model.update_beta()


PEERS = {
    "LightFM, words": partial(lightfm, with_ids=False),
    "LightFM, words and ids": partial(lightfm, with_ids=True),
    "CTR, λv = 10": partial(ctr, lambda_v=10),
    "CTR, λv = 100": partial(ctr, lambda_v=100),
}


class _Lister(Popularity):
    """Makes lists from the vectors that it is given."""

    vectors: Vectors

    def learn(self, items: Items) -> None:
        counts = as_corpus(items).counts
        self.counts_ = grown_to(counts, (len(self.item_ids_), counts.shape[1]))

    def scores(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return self.vectors.users[users] @ self.vectors.items[items].T

    def judge(self, vectors: Vectors, split: Split, k: int) -> pd.DataFrame:
        self.vectors = vectors
        return trial.measure(self, split, k).scores.groupby("split").mean(numeric_only=True)


class _Check(NamedTuple):
    ndcg: float
    vectors: Vectors
    epoch: int
    seconds: float


def train_to_best(name: str, split: Split, k: int, most_seconds: float) -> pd.DataFrame:
    """Return, for each of `TASKS`, the peer's metrics at its best epoch, and its time until then.

    The epoch is chosen on the test ratings of a sample of users, which flatters the peer. It trains
    on one thread, and the seconds are those of the CPU, without the judging.
    """
    lister, sample = _Lister(), sampled(split, TASKS)
    trial.fit(lister, split)
    counts, likes = lister.counts_, likes_of(lister.signs_)
    next(PEERS[name](counts[:200], likes[:200, :200]))  # so that no compiling is timed
    epochs, best = PEERS[name](counts, likes), dict[str, _Check]()
    seconds, next_check, n_without_gain = 0.0, 1.0, 0
    for epoch in count(1):
        with threadpool_limits(1):
            start = time.process_time()
            get_vectors = next(epochs)
            seconds += time.process_time() - start
        if epoch < next_check and seconds < most_seconds:
            continue
        vectors, next_check = get_vectors(), epoch * _BETWEEN_CHECKS
        n_without_gain += 1
        for task, ndcg in lister.judge(vectors, sample, k)[ndcg_name(k)].items():
            if task not in best or ndcg > _LEAST_GAIN * best[task].ndcg:
                best[task], n_without_gain = _Check(ndcg, vectors, epoch, seconds), 0
        if n_without_gain == _CHECKS_WITHOUT_GAIN or seconds >= most_seconds:
            break
    rows = {
        task: {
            **lister.judge(check.vectors, split, k).loc[task],
            "epochs": check.epoch,
            "seconds": check.seconds,
            "still gaining": check.epoch == epoch,
        }
        for task, check in best.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index").loc[TASKS]
