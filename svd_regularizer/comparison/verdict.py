"""Intervals, put into words."""

import pandas as pd

from svd_regularizer.comparison.claims import CLAIMS, TIME_RATIO
from svd_regularizer.comparison.results import BETTER, SAME, UNCLEAR, WORSE, Results

_MOST_NAMES = 2
_WORDS = {
    BETTER: "better in {}",
    WORSE: "worse in {}",
    SAME: "the same in {}",
    UNCLEAR: "unclear in {}",
}


def leaders(result: Results, metrics: list[str]) -> dict[str, str]:
    """Return for each split who leads, and whom the paired tests cannot tell from them."""
    summary = result.summary()
    summary = summary[summary["metric"].isin(metrics)]
    sentences: dict[str, list[str]] = {}
    for (split, metric), found in summary.groupby(["split", "metric"], sort=False):
        ranked = found.sort_values("mean", ascending=False, kind="stable")
        best, *others = ranked["model"]
        verdicts = {
            other: paired(result, best, other, split, metric)["verdict"] for other in others
        }
        lead = f"“{best}” has the highest {metric}, {ranked['mean'].iloc[0]:.3f}."
        sentences.setdefault(split, []).extend([lead, *_rivals(verdicts)])
    return {split: " ".join(words) for split, words in sentences.items()}


def paired(result: Results, model: str, baseline: str, split: str, metric: str) -> pd.Series:
    return result.difference(model, baseline).set_index(["split", "metric"]).loc[split, metric]


def _rivals(verdicts: dict[str, str]) -> list[str]:
    if {*verdicts.values()} == {BETTER}:
        return ["It is clearly ahead of every other model."]
    sentences = []
    for verdict, sentence in (
        (SAME, "It is the same as {}, within the margin."),
        (UNCLEAR, "There is not enough evidence to tell it from {}."),
    ):
        if names := [f"“{name}”" for name in verdicts if verdicts[name] == verdict]:
            is_short = len(names) <= _MOST_NAMES
            sentences.append(
                sentence.format(" and ".join(names) if is_short else f"{len(names)} others")
            )
    return sentences


def tally(differences: pd.DataFrame) -> str:
    """Count the verdicts, as in "better in 2, unclear in 1 of 3 tests"."""
    n = differences["verdict"].value_counts()
    counted = [words.format(n[verdict]) for verdict, words in _WORDS.items() if verdict in n]
    return f"{', '.join(counted)} of {len(differences)} tests"


def evidence(claims: pd.DataFrame, metrics: list[str]) -> dict[str, list[str]]:
    """Return for each claim a sentence on each pair of models in `claims_table`."""
    sentences: dict[str, list[str]] = {}
    if claims.empty:
        return sentences
    accuracy = claims[claims["metric"].isin(metrics)]
    for (claim, model, baseline), found in accuracy.groupby(
        ["claim", "model", "baseline"], sort=False
    ):
        sentences.setdefault(claim, []).append(f"“{model}” against “{baseline}”: {tally(found)}.")
    for row in claims[claims["metric"] == TIME_RATIO].itertuples():
        spread = "one seed" if pd.isna(row.low) else f"{row.low:.2f} to {row.high:.2f}"
        sentences.setdefault(row.claim, []).append(
            f"“{row.model}” takes {row.mean:.2f} times as long as “{row.baseline}” ({spread})."
        )
    return {claim: sentences[claim] for claim in CLAIMS if claim in sentences}


def in_words(difference: pd.Series) -> str:
    """Put one row of `Results.difference` as "better than “B” by 0.010 (+0.005 to +0.015)"."""
    interval = "" if pd.isna(difference["low"]) else ", {low:+.3f} to {high:+.3f}"
    relation = {
        BETTER: "better than",
        WORSE: "worse than",
        SAME: "the same as",
        UNCLEAR: "not clearly different from",
    }[difference["verdict"]]
    return (relation + " “{baseline}” ({mean:+.3f}" + interval + ")").format(**difference)
