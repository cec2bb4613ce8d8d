"""What a comparison found."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from svd_regularizer.comparison import statistics
from svd_regularizer.comparison.cells import Cell, Outcome
from svd_regularizer.comparison.figures import BLUE, GREY, ORANGE, plot_intervals
from svd_regularizer.comparison.metrics import COVERAGE, LOWER_IS_BETTER, margin_of, ndcg_name
from svd_regularizer.comparison.rows import BASELINES, SUFFIXES
from svd_regularizer.comparison.splits import SPLITS, WHOLE_MODEL, AtRandom

BETTER, WORSE, SAME, UNCLEAR = "better", "worse", "same", "unclear"
_VISIT = ["seed", "user", "period", "task"]
_KEY = ["model", "split", "metric"]


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """The figures that `compare` measured.

    Attributes
    ----------
    table : DataFrame
        One row for each `model`, `split`, `seed` and `metric`, with its `value`.
    scores : DataFrame
        The metrics of each list, by `model`, `seed`, `split` and `user`. Users are numbered. In a
        replay, `task` is the window and `period` is the tenth of the replay that holds it.
    tuned : DataFrame
        The `value` of each `setting` that tuning changed, by `model`, `splits` and `seed`.
    topics : dict
        Each topic model's likeliest words, at the first seed.
    """

    table: pd.DataFrame
    scores: pd.DataFrame
    tuned: pd.DataFrame
    topics: dict[str, list[list[str]]]
    models: list[str]
    name: str
    n_ratings: int
    has_dislikes: bool
    trials: int
    k: int

    @classmethod
    def gather(
        cls, found: list[tuple[str, Cell, Outcome]], name: str, ratings: pd.DataFrame, trials: int
    ) -> Self:
        values, tuned, scores = [], [], []
        topics: dict[str, list[list[str]]] = {}
        for model, cell, outcome in found:
            scores.append(outcome.scores.assign(model=model, seed=cell.seed))
            means = outcome.scores.drop(columns=_VISIT[1:]).groupby("split").mean()
            means[COVERAGE] = pd.Series(outcome.coverage)
            is_random = isinstance(cell.splitter, AtRandom)
            figures = means.stack().to_dict()
            if is_random:
                figures |= {(WHOLE_MODEL, metric): x for metric, x in outcome.figures.items()}
            values += [(model, s, cell.seed, metric, x) for (s, metric), x in figures.items()]
            if outcome.topics:
                topics.setdefault(model, outcome.topics)
            splits = "at random" if is_random else "by time"
            tuned += [(model, splits, cell.seed, *chosen) for chosen in outcome.settings.items()]
        values.sort(key=lambda row: [*SPLITS, WHOLE_MODEL].index(row[1]))
        table = pd.DataFrame(values, columns=["model", "split", "seed", "metric", "value"])
        return cls(
            table.dropna(ignore_index=True),
            pd.concat(scores, ignore_index=True),
            pd.DataFrame(tuned, columns=["model", "splits", "seed", "setting", "value"]),
            topics,
            list(dict.fromkeys(model for model, _, _ in found)),
            name,
            len(ratings),
            not ratings["rating"].all(),
            trials,
            found[0][1].k,
        )

    @property
    def main_metrics(self) -> list[str]:
        """The metrics that tuning and the verdict go by."""
        judges_pairs = self.has_dislikes and (self.table["metric"] == "AUC").any()
        return [ndcg_name(self.k), "AUC"] if judges_pairs else [ndcg_name(self.k)]

    def summary(self) -> pd.DataFrame:
        """Return each `model`, `split` and `metric`'s `mean` over seeds, from `low` to `high`.

        That is a 95% interval over the seeds and `n_users` users, and needs two seeds. For
        coverage, time and topic quality it is the range of the seeds.
        """
        return self._summary.copy()

    def difference(self, model: str, baseline: str) -> pd.DataFrame:
        """Return `model` minus `baseline` on the same lists, for each `split` and `metric`.

        The 95% interval runs from `low` to `high`. `verdict` is "better" or "worse" if `p_value`,
        which is corrected for every difference in the comparison, is below 0.05. Otherwise it is
        "same" if the difference is shown to lie within `margin`, and else "unclear".
        `seeds_agreeing` counts the seeds whose sign is that of `mean`.
        """
        for name in (model, baseline):
            if name not in self.models:
                raise ValueError(f"There is no row {name!r}. Choose from {'; '.join(self.models)}.")
        pairs = self._differences
        found = pairs[(pairs["model"] == model) & (pairs["baseline"] == baseline)]
        return found.reset_index(drop=True)

    def plot(self, metric: str | None = None) -> Figure:
        """Plot a `metric`, which is NDCG by default, with a panel for each split."""
        metric = metric or self.main_metrics[0]
        shown = self._summary[self._summary["metric"] == metric]
        if shown.empty:
            metrics = ", ".join(self.table["metric"].unique())
            raise ValueError(f"There is no metric {metric!r}. Choose from {metrics}.")
        family = [
            shown["model"].isin(BASELINES),
            shown["model"].str.contains(SUFFIXES["paper"], regex=False),
        ]
        shown = shown.assign(colour=np.select(family, [GREY, ORANGE], BLUE))
        bars = "95% intervals" if metric in self.scores else "the seeds' range"
        better = "lower" if metric in LOWER_IS_BETTER else "higher"
        title = f"{metric} on {self.name}, with {bars} ({better} is better)"
        return plot_intervals(shown, "model", "split", title, rows=self.models)

    @cached_property
    def _by_visit(self) -> dict[tuple[str, str], pd.DataFrame]:
        """For each split and metric, the score of each visit under each model that has one."""
        found = {}
        for split in self.table["split"].unique():
            scores = self.scores[self.scores["split"] == split].drop(columns="split")
            wide = scores.set_index([*_VISIT, "model"]).unstack()
            for metric in wide.columns.unique(0):
                by_model = wide[metric].dropna(how="all").dropna(axis=1, how="all")
                if by_model.size:
                    found[split, metric] = by_model.filter(self.models)
        return found

    @cached_property
    def _summary(self) -> pd.DataFrame:
        values = self.table.groupby(_KEY, sort=False)["value"]
        summary = values.agg(mean="mean", low="min", high="max")
        summary["n_users"] = pd.Series(dtype="Int64")
        for (split, metric), scores in self._by_visit.items():
            found = statistics.with_interval(statistics.estimate(scores, np.eye(scores.shape[1])))
            rows = [(model, split, metric) for model in scores]
            largest = np.inf if metric == "log loss" else 1
            summary.loc[rows, ["low", "high"]] = found[["low", "high"]].to_numpy().clip(0, largest)
            summary.loc[rows, "n_users"] = scores.index.unique("user").size
        return summary.reset_index()

    @cached_property
    def _differences(self) -> pd.DataFrame:
        """Every pair of models both ways round, and each model against itself."""
        gaps = [_gaps(scores, *key) for key, scores in self._by_visit.items()]
        gaps = pd.concat(gaps, ignore_index=True)
        is_pair = gaps["model"] != gaps["baseline"]
        pairs = statistics.with_tests(gaps[is_pair])
        turned = pairs.assign(model=pairs["baseline"], baseline=pairs["model"], mean=-pairs["mean"])
        selves = statistics.with_tests(gaps[~is_pair])
        found = statistics.with_interval(pd.concat([pairs, turned, selves]).sort_index())
        is_better = (found["mean"] > 0) != found["metric"].isin(LOWER_IS_BETTER)
        found["verdict"] = np.select(
            [found["is_clear"] & is_better, found["is_clear"], found["is_within_margin"]],
            [BETTER, WORSE, SAME],
            UNCLEAR,
        )
        figures = ["mean", "low", "high", "verdict", "seeds_agreeing", "p_value", "margin"]
        return found[["model", "baseline", "split", "metric", *figures]]


def _gaps(scores: pd.DataFrame, split: str, metric: str) -> pd.DataFrame:
    """Return the estimate of each model's score less that of itself and of each later one."""
    first, second = np.triu_indices(scores.shape[1])
    each_model = np.eye(scores.shape[1])
    contrasts = each_model[first] - each_model[second]
    by_seed = scores.groupby("seed").mean().to_numpy()
    means = by_seed.mean(axis=0)
    return statistics.estimate(scores, contrasts).assign(
        model=scores.columns[first],
        baseline=scores.columns[second],
        split=split,
        metric=metric,
        margin=margin_of(metric, np.maximum(means[first], means[second])),
        seeds_agreeing=statistics.seeds_agreeing(by_seed @ contrasts.T),
    )
