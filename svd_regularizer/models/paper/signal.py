"""The paper's one signal: both probabilities and lists come from `r_ia`."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.interactions import History
from svd_regularizer.data.rows import Matrix, Rows
from svd_regularizer.data.saved import Saved
from svd_regularizer.data.sparse import likes_of
from svd_regularizer.data.users import UserClusters
from svd_regularizer.models.sides import read_side, side_rows
from svd_regularizer.models.signal import Signal
from svd_regularizer.models.terms import Term, own
from svd_regularizer.svd.fold_in import FoldIn, Side


@dataclass(frozen=True)
class PaperSVD(Signal):
    name = "paper"

    svd: Annotated[FoldIn, Saved("svd")]
    clustering: Annotated[UserClusters, Saved("clustering")]
    cluster_tastes: Annotated[np.ndarray, Saved("cluster_tastes")]  # one row if all share it
    has_own_tastes: Annotated[bool, Saved("has_own_tastes")]

    @staticmethod
    def user_rows(users: Side) -> dict[str, Matrix]:
        return {**side_rows(users, "paper"), "taste": users.topics}

    def list_terms(self) -> list[Term]:
        return [
            Term("user bias", "constant", "one", 1, self._bias_and_mean),
            Term("item bias", "popularity", "paper_bias", 1),
            Term(
                "factors", "ratings", "paper_factors", 1, own("paper_factors"), shares=self._shares
            ),
            Term("taste", "topic", "theta", 1, own("taste")),
        ]

    def fit_users(self, history: History) -> Rows:
        clusters = self.clustering.assign(history.own["levels"])
        # A cluster that had no user at fit takes the first row: that of users in no cluster.
        tastes = self.cluster_tastes[clusters * (clusters < len(self.cluster_tastes))]
        users = read_side(history.own, "paper")._replace(topics=tastes)
        items = read_side(history.partners, "paper", "theta")
        return self.user_rows(
            self.svd.users(self._usable(history), users, items, self.has_own_tastes)
        )

    def fit_items(self, raters: History) -> Rows:
        items = read_side(raters.own, "paper", "theta")
        users = read_side(raters.partners, "paper", "taste")
        return side_rows(self.svd.items(self._usable(raters), items, users), "paper")

    def factor_rows(self) -> str | None:
        """Factors of likes against dislikes say little about which items belong together."""
        return "paper_factors" if self.svd.priors.unrated else None

    def meaning(self, items: Rows, one: Rows) -> np.ndarray:
        return np.sqrt(items["theta"][:]) @ np.sqrt(one["theta"][0])

    def _bias_and_mean(self, history: History) -> np.ndarray:
        return history.own["paper_bias"] + np.float32(self.svd.mean)

    def _shares(self, history: History, targets: np.ndarray) -> np.ndarray:
        signs = history.interactions.signs.data
        signs = signs.clip(0) if self.svd.priors.unrated else signs
        user = read_side(history.own, "paper", "taste")
        return self.svd.shares(signs, user, read_side(history.partners, "paper", "theta"), targets)

    def _usable(self, history: History) -> sp.csr_array:
        """A model of likes alone cannot learn from a dislike that comes later."""
        signs = history.interactions.signs
        return likes_of(signs) if self.svd.priors.unrated else signs
