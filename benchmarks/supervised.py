"""Held-out R² and CPU seconds of SupervisedLDA, tomotopy's, and LDA then a regression."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
import scipy.sparse as sp
import tomotopy
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score
from threadpoolctl import threadpool_limits

from lda_baseline import LDA, SupervisedLDA

ALPHA, BETA = 0.1, 0.01
Predict = Callable[[sp.csr_array], np.ndarray]
# Each model is a function that prepares, untimed, and returns the fit to be timed.
Fit = Callable[[], Predict]


def settings(options: Namespace, seed: int) -> dict:
    sizes = {"n_topics": options.topics, "n_sweeps": options.sweeps, "n_threads": 1}
    return sizes | {"alpha": ALPHA, "beta": BETA, "random_state": seed}


def ours(counts: sp.csr_array, y: np.ndarray, options: Namespace, seed: int) -> Fit:
    model = SupervisedLDA(noise=options.noise, **settings(options, seed))
    return lambda: model.fit(counts, y).predict


def lda(counts: sp.csr_array, y: np.ndarray, options: Namespace, seed: int) -> Fit:
    def fit() -> Predict:
        model = LDA(**settings(options, seed)).fit(counts)
        ridge = RidgeCV(np.logspace(-3, 2, 6)).fit(model.transform(counts), y)
        return lambda new: ridge.predict(model.transform(new))

    return fit


def theirs(counts: sp.csr_array, y: np.ndarray, options: Namespace, seed: int) -> Fit:
    # Our σ² and our ridge, with α held fixed.
    model = tomotopy.SLDAModel(
        k=options.topics,
        vars="l",
        alpha=ALPHA,
        eta=BETA,
        glm_param=[options.noise],
        nu_sq=[10],
        seed=seed,
    )
    model.optim_interval = 0
    for words, value in zip(word_lists(counts), y, strict=True):
        model.add_doc(words, y=[value])

    def predict(new: sp.csr_array) -> np.ndarray:
        docs = [model.make_doc(words) for words in word_lists(new)]
        model.infer(docs, workers=1)
        return np.ravel([model.estimate(doc) for doc in docs])

    def fit() -> Predict:
        model.train(options.sweeps, workers=1)
        return predict

    return fit


def word_lists(counts: sp.csr_array) -> list[list[str]]:
    tokens = np.repeat(counts.indices, counts.data).astype(str)
    return [words.tolist() for words in np.split(tokens, np.cumsum(counts.sum(axis=1))[:-1])]


MODELS = {"ours": ours, "tomotopy": theirs, "lda": lda}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("docs", type=Path, help="a CSV file with columns text and rating")
    parser.add_argument("--topics", type=int, default=20)
    parser.add_argument("--sweeps", type=int, default=200)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--noise", type=float, default=SupervisedLDA().noise)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--validate", action="store_true", help="tune without the test fifth")
    options = parser.parse_args()

    docs = pd.read_csv(options.docs)
    docs = docs.iloc[np.random.default_rng(0).permutation(len(docs))]
    fifth = len(docs) // 5
    if options.validate:
        docs = docs[fifth:]
    test, train = docs[:fifth], docs[fifth:]
    vectorizer = CountVectorizer(stop_words="english", min_df=5, max_df=0.25).fit(train["text"])
    counts, new = (sp.csr_array(vectorizer.transform(part["text"])) for part in (train, test))
    mean, scale = train["rating"].mean(), train["rating"].std(ddof=0)
    y, new_y = ((part["rating"].to_numpy() - mean) / scale for part in (train, test))
    print(f"{len(train)} documents, {counts.shape[1]} words, {counts.sum()} tokens")

    for estimator in LDA, SupervisedLDA:  # compile
        estimator(n_topics=2, n_sweeps=1).fit(np.eye(2), [0, 1])
    rows = []
    for seed in range(options.seeds):
        for name in options.models:
            fit = MODELS[name](counts, y, options, seed)
            start = process_time()
            predict = fit()
            fitted = process_time()
            score = r2_score(new_y, predict(new))
            rows.append((name, seed, score, fitted - start, process_time() - fitted))
    table = pd.DataFrame(rows, columns=["model", "seed", "R²", "fit seconds", "predict seconds"])
    means = table.drop(columns="seed").groupby("model", sort=False).mean()
    print(table.round(3).to_string(index=False), means.round(3).to_string(), sep="\n\n")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
