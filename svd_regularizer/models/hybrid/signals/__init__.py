"""The default method's signals, one in each file. To add one, list it here."""

from svd_regularizer.models.hybrid.signals.age import Age
from svd_regularizer.models.hybrid.signals.base import HybridSignal
from svd_regularizer.models.hybrid.signals.content_embedding import ContentEmbedding
from svd_regularizer.models.hybrid.signals.ease import Ease
from svd_regularizer.models.hybrid.signals.explicit_factors import ExplicitFactors
from svd_regularizer.models.hybrid.signals.group_opinion import GroupOpinion
from svd_regularizer.models.hybrid.signals.implicit_factors import ImplicitFactors
from svd_regularizer.models.hybrid.signals.leaning import Leaning
from svd_regularizer.models.hybrid.signals.neighbours import Neighbours
from svd_regularizer.models.hybrid.signals.predicted_popularity import PredictedPopularity
from svd_regularizer.models.hybrid.signals.recent_counts import RecentCounts
from svd_regularizer.models.hybrid.signals.similarity import Similarity

# They are fitted in this order, and each may read the rows of those before it.
SIGNALS: list[type[HybridSignal]] = [
    Age,
    RecentCounts,
    Leaning,
    PredictedPopularity,
    ImplicitFactors,
    ContentEmbedding,
    ExplicitFactors,
    Ease,
    Similarity,
    Neighbours,
    GroupOpinion,
]
