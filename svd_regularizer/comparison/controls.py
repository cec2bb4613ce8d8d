"""SVD-ARTM with a part taken out or spoiled, to show what that part is worth."""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from svd_regularizer.data.corpus import Corpus, Items
from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.item_texts import item_texts
from svd_regularizer.data.schema import Tables
from svd_regularizer.data.sparse import ratings_per_item
from svd_regularizer.data.tables import find_columns
from svd_regularizer.engines.base import Engine, Topics
from svd_regularizer.estimators import SVDARTM, Ratings
from svd_regularizer.models.hybrid.factors import Factors, FittedSVD
from svd_regularizer.models.hybrid.method import HybridMethod
from svd_regularizer.models.hybrid.tastes import Pull, Tastes
from svd_regularizer.models.settings import Settings
from svd_regularizer.models.training import Method
from svd_regularizer.regularizers.problem import Problem
from svd_regularizer.svd.fold_in import Side


class SVDAlone(SVDARTM):
    """The same loop with no topics, so that all new items tie."""

    def _start_engine(self, counts: sp.csr_array, problem: Problem) -> Engine:
        return _NoTopics(counts)


class _NoTopics:
    n_topics = 0

    def __init__(self, counts: sp.csr_array) -> None:
        self._topics = Topics(*(np.zeros((size, 0), np.float32) for size in counts.shape))

    def topics(self) -> Topics:
        return self._topics

    def run_pass(self, multiplier: np.ndarray | None) -> None:
        pass


class TextAlone(SVDARTM):
    """Reads no attribute or embedding of an item. With `word_term=False`, topics are all it has."""

    def _read(
        self, items: Items, ratings: Ratings, users: pd.DataFrame | None
    ) -> tuple[Corpus, Tables]:
        if isinstance(items, pd.DataFrame):
            dates = find_columns(items, "items", [], ["published"]).filter(["published"])
            item_ids, texts = item_texts(items)
            items = dates.assign(item_id=item_ids, text=texts)
        return super()._read(items, ratings, users)


class ShuffledPull(TextAlone):
    """Pulls the topics by ratings that are shuffled among the items, and scores by the true ones.

    What it gains over τ = 0 comes from disturbing the topics, and not from what the ratings say.
    """

    def _start_method(self, data: Dataset, settings: Settings, engine: Engine) -> Method:
        method = super()._start_method(data, settings, engine)
        assert isinstance(method, HybridMethod)
        method.tastes_class = _ShuffledTastes
        return method


class _ShuffledTastes(Tastes):
    """τ="auto" would see through the shuffle and stay at zero, so it is shown the true evidence."""

    def __init__(
        self,
        counts: sp.csr_array,
        factors: Factors,
        ratings: sp.csr_array,
        is_pulled: np.ndarray | None,
        rng: np.random.Generator,
    ) -> None:
        self._true = Tastes(counts, factors, ratings, is_pulled, rng)
        order, rated = np.arange(ratings.shape[1]), np.flatnonzero(ratings_per_item(ratings))
        order[rated] = rng.permutation(rated)
        explicit = factors.explicit and _in_order(factors.explicit, order)
        shuffled = Factors(_in_order(factors.implicit, order), explicit)
        super().__init__(counts, shuffled, ratings[:, order], is_pulled, rng)

    def pull(self, theta: np.ndarray) -> Pull:
        true = self._true.pull(theta)
        return super().pull(theta)._replace(evidence=true.evidence, explained=true.explained)


def _in_order(svd: FittedSVD, order: np.ndarray) -> FittedSVD:
    return svd._replace(items=Side(*(part[order] for part in svd.items)))
