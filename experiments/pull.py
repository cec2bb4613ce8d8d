"""What the ratings' pull does to the topics, beside no pull and beside shuffled ratings."""

from argparse import Namespace
from collections.abc import Iterator
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.common import load_data, make_parser, save
from svd_regularizer import SVDARTM, SVDRegularizer, write_batches
from svd_regularizer.comparison.baselines import TfidfCosine
from svd_regularizer.comparison.controls import ShuffledPull
from svd_regularizer.comparison.figures import BLUE, GREY, plot_intervals
from svd_regularizer.comparison.metrics import LIST_LENGTH, list_metrics, probability_metrics
from svd_regularizer.comparison.splits import NEW_ITEMS, AtRandom, Split
from svd_regularizer.comparison.topic_quality import best_words, count_twins, diversity, npmi
from svd_regularizer.data.corpus import as_corpus
from svd_regularizer.data.ratings import parse_ratings
from svd_regularizer.models.hybrid.features import unit_rows
from svd_regularizer.serving.top_k import best_columns

NO_PULL, DEFAULTS = "τ = 0", "defaults"
BACKGROUND = ["background 0", "background 1"]
_N_PASSES, _N_TOP_WORDS = 30, 10

Figures = dict[str, float]


def estimator_rows(split: Split, n_topics: int, seed: int) -> Iterator[tuple[str, Figures]]:
    settings: dict[str, Any] = {"n_topics": n_topics, "word_term": False, "random_state": seed}
    models = {
        NO_PULL: SVDARTM(tau=0, **settings),
        "shuffled ratings": ShuffledPull(**settings),
        DEFAULTS: SVDARTM(**settings),
    }
    for name, model in models.items():
        model.fit(split.items, split.ratings)
        words = best_words(model.topic_word_, _N_TOP_WORDS)
        theta = pd.DataFrame(model.transform(split.items), index=split.items.item_ids)
        figures = {
            "NPMI": npmi(words, model.corpus.counts),
            "diversity": diversity(words),
            "twins": count_twins(words),
            "recall by θ": recall_by_theta(theta, split),
        }
        yield name, figures | accuracy(model, split)
    yield "TF-IDF cosine", accuracy(TfidfCosine().fit(split.items, split.ratings), split)


def hand_built_rows(split: Split, n_topics: int, seed: int) -> Iterator[tuple[str, Figures]]:
    with TemporaryDirectory() as folder:
        batches = write_batches(split.items, folder)
        for name, tau in (NO_PULL, 0), (DEFAULTS, "auto"):
            model = hand_built(batches, n_topics, seed)
            svd = SVDRegularizer(split.ratings, tau=tau, word_term=False, random_state=seed)
            model.regularizers.add(svd)
            model.fit_offline(batches, num_collection_passes=_N_PASSES)
            theta, phi = model.get_theta(), model.get_phi()
            item_ids = split.items.item_ids
            from_text = model.transform(batches)[item_ids.astype(str)].T.set_axis(item_ids)
            figures = {
                "background share": theta.loc[BACKGROUND].sum().mean(),
                "θ sparsity": (theta == 0).mean(axis=None),
                "diversity": diversity(best_words(phi.to_numpy().T, _N_TOP_WORDS)),
                "perplexity": model.score_tracker["perplexity"].last_value,
                "recall by θ": recall_by_theta(from_text, split),
            }
            yield name, figures | accuracy(svd.recommender(), split)
            model.dispose()


def hand_built(batches: Any, n_topics: int, seed: int) -> Any:
    """Return the usual model: smooth background topics, and sparse and decorrelated subjects."""
    from svd_regularizer.bigartm.native import artm  # only --hand-built needs BigARTM

    subjects = [f"subject {n}" for n in range(n_topics - len(BACKGROUND))]
    model = artm.ARTM(
        topic_names=subjects + BACKGROUND,
        dictionary=batches.dictionary,
        cache_theta=True,
        theta_columns_naming="title",
        num_processors=1,
        seed=seed,
    )
    for regularizer in (
        artm.SmoothSparsePhiRegularizer(tau=0.1, topic_names=BACKGROUND),
        artm.SmoothSparseThetaRegularizer(tau=1, topic_names=BACKGROUND),
        artm.SmoothSparsePhiRegularizer(tau=-0.05, topic_names=subjects),
        artm.SmoothSparseThetaRegularizer(tau=-0.5, topic_names=subjects),
        artm.DecorrelatorPhiRegularizer(tau=1000, topic_names=subjects),
    ):
        model.regularizers.add(regularizer)
    model.scores.add(artm.PerplexityScore(name="perplexity", dictionary=batches.dictionary))
    return model


