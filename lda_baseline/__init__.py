"""Collapsed Gibbs samplers: arrays in, arrays out."""

from typing import TYPE_CHECKING

from lda_baseline.runtime.lazy import lazy_names

if TYPE_CHECKING:
    from lda_baseline.chain import GibbsChain
    from lda_baseline.lda import LDA
    from lda_baseline.responses import Responses
    from lda_baseline.supervised import SupervisedLDA

__all__ = ["LDA", "GibbsChain", "Responses", "SupervisedLDA"]

# Loaded on first use, so that importing a helper module does not import scikit-learn.
_MODULES = {
    "LDA": "lda",
    "GibbsChain": "chain",
    "Responses": "responses",
    "SupervisedLDA": "supervised",
}
__getattr__, __dir__ = lazy_names(__name__, _MODULES)
