"""Collapsed Gibbs samplers: arrays in, arrays out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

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


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