def accuracy(model: Any, split: Split) -> Figures:
    task = split.by_name[NEW_ITEMS]
    likes, pairs = _likes(task.pairs), task.pairs
    lists = model.recommend(likes["user_id"].unique(), k=LIST_LENGTH, among=task.among)
    probabilities = model.predict_proba(pairs["user_id"], pairs["item_id"])
    auc = probability_metrics(pairs, probabilities)["AUC"].mean()
    return {"recall": _recall(likes, lists), "AUC": auc}


def recall_by_theta(theta: pd.DataFrame, split: Split) -> float:
    """List the new items whose `√θ` is nearest to a user's likes'. This judges `φ` on its own."""
    task, roots = split.by_name[NEW_ITEMS], np.sqrt(theta.to_numpy())
    vectors = pd.DataFrame(unit_rows(roots - roots.mean(axis=0)), index=theta.index)
    likes = _likes(split.ratings)
    profiles = vectors.reindex(likes["item_id"]).groupby(likes["user_id"].to_numpy()).sum()
    scores = profiles.to_numpy() @ vectors.loc[task.among].to_numpy().T
    users, items, _ = best_columns(scores, LIST_LENGTH)
    lists = pd.DataFrame({"user_id": profiles.index[users], "item_id": task.among[items]})
    return _recall(_likes(task.pairs), lists)


def _likes(ratings: pd.DataFrame) -> pd.DataFrame:
    return ratings[ratings["rating"]]


def _recall(likes: pd.DataFrame, lists: pd.DataFrame) -> float:
    return float(list_metrics(likes, lists)[f"recall@{LIST_LENGTH}"].mean())


def summarise(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the mean and the range over seeds."""
    values = rows.groupby(["row", "metric"], sort=False)["value"]
    return values.agg(mean="mean", low="min", high="max").reset_index()


def plot(table: pd.DataFrame, model: str, data: str) -> Figure:
    table = table.assign(colour=np.where(table["row"] == DEFAULTS, BLUE, GREY))
    title = f"{model} on {data}: mean and range over seeds. Recall and AUC are for new items."
    return plot_intervals(table, "row", "metric", title)


def parse_options() -> Namespace:
    parser = make_parser(__doc__)
    parser.add_argument(
        "--hand-built", action="store_true", help="pull on a regularized BigARTM model"
    )
    parser.add_argument("--topics", type=int, default=64)
    parser.add_argument("--max-items", type=int, help="use a sample of the texts")
    parser.add_argument("--seeds", type=int, default=3, help="each draws a split and a start")
    options = parser.parse_args()
    if options.topics <= len(BACKGROUND):
        parser.error(f"--topics must be more than {len(BACKGROUND)}; got {options.topics}.")
    return options


def main() -> None:
    options = parse_options()
    source = load_data(options)
    corpus = as_corpus(source.items)  # words alone, with no attributes
    ratings = parse_ratings(source.ratings, options.like_from)
    if options.max_items:
        corpus = corpus.take(np.random.default_rng(0).permutation(len(corpus))[: options.max_items])
        ratings = ratings[ratings["item_id"].isin(corpus.item_ids)]
    measure = hand_built_rows if options.hand_built else estimator_rows
    rows = []
    for seed in range(options.seeds):
        split = AtRandom()(corpus, ratings, None, seed)
        for name, figures in measure(split, options.topics, seed):
            rows += [(name, metric, value) for metric, value in figures.items()]
    table = summarise(pd.DataFrame(rows, columns=["row", "metric", "value"]))
    model = "A hand-built BigARTM model" if options.hand_built else "SVDARTM"
    name = "pull-hand-built" if options.hand_built else "pull"
    save(options, name, table, plot(table, model, source.name))


if __name__ == "__main__":
    main()
