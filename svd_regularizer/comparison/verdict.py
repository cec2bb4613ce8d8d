"""Intervals, put into words."""

from functools import cache

import pandas as pd

from svd_regularizer.comparison.claims import CLAIMS, TIME_RATIO
from svd_regularizer.comparison.metrics import NDCG
from svd_regularizer.comparison.results import Results

_QUESTIONS = {NDCG: "makes the best lists", "AUC": "best tells likes from dislikes"}


def leaders(result: Results) -> dict[str, str]:
    """Return for each split who leads, and whom the paired intervals cannot tell from them."""
    summary, difference = result.summary(), cache(result.difference)
    summary = summary[summary["metric"].isin(result.main_metrics)]
    sentences: dict[str, list[str]] = {}
    for (split, metric), found in summary.groupby(["split", "metric"], sort=False):
        ranked = found.sort_values("mean", ascending=False, kind="stable")
        best, *others = ranked["model"]
        close = [
            other
            for other in others
            if difference(best, other).set_index(["split", "metric"])["verdict"][split, metric]
            != "better"
        ]
        score = f"{metric} {ranked['mean'].iloc[0]:.3f}"
        if not others:
            words = f"“{best}” has {score}."
        elif not close:
            words = f"“{best}” {_QUESTIONS[metric]} ({score}), clearly ahead of every other model."
        elif close == others:
            words = f"“{best}” scores highest ({score}), but is not clearly ahead of any other."
        else:
            rivals = " or ".join(f"“{name}”" for name in close)
            rivals = rivals if len(close) <= 3 else f"{len(close)} others"
            words = f"“{best}” scores highest ({score}), but is not clearly ahead of {rivals}."
        sentences.setdefault(split, []).append(words)
    return {split: " ".join(words) for split, words in sentences.items()}


def evidence(claims: pd.DataFrame, metrics: list[str]) -> dict[str, list[str]]:
    """Return for each claim a sentence on each pair of models in `claims_table`."""
    sentences: dict[str, list[str]] = {}
    if claims.empty:
        return sentences
    accuracy = claims[claims["metric"].isin(metrics)]
    for (claim, model, baseline), found in accuracy.groupby(
        ["claim", "model", "baseline"], sort=False
    ):
        n = found["verdict"].value_counts()
        sentences.setdefault(claim, []).append(
            f"“{model}” against “{baseline}”: clearly better in {n.get('better', 0)} of "
            f"{len(found)} tests, and clearly worse in {n.get('worse', 0)}."
        )
    for row in claims[claims["metric"] == TIME_RATIO].itertuples():
        spread = "one seed" if pd.isna(row.low) else f"{row.low:.2f} to {row.high:.2f}"
        sentences.setdefault(row.claim, []).append(
            f"“{row.model}” takes {row.mean:.2f} times as long as “{row.baseline}” ({spread})."
        )
    return {claim: sentences[claim] for claim in CLAIMS if claim in sentences}
