"""Exact against first-order SVD-LDA: their conditionals, held-out accuracy, and cost."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from copy import deepcopy
from time import process_time

import numpy as np
import pandas as pd
import scipy.sparse as sp
from matplotlib.figure import Figure
from scipy.special import expit, log_expit, softmax

from experiments.common import load_data, make_parser, new_figure, save
from lda_baseline import GibbsChain, Responses
from lda_baseline.runtime.threads import using_threads
from svd_regularizer.comparison.metrics import probability_metrics
from svd_regularizer.comparison.splits import AtRandom, Split
from svd_regularizer.data.corpus import as_corpus
from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.ratings import parse_ratings
from svd_regularizer.data.schema import Tables
from svd_regularizer.engines.base import Topics
from svd_regularizer.engines.gibbs import SWEEPS_PER_PASS
from svd_regularizer.models.paper.method import PaperMethod
from svd_regularizer.models.settings import Settings
from svd_regularizer.serving.recommender import Recommender
from svd_regularizer.svd.logistic import LogisticSVD
from svd_regularizer.svd.pull import gibbs_multiplier, pull_per_token

PLAIN, FIRST_ORDER, EXACT = "LDA", "first order", "exact"
DISTANCE, COST = "distance from exact", "CPU time / LDA's"
_COLOURS = {PLAIN: "0.5", FIRST_ORDER: "C0", EXACT: "C1"}
_RATINGS_PER_ITEM = (1, 4, 16, 64, 256)
_TOKENS_COMPARED = 1000
Row = dict[str, object]


def topics_of(chain: GibbsChain) -> Topics:
    return Topics(chain.topic_shares(), np.ascontiguousarray(chain.topic_word().T))


def responses_of(svd: LogisticSVD, tau: float) -> Responses:
    by_item = sp.csr_array(svd.ratings.T)
    users, items = by_item.indices, by_item.tocoo().row
    offsets = svd.mean + svd.user_bias[users] + svd.item_bias[items]
    offsets += np.einsum("if,if->i", svd.user_factors[users], svd.item_factors[items])
    return Responses.from_ratings(
        starts=by_item.indptr,
        signs=by_item.data,
        offsets=offsets,
        taste_rows=users,
        tastes=svd.taste,
        tau=tau,
    )


def distances(chain: GibbsChain, responses: Responses, tilt: np.ndarray) -> dict[str, float]:
    """Return the mean total variation from the exact conditional, over rated items' tokens."""
    starts, targets, weights, offsets, taste_rows, tastes, _ = responses
    tokens = np.column_stack(chain.tokens())
    tokens = tokens[np.diff(starts)[tokens[:, 0]] > 0]
    word_topic, own = chain.word_topic_counts, np.eye(chain.n_topics)
    totals = word_topic.sum(axis=0) + len(word_topic) * chain.beta
    gaps = []
    for doc, word, topic in np.random.default_rng(0).choice(tokens, _TOKENS_COMPARED):
        others = chain.doc_topic_counts[doc] - own[topic]
        plain = (others + chain.alpha) * (word_topic[word] - own[topic] + chain.beta)
        plain = np.log(plain / (totals - own[topic]))
        rated = slice(starts[doc], starts[doc + 1])
        thetas = (others + own) / chain.doc_lengths[doc]  # a row for each topic it could take
        logits = offsets[rated] + thetas @ tastes[taste_rows[rated]].T
        exact = softmax(
            plain + log_expit(np.where(targets[rated], logits, -logits)) @ weights[rated]
        )
        rivals = softmax([plain, plain + np.log(tilt[doc])], axis=1)
        gaps.append(np.abs(rivals - exact).sum(axis=1) / 2)
    return dict(zip((PLAIN, FIRST_ORDER), np.mean(gaps, axis=0), strict=True))


def train(
    data: Dataset, sampler: str, tau: float, seed: int, options: Namespace
) -> tuple[GibbsChain, PaperMethod, np.ndarray | None]:
    """Return the chain, the SVD and the last pass's tilt."""
    chain = GibbsChain(
        data.corpus.counts,
        n_topics=options.topics,
        alpha=0.1,
        beta=0.01,
        n_threads=1,
        random_state=seed,
    )
    settings = Settings(tau=tau, method="paper", n_threads=1, random_state=seed)
    method, tilt = PaperMethod(data, options.topics, settings, sampled=True), None
    for _ in range(options.passes):
        tilt = method.step(lambda: topics_of(chain))
        if sampler == EXACT:
            chain.sweep_exact(responses_of(method.svd, tau), SWEEPS_PER_PASS)
        else:
            chain.sweep(tilt, SWEEPS_PER_PASS)
    return chain, method, tilt


def accuracy(chain: GibbsChain, method: PaperMethod, split: Split) -> Iterator[Row]:
    model = Recommender(method.finish(topics_of(chain)))
    for name in ("warm items", "new items"):
        if name in split.by_name:
            pairs = split.by_name[name].pairs
            chances = model.predict_proba(pairs["user_id"].to_numpy(), pairs["item_id"].to_numpy())
            for metric, value in probability_metrics(pairs, chances).mean().items():
                yield {"measure": f"{metric}, {name}", "value": value}


