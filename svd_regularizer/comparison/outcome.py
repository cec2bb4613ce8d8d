"""What `compare` and `evaluate` return."""

import textwrap
from pathlib import Path

import pandas as pd

from svd_regularizer.comparison.metrics import COVERAGE, FIT_SECONDS
from svd_regularizer.comparison.report import render
from svd_regularizer.comparison.results import Results
from svd_regularizer.comparison.rows import TOPICS_ALONE, TOPICS_APART
from svd_regularizer.comparison.splits import BY_TIME_NEW_USERS, NEW_ITEMS
from svd_regularizer.comparison.verdict import in_words, leaders, paired

_SCREEN_WIDTH = 80


class Comparison(Results):
    """The `Results`, which can also be put in words. Printed, they fit on one screen."""

    def verdict(self) -> list[str]:
        """Return, in plain words, who leads on each split and whether the lead is clear."""
        found = leaders(self, self.main_metrics)
        return [f"{split.capitalize()}. {words}" for split, words in found.items()]

    def report(self, path: Path | str | None = None) -> str:
        """Return a self-contained HTML report, and write it to `path` if one is given."""
        page = render(self)
        if path is not None:
            Path(path).write_text(page, encoding="utf-8")
        return page

    def __repr__(self) -> str:
        ndcg, summary = self.main_metrics[0], self.summary()
        lists = summary[(summary["metric"] == ndcg) & (summary["split"] != BY_TIME_NEW_USERS)]
        means = lists.pivot_table("mean", "model", "split", sort=False).reindex(self.models)
        seconds = summary[summary["metric"] == FIT_SECONDS].set_index("model")["mean"]
        table = means.assign(seconds=seconds.map("{:.1f}".format)).dropna(axis=1, how="all")
        sentences = [f"{s.capitalize()}. {words}" for s, words in leaders(self, [ndcg]).items()][:1]
        if {TOPICS_ALONE, TOPICS_APART} <= {*self.models} and NEW_ITEMS in means:
            gain = in_words(paired(self, TOPICS_ALONE, TOPICS_APART, NEW_ITEMS, ndcg))
            sentences.append(f"New items. “{TOPICS_ALONE}” is {gain}.")
        return "\n".join([_as_text(table, ndcg), *map(_wrapped, sentences)])


class Evaluation(Comparison):
    """A comparison of one model, which comes first, with the baselines."""

    @property
    def score(self) -> float:
        """The model's NDCG over all of its lists: one number to tune by."""
        own = self.scores[self.scores["model"] == self.models[0]]
        return float(own[self.main_metrics[0]].mean())

    def verdict(self) -> list[str]:
        """Return, for each split, how the model's lists stand against the best baseline's."""
        (model, *_), ndcg, summary = self.models, self.main_metrics[0], self.summary()
        baselines = summary[(summary["metric"] == ndcg) & (summary["model"] != model)]
        best = baselines.loc[baselines.groupby("split", sort=False)["mean"].idxmax()]
        return [
            f"{split.capitalize()}. In {ndcg}, “{model}” is "
            f"{in_words(paired(self, model, baseline, split, ndcg))}."
            for split, baseline in zip(best["split"], best["model"], strict=True)
        ]

    def __repr__(self) -> str:
        summary, blocks = self.summary(), []
        shown = summary[summary["metric"].isin([*self.main_metrics, f"recall@{self.k}", COVERAGE])]
        for split, found in shown.groupby("split", sort=False):
            blocks.append(_as_text(found.pivot_table("mean", "model", "metric", sort=False), split))
        return "\n\n".join([*blocks, "\n".join(map(_wrapped, self.verdict()))])


def _as_text(table: pd.DataFrame, corner: str) -> str:
    table = table.rename_axis(index=None, columns=corner)
    return table.to_string(na_rep="-", float_format="{:.3f}".format)


def _wrapped(sentence: str) -> str:
    return textwrap.fill(sentence, _SCREEN_WIDTH)
