"""Recommend items with text, by training a topic model and a logistic SVD together."""

from typing import TYPE_CHECKING

from lda_baseline.runtime.lazy import lazy_names

if TYPE_CHECKING:
    from svd_regularizer.bigartm.batches import write_batches as write_batches
    from svd_regularizer.bigartm.regularizer import SVDRegularizer as SVDRegularizer
    from svd_regularizer.bigartm.theta_regularizer import ThetaRegularizer
    from svd_regularizer.comparison.run import compare, evaluate
    from svd_regularizer.data.corpus import Corpus
    from svd_regularizer.data.demo import demo_data
    from svd_regularizer.estimators import SVDARTM, SVDLDA
    from svd_regularizer.io.batch_format import append_batches
    from svd_regularizer.io.files import read_items, read_ratings, read_users
    from svd_regularizer.plots import plot_history, plot_tastes
    from svd_regularizer.regularizers.stock import (
        DecorrelatePhi,
        SmoothSparsePhi,
        SmoothSparseTheta,
    )
    from svd_regularizer.serving.recommender import Recommender, load
    from svd_regularizer.topic_model.estimator import ARTM, PLSA

# The names that need BigARTM are left out, so that `import *` works without it.
__all__ = [
    "ARTM",
    "PLSA",
    "SVDARTM",
    "SVDLDA",
    "Corpus",
    "DecorrelatePhi",
    "Recommender",
    "SmoothSparsePhi",
    "SmoothSparseTheta",
    "ThetaRegularizer",
    "append_batches",
    "compare",
    "demo_data",
    "evaluate",
    "load",
    "plot_history",
    "plot_tastes",
    "read_items",
    "read_ratings",
    "read_users",
]

# Loaded on first use: BigARTM may be missing, and Numba and scikit-learn are slow to import.
_MODULES = {
    "ARTM": "topic_model.estimator",
    "PLSA": "topic_model.estimator",
    "SVDARTM": "estimators",
    "SVDLDA": "estimators",
    "Corpus": "data.corpus",
    "DecorrelatePhi": "regularizers.stock",
    "Recommender": "serving.recommender",
    "SVDRegularizer": "bigartm.regularizer",
    "SmoothSparsePhi": "regularizers.stock",
    "SmoothSparseTheta": "regularizers.stock",
    "ThetaRegularizer": "bigartm.theta_regularizer",
    "append_batches": "io.batch_format",
    "compare": "comparison.run",
    "demo_data": "data.demo",
    "evaluate": "comparison.run",
    "load": "serving.recommender",
    "plot_history": "plots",
    "plot_tastes": "plots",
    "read_items": "io.files",
    "read_ratings": "io.files",
    "read_users": "io.files",
    "write_batches": "bigartm.batches",
}
__getattr__, __dir__ = lazy_names(__name__, _MODULES)
