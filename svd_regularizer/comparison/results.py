"""What a comparison found."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from svd_regularizer.comparison.bootstrap import interval, resampled_means, seeds_agreeing
from svd_regularizer.comparison.cells import Cell, Outcome
from svd_regularizer.comparison.figures import BLUE, GREY, ORANGE, plot_intervals
from svd_regularizer.comparison.metrics import LOWER_IS_BETTER, NDCG
from svd_regularizer.comparison.rows import BASELINES, SUFFIXES
from svd_regularizer.comparison.splits import WHOLE_MODEL, split_at_random


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """The figures that `compare` measured.

    Attributes
    ----------
    table : DataFrame
        One row for each `model`, `split`, `seed` and `metric`, with its `value`.
    scores : DataFrame
        Each user's metrics, by `model`, `seed`, `split` and `user`. Users are numbered.
    tuned : DataFrame
        The `value` of each `setting` that tuning changed, by `model`, `splits` and `seed`.
    topics : dict
        Each topic model's likeliest words, at the first seed.
    """

    table: pd.DataFrame
    scores: pd.DataFrame
    tuned: pd.DataFrame
    topics: dict[str, list[list[str]]]
    name: str
    n_ratings: int
    has_dislikes: bool
    trials: int

    @classmethod
    def gather(
        cls, found: list[tuple[str, Cell, Outcome]], name: str, ratings: pd.DataFrame, trials: int
    ) -> Self:
        accuracy, whole, tuned, scores = [], [], [], []
        topics: dict[str, list[list[str]]] = {}
        for model, cell, outcome in found:
            scores.append(outcome.scores.assign(model=model, seed=cell.seed))
            means = outcome.scores.drop(columns="user").groupby("split", sort=False).mean()
            for (split, metric), value in means.stack().items():
                accuracy.append((model, split, cell.seed, metric, value))
            is_main = cell.splitter is split_at_random
            if is_main:
                whole += [(model, WHOLE_MODEL, cell.seed, *f) for f in outcome.figures.items()]
            if outcome.topics:
                topics.setdefault(model, outcome.topics)
            splits = "at random" if is_main else "by time"
            tuned += [(model, splits, cell.seed, *chosen) for chosen in outcome.settings.items()]
        columns = ["model", "split", "seed", "metric", "value"]
        return cls(
            pd.DataFrame(accuracy + whole, columns=columns).dropna(ignore_index=True),
            pd.concat(scores, ignore_index=True),
            pd.DataFrame(tuned, columns=["model", "splits", "seed", "setting", "value"]),
            topics,
            name,
            len(ratings),
            not ratings["rating"].all(),
            trials,
        )

    @property
    def models(self) -> list[str]:
        return self.table["model"].unique().tolist()

    @property
    def main_metrics(self) -> list[str]:
        """The metrics that tuning and the verdict go by."""
        judges_pairs = self.has_dislikes and (self.table["metric"] == "AUC").any()
        return [NDCG, "AUC"] if judges_pairs else [NDCG]

    def summary(self) -> pd.DataFrame:
        """Return each `model`, `split` and `metric`'s `mean` over seeds, from `low` to `high`.

        That is a 95% bootstrap interval over `n_users` users. For the split "model" (time and
        topic quality) it is the range of the seeds.
        """
        return self._summary.copy()

    def difference(self, model: str, baseline: str) -> pd.DataFrame:
        """Return `model` minus `baseline` on the same users, for each `split` and `metric`.

        `verdict` is "better" or "worse" if the 95% interval from `low` to `high` excludes zero,
        and else "unclear". `seeds_agreeing` counts the seeds whose sign is that of `mean`.
        """
        for name in (model, baseline):
            if name not in self.models:
                raise ValueError(f"There is no row {name!r}. Choose from {'; '.join(self.models)}.")
        gaps = (self._by_seed[model] - self._by_seed[baseline]).dropna()
        gaps = gaps.groupby(["split", "metric"], sort=False)
        found = gaps.mean().to_frame("mean")
        found = found.join(interval(self._resamples[model] - self._resamples[baseline]))
        is_clear = (found["low"] > 0) | (found["high"] < 0)
        is_better = (found["low"] > 0) != found.index.isin(LOWER_IS_BETTER, level="metric")
        found["verdict"] = np.select([~is_clear, is_better], ["unclear", "better"], "worse")
        found["seeds_agreeing"] = gaps.agg(seeds_agreeing)
        table = found.reset_index().assign(model=model, baseline=baseline)
        return table[["model", "baseline", "split", "metric", *found.columns]]

    def plot(self, metric: str = NDCG) -> Figure:
        """Plot one metric with its intervals, with a panel for each split."""
        shown = self._summary[self._summary["metric"] == metric]
        if shown.empty:
            metrics = ", ".join(self.table["metric"].unique())
            raise ValueError(f"There is no metric {metric!r}. Choose from {metrics}.")
        family = [
            shown["model"].isin(BASELINES),
            shown["model"].str.contains(SUFFIXES["paper"], regex=False),
        ]
        shown = shown.assign(colour=np.select(family, [GREY, ORANGE], BLUE))
        bars = "the seeds' range" if WHOLE_MODEL in set(shown["split"]) else "95% intervals"
        better = "lower" if metric in LOWER_IS_BETTER else "higher"
        title = f"{metric} on {self.name}, with {bars} ({better} is better)"
        return plot_intervals(shown, "model", "split", title)

    @cached_property
    def _by_seed(self) -> pd.DataFrame:
        accuracy = self.table[self.table["split"] != WHOLE_MODEL]
        return accuracy.pivot_table("value", ["split", "metric", "seed"], "model", sort=False)

    @cached_property
    def _resamples(self) -> pd.DataFrame:
        """Resamples × (model, split, metric)."""
        splits = self.scores.groupby("split")
        means = {split: resampled_means(found.drop(columns="split")) for split, found in splits}
        table = pd.concat(means, axis=1, names=["split", "metric", "model"])
        return table.reorder_levels(["model", "split", "metric"], axis=1)

    @cached_property
    def _summary(self) -> pd.DataFrame:
        values = self.table.groupby(["model", "split", "metric"], sort=False)["value"]
        summary = values.agg(mean="mean", low="min", high="max")
        is_accuracy = ~summary.index.isin([WHOLE_MODEL], level="split")
        summary.loc[is_accuracy, ["low", "high"]] = interval(self._resamples)
        by_user = self.scores.drop(columns=["model", "seed"]).groupby(["split", "user"]).count()
        n_users = (by_user > 0).groupby("split").sum().stack().astype("Int64").rename("n_users")
        return summary.reset_index().join(n_users, ["split", "metric"])

    def __repr__(self) -> str:
        blocks = []
        for split, found in self.table.groupby("split", sort=False):
            means = found.pivot_table("value", "model", "metric", sort=False)
            means = means.rename_axis(index=None, columns=split)
            blocks.append(means.to_string(na_rep="-", float_format="{:.3f}".format))
        return "\n\n".join(blocks)
