"""How often the comparison is wrong, on copies of one model that differ only in their seed."""

from argparse import Namespace
from dataclasses import replace
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd

from experiments.common import load_data, save
from experiments.grids import JOINT_ROWS, NDCG, grid_parser, run, standard_rows
from svd_regularizer.comparison.figures import BLUE, plot_intervals
from svd_regularizer.comparison.metrics import LIST_MARGIN
from svd_regularizer.comparison.outcome import Comparison
from svd_regularizer.comparison.results import BETTER, WORSE
from svd_regularizer.comparison.sources import Source
from svd_regularizer.comparison.tuning import Tunable, copy_with

_N_COPIES, _SEEDS_APART = 5, 1000


class Reseeded:
    """A model that gets the comparison's split, and trains with a seed of its own."""

    def __init__(self, model: Any, offset: int) -> None:
        self.model, self.offset, self.random_state, self.taste = model, offset, 0, model.taste

    def fit(self, *data: Any, **named: Any) -> Self:
        self._fitted = copy_with(self.model, random_state=self.random_state + self.offset)
        self._fitted.fit(*data, **named)
        return self

    def recommend(self, *arguments: Any, **options: Any) -> pd.DataFrame:
        return self._fitted.recommend(*arguments, **options)

    def predict_proba(self, user_ids: Any, item_ids: Any) -> np.ndarray:
        return self._fitted.predict_proba(user_ids, item_ids)


def differences(result: Comparison) -> pd.DataFrame:
    pairs = combinations(result.models, 2)
    return pd.concat([result.difference(*pair) for pair in pairs], ignore_index=True)


def with_planted_gain(result: Comparison, copy: str) -> pd.DataFrame:
    """Raise one copy's NDCG by the margin, and return its differences from the others."""
    scores = result.scores.copy()
    scores.loc[scores["model"] == copy, NDCG] *= 1 + LIST_MARGIN
    planted = replace(result, scores=scores)
    found = pd.concat(planted.difference(copy, other) for other in result.models if other != copy)
    return found[found["metric"] == NDCG]


def is_inside(rerun: pd.DataFrame, first: pd.DataFrame) -> pd.Series:
    return rerun["mean"].between(first["low"], first["high"])[first["low"].notna()]


def check(options: Namespace, source: Source, row: Tunable) -> dict[str, pd.Series]:
    model = row.fixing(n_threads=1).model
    copies = {f"copy {n}": Tunable.of(Reseeded(model, n * _SEEDS_APART)) for n in range(_N_COPIES)}
    later = Namespace(**vars(options) | {"seed": options.seed + options.seeds})
    results = [run(given, source, copies) for given in (options, later)]
    gaps = [differences(result) for result in results]
    means = [result.summary().dropna(subset="n_users", ignore_index=True) for result in results]
    planted = pd.concat(with_planted_gain(result, name) for result in results for name in copies)
    return {
        "called different": pd.concat(gaps)["verdict"].isin([BETTER, WORSE]),
        "a planted 5% found": planted["verdict"] == BETTER,
        "rerun's mean inside": is_inside(means[1], means[0]),
        "rerun's difference inside": is_inside(gaps[1], gaps[0]),
    }


def main() -> None:
    parser = grid_parser(__doc__)
    default_rows = ["SVD-LDA (paper)", "SVD-ARTM"]
    parser.add_argument("--models", nargs="+", choices=JOINT_ROWS, default=default_rows)
    options = parser.parse_args()
    source = load_data(options)
    shares = [
        (model, name, outcomes.mean(), len(outcomes))
        for model, row in standard_rows(source, options.topics, options.models).items()
        for name, outcomes in check(options, source, row).items()
    ]
    table = pd.DataFrame(shares, columns=["model", "check", "share", "n"])
    shown = table.assign(mean=table["share"], low=table["share"], high=table["share"], colour=BLUE)
    title = f"Shares of the verdicts and intervals on {source.name}"
    save(options, "seeds", table, plot_intervals(shown, "check", "model", title))


if __name__ == "__main__":
    main()
