import io
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

from svd_regularizer import SVDARTM, Corpus, compare
from svd_regularizer.comparison.baselines import Popularity, TfidfCosine
from svd_regularizer.comparison.claims import claims_table, time_ratio
from svd_regularizer.comparison.rows import case_study_models, without_bigartm
from svd_regularizer.comparison.splits import split_at_random, split_by_time
from svd_regularizer.comparison.tuning import Tunable
from svd_regularizer.data.ratings import parse_ratings

PAIR = ["user_id", "item_id"]


class Own:
    """A user's model: no scikit-learn, no ranks. It lists popular items, or unpopular ones."""

    fits: ClassVar[list] = []

    def __init__(self, sign=1):
        self.sign = sign

    def fit(self, items, ratings, users=None):
        Own.fits.append((self.sign, ratings))
        self.likes, self.ratings = ratings.groupby("item_id").rating.sum() * self.sign, ratings

    def predict_proba(self, user_ids, item_ids):
        if self.ratings.rating.all():
            raise NotImplementedError
        return 0.5 + self.likes.reindex(item_ids, fill_value=0).to_numpy() / 1000

    def recommend(self, user_ids, k, among):
        best = self.likes.reindex(among, fill_value=0).nlargest(k).index
        return pd.MultiIndex.from_product([user_ids, best], names=PAIR).to_frame(index=False)


@pytest.fixture(scope="module")
def timed(demo):
    return demo.ratings.assign(timestamp=np.random.default_rng(0).permutation(len(demo.ratings)))


@pytest.fixture(scope="module")
def simple(demo):
    models = {"good": Own(), "twin": Own(), "bad": Own(-1)}
    return compare(*demo, models=models, n_seeds=2)


def test_hidden_ratings_items_and_users_are_not_in_training(demo):
    split = split_at_random(demo.items, parse_ratings(demo.ratings), demo.users, seed=3)
    for task in split.tasks.values():
        assert len(task.ratings) > 100
        assert task.ratings.merge(split.ratings, on=PAIR).empty
    assert not split.ratings["item_id"].isin(split.tasks["new items"].among).any()
    assert not split.ratings["user_id"].isin(split.tasks["new users"].ratings["user_id"]).any()
    assert not split.unread["item_id"].isin(split.items["item_id"]).any()
    assert set(split.tasks["one list"].among) == set(split.items["item_id"])


