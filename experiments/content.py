"""What item attributes and a sentence encoder add for new items, and what they cost as noise.

Noise is the same column with its rows shuffled. The data's own `embedding` is used if it has one.
"""

from typing import Any, Self

import numpy as np
import pandas as pd

from experiments.common import load_data, make_parser, save
from svd_regularizer import SVDARTM, compare
from svd_regularizer.comparison.figures import BLUE, GREY, plot_intervals
from svd_regularizer.data.item_texts import item_texts
from svd_regularizer.data.tables import OTHER_COLUMNS, standard_columns

TEXT = "text alone"


class WithColumns:
    """The default model, shown the items' texts and only these other columns."""

    def __init__(self, columns: list[str], is_shuffled: bool = False) -> None:
        self.columns, self.is_shuffled, self.random_state = columns, is_shuffled, 0

    def fit(self, items: pd.DataFrame, ratings: pd.DataFrame, users: pd.DataFrame) -> Self:
        shown = items[self.columns]
        if self.is_shuffled:
            order = np.random.default_rng(self.random_state).permutation(len(items))
            shown = shown.take(order).set_axis(items.index)
        shown = items.filter(["item_id", "title", "text"]).join(shown)
        self._model = SVDARTM(random_state=self.random_state).fit(shown, ratings, users)
        return self

    def recommend(self, *arguments: Any, **options: Any) -> pd.DataFrame:
        return self._model.recommend(*arguments, **options)

    def predict_proba(self, user_ids: Any, item_ids: Any) -> np.ndarray:
        return self._model.predict_proba(user_ids, item_ids)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    source = load_data(options)
    if not isinstance(source.items, pd.DataFrame):
        parser.error("an encoder needs texts, and these items are word counts")
    items = standard_columns(source.items, "items")
    if "embedding" not in items:
        from sentence_transformers import SentenceTransformer

        texts = item_texts(items)[1].tolist()
        items["embedding"] = list(SentenceTransformer(options.encoder).encode(texts))
    attributes = items.columns.difference(["item_id", *OTHER_COLUMNS["items"]]).tolist()
    models = {
        "encoder": WithColumns(["embedding"]),
        "encoder as noise": WithColumns(["embedding"], is_shuffled=True),
    }
    if attributes:
        models["attributes"] = WithColumns(attributes)
        models["attributes as noise"] = WithColumns(attributes, is_shuffled=True)
        models["both"] = WithColumns([*attributes, "embedding"])
    result = compare(
        items,
        source.ratings,
        source.users,
        models={TEXT: WithColumns([]), **models},
        like_from=options.like_from,
        n_seeds=options.seeds,
        by_time=False,
    )
    table = pd.concat([result.difference(name, TEXT) for name in models]).drop(columns="baseline")
    alone = result.summary().query("model == @TEXT").set_index(["split", "metric"])["mean"]
    table = table.join(alone.rename(TEXT), ["split", "metric"])
    table = table.query("split == 'new items' and metric in ['recall@50', 'NDCG@50', 'AUC']")
    shown = table.assign(colour=np.where(table["model"].str.endswith("noise"), GREY, BLUE))
    title = f"Change for new items on {source.name}, against text alone, with 95% intervals"
    save(options, "content", table, plot_intervals(shown, "model", "metric", title))


if __name__ == "__main__":
    main()
