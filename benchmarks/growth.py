"""How each step's time grows from a small generated data set to one ten times its size."""

from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.generated import generate
from benchmarks.recommenders import QUICK
from benchmarks.timing import Work, take_turns
from svd_regularizer import SVDARTM, Corpus, compare, load, read_items, read_ratings
from svd_regularizer.comparison.baselines import Popularity
from svd_regularizer.comparison.metrics import list_metrics, probability_metrics

_SIZES = 10_000, 100_000


def measure_growth(n_rounds: int) -> pd.DataFrame:
    columns = {}
    for n_items in _SIZES:
        with TemporaryDirectory() as folder:
            steps = _steps(n_items, Path(folder))
            columns[f"{n_items:,} texts, ms"] = 1000 * take_turns(steps, n_rounds).median()
    small, large = columns.values()
    return pd.DataFrame({**columns, "growth": large / small})


def _steps(n_items: int, folder: Path) -> dict[str, Work]:
    items, ratings = generate(n_items)
    items.to_csv(folder / "items.csv", index=False)
    ratings.to_csv(folder / "ratings.csv", index=False)
    model = SVDARTM(**QUICK).fit(items, ratings)
    updated, new_ids = SVDARTM(), count(n_items)
    updated.model_, likes = model.model_, ratings[ratings["rating"]].drop_duplicates()
    odds = model.predict_proba(ratings["user_id"], ratings["item_id"])
    comparison = compare(items, ratings, models={"popularity": Popularity()}, n_seeds=1)
    lists, few_likes = likes.groupby("user_id").head(10), likes["item_id"][:5].to_numpy()

    def add_item() -> None:
        updated.add_items(items[:1].assign(item_id=next(new_ids)))

    def add_user() -> None:
        updated.add_ratings(pd.DataFrame({"user_id": next(new_ids), "item_id": few_likes}))

    return {
        "read the items": lambda: read_items(folder / "items.csv"),
        "read the ratings": lambda: read_ratings(folder / "ratings.csv"),
        "tokenise": lambda: Corpus.from_texts(items),
        "add one item": add_item,
        "add one user": add_user,
        "explain": lambda: updated.explain(0, 1),
        "predict every rating": lambda: model.predict_proba(ratings["user_id"], ratings["item_id"]),
        "save": lambda: model.save(folder / "model.npz"),
        "load": lambda: load(folder / "model.npz"),
        "metrics": lambda: (list_metrics(likes, lists), probability_metrics(ratings, odds)),
        "report": lambda: comparison.report(folder / "report.html"),
    }
