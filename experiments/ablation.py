"""What each part of the default method is worth: the method again, with one part taken out."""

from typing import Any, Self
from unittest.mock import patch

import pandas as pd

from experiments.common import load_data, make_parser, save
from svd_regularizer import SVDARTM, compare
from svd_regularizer.comparison.figures import BLUE, plot_intervals
from svd_regularizer.models.default import method, terms

WHOLE = "the whole method"
# Each part is the terms that use one of these user or item vectors.
_PARTS = {
    "no places": ("liked places", "surprising places"),
    "no shared words": ("likes", "surprises"),
    "no text choice": ("text choice",),
    "no neighbours": ("near choice", "kinship"),
    "no fame": ("fame",),
    "no liked topics": ("liked topics",),
}


class Ablated(SVDARTM):
    """The default model without the terms that use `vectors`, or with its weights left unfitted."""

    def __init__(
        self, vectors: tuple[str, ...] = (), weighted: bool = True, **settings: Any
    ) -> None:
        super().__init__(**settings)
        self.vectors, self.weighted = vectors, weighted

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in ("vectors", "weighted", *SVDARTM().get_params())
        }

    def fit(self, *data: Any, **named: Any) -> Self:
        kept = {
            name: [t for t in getattr(terms, name) if not {t.user, t.item} & {*self.vectors}]
            for name in ("LIST_TERMS", "LIKE_TERMS")
        }
        weigh = method.fit_weights if self.weighted else lambda prior, *_: prior
        with patch.multiple(terms, **kept), patch.object(method, "fit_weights", weigh):
            return super().fit(*data, **named)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    source = load_data(options)
    models = {
        WHOLE: SVDARTM(),
        **{name: Ablated(vectors) for name, vectors in _PARTS.items()},
        "weights not fitted": Ablated(weighted=False),
        "τ = 0": SVDARTM(tau=0),
        "topics alone": SVDARTM(word_term=False),
        "topics alone, τ = 0": SVDARTM(word_term=False, tau=0),
    }
    result = compare(
        source.items,
        source.ratings,
        source.users,
        models=models,
        like_from=options.like_from,
        n_seeds=options.seeds,
        by_time=False,
        cache=options.out / "cells",
    )
    table = pd.concat([result.difference(name, WHOLE) for name in models if name != WHOLE])
    table = table[table["metric"].isin(["recall@50", "AUC"])].drop(columns="baseline")
    shown = table[table["metric"] == "recall@50"].assign(colour=BLUE)
    title = f"Change in recall@50 on {source.name}, with 95% intervals"
    save(options, "ablation", table, plot_intervals(shown, "model", "split", title))


if __name__ == "__main__":
    main()