def test_the_split_by_time_keeps_ratings_of_one_moment_together(demo, timed):
    ratings = parse_ratings(timed.assign(timestamp=timed["timestamp"] // 700))
    split = split_by_time(demo.items, ratings, None, seed=0)
    assert split.ratings["timestamp"].max() < split.tasks["by time"].ratings["timestamp"].min()


def test_timestamps_that_cannot_be_split_only_cost_that_split(demo):
    with pytest.warns(UserWarning, match="by time is left out"):
        result = compare(demo.items, demo.ratings.assign(timestamp=1), models=["Popularity"])
    assert "by time" not in set(result.table["split"])


@pytest.mark.parametrize(
    ("splitter", "fits"), [(split_at_random, slice(3)), (split_by_time, slice(3, 6))]
)
def test_flipping_hidden_ratings_changes_neither_tuning_nor_training(demo, timed, splitter, fits):
    trained_on = splitter(demo.items, parse_ratings(timed), demo.users, 0).ratings.index
    is_shown = timed.index.isin(trained_on)
    flipped = timed.assign(rating=timed["rating"].where(is_shown, 1 - timed["rating"]))
    seen, tables = [], []
    for ratings in (timed, flipped):
        Own.fits.clear()
        models = {"spy": Tunable(Own(-1), {"sign": [1]})}
        tables.append(compare(demo.items, ratings, demo.users, models=models, n_seeds=1, trials=2))
        seen.append(Own.fits[fits])
    assert [sign for sign, _ in seen[0]] == [sign for sign, _ in seen[1]] == [-1, 1, 1]
    for (_, before), (_, after) in zip(*seen, strict=True):
        pd.testing.assert_frame_equal(before, after)
    assert not tables[0].scores.equals(tables[1].scores)
    assert tables[0].tuned["value"].tolist() == ["1", "1"]


def test_every_tunable_row_gets_the_same_trials_and_keeps_what_is_fixed():
    rows = case_study_models(n_topics=8)
    tried = {name: row.candidates(5, seed=0) for name, row in rows.items() if row.space}
    assert set(rows) - set(tried) == {"Popularity", "TF-IDF cosine"}
    for name, candidates in tried.items():
        assert len({str(settings) for settings in candidates}) == 5
        assert "n_topics" not in candidates[1]
        assert ("tau" in candidates[1]) == name.startswith("SVD-")
        assert rows[name].candidates(1, seed=0) == [{}]


@pytest.mark.parametrize("likes_only", [False, True])
def test_text_beats_no_text_on_new_items(demo, likes_only):
    ratings = demo.ratings[demo.ratings["rating"] == 1] if likes_only else demo.ratings
    models = without_bigartm(case_study_models(n_topics=12, n_passes=10, n_threads=1))
    result = compare(demo.items, ratings, demo.users, models=models, n_seeds=1)
    assert result.table.columns.tolist() == ["model", "split", "seed", "metric", "value"]
    means = result.summary().set_index(["split", "metric", "model"])["mean"].sort_index()
    auc = means["new items", "AUC"]
    assert auc["SVD"] == auc["Popularity"] == 0.5
    assert (auc.drop(["SVD", "Popularity"]) > 0.57).all() and len(auc) == 11
    assert len(means["model", "NPMI"]) == len(result.topics) == 8
    assert ("log loss" in set(result.table["metric"])) != likes_only
    assert claims_table(result)["claim"].nunique() == 3


@pytest.mark.parametrize("baseline", [Popularity, TfidfCosine])
def test_baselines_list_the_obvious_item_and_no_rated_one(baseline):
    items = pd.DataFrame({"item_id": [*"abc"], "text": ["comet moon", "oven pie", "comet star"]})
    ratings = pd.DataFrame({"user_id": [1, 2, 3], "item_id": [*"acc"]})
    listed = baseline().fit(items, ratings).recommend([1], k=3, among=[*"abc"])
    assert listed["item_id"].tolist() == ["c", "b"]


def test_a_model_without_probabilities_for_likes_alone_still_gets_a_row(demo):
    likes = demo.ratings[demo.ratings["rating"] == 1]
    with pytest.warns(UserWarning, match="Own gets no AUC"):
        result = compare(demo.items, likes, models={"own": Own()}, n_seeds=1)
    assert "NDCG@50" in set(result.summary()["metric"])


def test_differences_are_paired_and_know_which_way_is_better(simple):
    twins = simple.difference("good", "twin")
    np.testing.assert_allclose(twins[["mean", "low", "high"]], 0, atol=1e-12)
    assert set(twins["verdict"]) == {"unclear"}
    warm = simple.difference("good", "bad").query("split == 'warm items'").set_index("metric")
    assert warm.loc["log loss", "high"] < 0 < warm.loc["NDCG@50", "low"]
    assert set(warm.loc[["log loss", "NDCG@50"], "verdict"]) == {"better"}
    assert simple.difference("bad", "good")["verdict"][0] == "worse"
    assert "not clearly ahead of “twin”." in simple.verdict()[0]


def test_an_interval_is_as_wide_as_the_standard_error_says(demo):
    result = compare(*demo, models={"own": Own()}, n_seeds=1)
    row = result.summary().query("split == 'warm items' and metric == 'recall@50'").iloc[0]
    recall = result.scores.query("split == 'warm items'")["recall@50"]
    assert (row["mean"], row["n_users"]) == pytest.approx((recall.mean(), recall.count()))
    assert row["high"] - row["low"] == pytest.approx(2 * 1.96 * recall.sem(), rel=0.08)


def test_a_time_ratio_is_a_geometric_mean_with_students_interval(simple):
    seconds = {"model": [*"aabb"], "seed": [0, 1, 0, 1], "value": [2, 8, 1, 1]}
    table = pd.DataFrame(seconds).assign(metric="fit seconds")
    row = time_ratio(replace(simple, table=table), "a", "b").iloc[0]
    assert (row["mean"], row["high"]) == pytest.approx((4, 4 * 2**12.706), rel=1e-3)
    assert row["verdict"] == "unclear"


def test_the_report_stands_alone_and_keeps_text_as_text(demo):
    corpus, odd = Corpus.from_texts(demo.items), r"<script>$\nothing$</script>"
    corpus = Corpus(corpus.counts, [f"<u>{word}" for word in corpus.vocabulary], corpus.item_ids)
    models = {odd: SVDARTM(method="paper", n_topics=3, n_passes=2)}
    page = compare(corpus, demo.ratings, models=models, n_seeds=1, name=odd).report()
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(page)
    assert not {tag for tag, _ in tags} & {"script", "u", "link"}
    assert {found["src"][:5] for _, found in tags if "src" in found} == {"data:"}
    assert odd in texts and sum(text.count("<u>") for text in texts) == 30


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"models": ["SVD-ART"]}, "no row 'SVD-ART'"),
        ({"models": {"mine": Own}}, "must be an instance"),
        ({"models": {"mine": SVDARTM(like_from=4)}}, "like_from to compare"),
        ({"models": {"mine": Own()}, "n_topics": 3}, "no effect"),
        ({"topics": 3}, "Unknown setting"),
        ({"trials": 0}, "trials must be"),
    ],
)
def test_bad_options_are_named(demo, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        compare(*demo, **options)


def run_command(*arguments, cwd):
    program = "from svd_regularizer.cli import main; main()"
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


def test_the_command_compares_a_folder_and_leaves_only_its_results(demo, tmp_path):
    demo.items.to_csv(tmp_path / "items.csv.gz", index=False)
    demo.ratings.assign(rating=demo.ratings["rating"] * 3 + 2).to_csv(tmp_path / "ratings.csv")
    command = ["compare", "--data", ".", "--topics=4", "--seeds=1", "--model=SVD-LDA (paper)"]
    refused = run_command(*command, cwd=tmp_path)
    assert refused.returncode == 1
    assert "--like-from" in refused.stderr and "Traceback" not in refused.stderr
    run = run_command(*command, "--like-from", "4", cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    assert set(pd.read_csv(io.StringIO(run.stdout))["model"]) == {"SVD-LDA (paper)"}
    assert {path.name for path in tmp_path.iterdir()} == {"items.csv.gz", "ratings.csv", "results"}
    assert (tmp_path / "results" / "report.html").exists()
