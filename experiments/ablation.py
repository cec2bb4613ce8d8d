"""What each part of the default method is worth: the method again, with one part taken out."""

from typing import Any, Self
from unittest.mock import patch

import pandas as pd

from experiments.common import load_data, save
from experiments.grids import grid_parser, run
from svd_regularizer import SVDARTM
from svd_regularizer.comparison.figures import BLUE, plot_intervals
from svd_regularizer.comparison.tuning import Tunable
from svd_regularizer.models import scorer
from svd_regularizer.models.hybrid import scoring

WHOLE = "the whole method"
_TERMS = (
    "predicted popularity",
    "implicit factors",
    "ease",
    "topics",
    "words",
    "content embedding",
    "predicted factors",
    "distinctness",
    "neighbours",
)


class Ablated(SVDARTM):
    """The default model with no `term` of that name in its lists, or with its weights unfitted."""

    def __init__(self, term: str = "", weighted: bool = True, **settings: Any) -> None:
        super().__init__(**settings)
        self.term, self.weighted = term, weighted

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("term", "weighted", *SVDARTM().get_params())}

    def fit(self, *data: Any, **named: Any) -> Self:
        terms_of = scorer.terms_of

        def fewer_terms(signals: Any) -> list[Any]:
            return [[t for t in terms if t.name != self.term] for terms in terms_of(signals)]

        weigh = scoring.fit_weights if self.weighted else lambda formula, *_: formula.weights
        with (
            patch.object(scorer, "terms_of", fewer_terms),
            patch.object(scoring, "fit_weights", weigh),
        ):
            return super().fit(*data, **named)


def main() -> None:
    options = grid_parser(__doc__, topics=False).parse_args()
    source = load_data(options)
    models = {
        WHOLE: SVDARTM(),
        **{f"no {name}": Ablated(name) for name in _TERMS},
        "weights not fitted": Ablated(weighted=False),
        "τ = 0": SVDARTM(tau=0),
    }
    result = run(options, source, {name: Tunable.of(model) for name, model in models.items()})
    table = pd.concat([result.difference(name, WHOLE) for name in models if name != WHOLE])
    table = table[table["metric"].isin(["recall@50", "AUC"])].drop(columns="baseline")
    shown = table[table["metric"] == "recall@50"].assign(colour=BLUE)
    title = f"Change in recall@50 on {source.name}, with 95% intervals"
    save(options, "ablation", table, plot_intervals(shown, "model", "split", title))


if __name__ == "__main__":
    main()