def with_drawn_ratings(svd: LogisticSVD, per_item: int, seed: int) -> LogisticSVD:
    """Return the same parameters with `per_item` ratings of each item, drawn from the model."""
    rng = np.random.default_rng(seed)
    shape = n_users, n_items = svd.ratings.shape
    items = np.repeat(np.arange(n_items), per_item)
    users = np.concatenate([rng.choice(n_users, per_item, replace=False) for _ in range(n_items)])
    chances = expit(svd.mean + np.einsum("if,if->i", svd.users[users], svd.items[items]))
    signs = np.where(rng.random(len(items)) < chances, 1, -1).astype(np.float32)
    ratings = sp.csr_array((signs, (users.astype(np.int32), items.astype(np.int32))), shape=shape)
    return LogisticSVD(ratings, svd.parameters(), ())


def costs(chain: GibbsChain, svd: LogisticSVD, tau: float) -> dict[str, float]:
    """Time a pass of each sampler from one state. The first order's includes computing `s`."""
    responses = responses_of(svd, tau)

    def first_order(twin: GibbsChain) -> None:
        pull = pull_per_token(svd.topic_gradient(), svd.theta, twin.doc_lengths, tau)
        twin.sweep(gibbs_multiplier(pull), SWEEPS_PER_PASS)

    passes = {
        PLAIN: lambda twin: twin.sweep(None, SWEEPS_PER_PASS),
        FIRST_ORDER: first_order,
        EXACT: lambda twin: twin.sweep_exact(responses, SWEEPS_PER_PASS),
    }
    seconds = {}
    for sampler, run in passes.items():
        twin, start = deepcopy(chain), process_time()
        run(twin)
        seconds[sampler] = process_time() - start
    return {sampler: value / seconds[PLAIN] for sampler, value in seconds.items()}


def measure(split: Split, seed: int, options: Namespace) -> Iterator[Row]:
    data = Dataset.align(
        as_corpus(split.items), Tables.parse(None, split.ratings, split.users), seed
    )
    plain = list(accuracy(*train(data, PLAIN, 0, seed, options)[:2], split))
    for tau in options.taus:
        yield from ({"sampler": PLAIN, "tau": tau} | row for row in plain)
        for sampler in (EXACT, FIRST_ORDER):
            chain, method, tilt = train(data, sampler, tau, seed, options)
            yield from (
                {"sampler": sampler, "tau": tau} | r for r in accuracy(chain, method, split)
            )
        # The tilt is a whole pass old here, which is the oldest that training uses.
        assert tilt is not None
        for sampler, value in distances(chain, responses_of(method.svd, tau), tilt).items():
            yield {"measure": DISTANCE, "sampler": sampler, "tau": tau, "value": value}
        if tau != options.taus[0]:
            continue
        for n in (n for n in _RATINGS_PER_ITEM if n <= len(data.user_ids)):
            for sampler, value in costs(
                chain, with_drawn_ratings(method.svd, n, seed), tau
            ).items():
                yield {
                    "measure": COST,
                    "sampler": sampler,
                    "tau": tau,
                    "ratings per item": n,
                    "value": value,
                }


def draw(table: pd.DataFrame, name: str) -> Figure:
    measures = [DISTANCE, "AUC, warm items", "AUC, new items", COST]
    title = f"Exact against first-order SVD-LDA on {name} (bars: range over seeds)"
    figure, panels = new_figure(len(measures), title, size=(3.2, 3.4))
    for panel, title in zip(panels, measures, strict=True):
        x, label = (
            ("ratings per item", "synthetic ratings per item") if title == COST else ("tau", "τ")
        )
        for sampler, colour in _COLOURS.items():
            rows = table[(table["measure"] == title) & (table["sampler"] == sampler)]
            spread = (rows[["min", "max"]].sub(rows["mean"], axis=0)).abs().to_numpy().T
            panel.errorbar(
                rows[x], rows["mean"], spread, color=colour, marker="o", capsize=3, label=sampler
            )
        panel.set(
            title=title, xlabel=label, xscale="log", yscale="log" if title == COST else "linear"
        )
    panels[0].set_ylabel("total variation")
    panels[-1].legend()
    return figure


def main(arguments: list[str] | None = None) -> None:
    parser = make_parser(__doc__)
    parser.add_argument(
        "--taus", type=float, nargs="+", default=[1.0, 4.0, 16.0], help="cost is timed at the first"
    )
    parser.add_argument("--topics", type=int, default=16)
    parser.add_argument("--passes", type=int, default=15)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--max-items", type=int, default=1000, help="a random sample is kept")
    options = parser.parse_args(arguments)
    if min(*options.taus, options.topics, options.passes, options.seeds, options.max_items) <= 0:
        parser.error("--taus, --topics, --passes, --seeds and --max-items must be above 0.")
    source = load_data(options)
    try:
        corpus, ratings = as_corpus(source.items), parse_ratings(source.ratings, options.like_from)
    except ValueError as error:
        sys.exit(f"Error: {error}")
    if ratings["rating"].all():
        sys.exit(
            "Error: this experiment needs dislikes. With likes alone the SVD also counts every "
            "unrated cell, which the exact sampler does not."
        )
    corpus = corpus.take(np.random.default_rng(0).permutation(len(corpus))[: options.max_items])
    ratings = ratings[ratings["item_id"].isin(corpus.item_ids)]
    print(f"Kept {len(corpus)} items and {len(ratings)} ratings.", file=sys.stderr)
    with using_threads(1):
        rows = [
            row
            for seed in range(options.seeds)
            for row in measure(AtRandom()(corpus, ratings, source.users, seed), seed, options)
        ]
    cells = pd.DataFrame(rows).groupby(
        ["measure", "tau", "ratings per item", "sampler"], dropna=False
    )
    table = cells["value"].agg(["mean", "min", "max"]).reset_index()
    save(options, "sampling", table, draw(table, source.name))


if __name__ == "__main__":
    main()
