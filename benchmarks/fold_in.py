"""How much of a refit's recall `add_items` and `add_ratings` keep."""

from dataclasses import replace

import pandas as pd

from svd_regularizer import SVDARTM, Corpus
from svd_regularizer.comparison import trial
from svd_regularizer.comparison.metrics import LIST_LENGTH
from svd_regularizer.comparison.splits import Split, Task


def recall(model: SVDARTM, split: Split, task: Task, user_ids: pd.Series) -> float:
    task = replace(task, pairs=task.pairs[task.pairs["user_id"].isin(user_ids)])
    scores = trial.measure(model, replace(split, tasks=[task]), LIST_LENGTH).scores
    return scores[f"recall@{LIST_LENGTH}"].mean()


def compare_with_refit(split: Split) -> pd.DataFrame:
    items, ratings = split.items, split.ratings
    warm, new = split.by_name["warm items"], split.by_name["new items"]
    refit, everyone = SVDARTM().fit(items, ratings), ratings["user_id"]

    is_new = (items.item_ids if isinstance(items, Corpus) else items["item_id"]).isin(new.among)
    rows = pd.RangeIndex(len(items)).to_numpy()
    with_items = (
        SVDARTM().fit(items.take(rows[~is_new]), ratings).add_items(items.take(rows[is_new]))
    )
    late = everyone.drop_duplicates().sample(frac=0.2, random_state=0)
    is_late = everyone.isin(late)
    with_users = SVDARTM().fit(items, ratings[~is_late]).add_ratings(ratings[is_late])
    found = {
        "add_items": [recall(model, split, new, everyone) for model in (with_items, refit)],
        "add_ratings": [recall(model, split, warm, late) for model in (with_users, refit)],
    }
    table = pd.DataFrame(found, index=["added", "refitted"]).T
    return table.assign(share=table["added"] / table["refitted"])
