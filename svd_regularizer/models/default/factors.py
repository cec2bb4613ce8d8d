"""What the ratings alone say about users and items."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from svd_regularizer.svd.parameters import SVD


@dataclass(frozen=True)
class Factors:
    """Two logistic SVDs: which items a user likes among all, and whether a rating is a like."""

    ratings: sp.csr_array
    n_item_ratings: np.ndarray
    choice: SVD
    opinion: SVD | None  # None with likes alone
