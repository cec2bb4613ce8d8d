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
from svd_regularizer.comparison.claims import claims_table, time_ratio
from svd_regularizer.comparison.rows import case_study_models, without_bigartm
from svd_regularizer.comparison.splits import AtRandom, ByTime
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
    return compare(*demo, models=models, n_seeds=3)


def test_timestamps_that_cannot_be_split_only_cost_that_split(demo):
    with pytest.warns(UserWarning, match="by time is left out"):
        result = compare(demo.items, demo.ratings.assign(timestamp=1), models=["Popularity"])
    assert "by time" not in set(result.table["split"])


@pytest.mark.filterwarnings("ignore:With no add_ratings")
@pytest.mark.parametrize(("splitter", "fits"), [(ByTime(), slice(3)), (AtRandom(), slice(3, 6))])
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
    assert set(rows) - set(tried) == {"Popularity", "Trending", "TF-IDF cosine"}
    for name, candidates in tried.items():
        assert len({str(settings) for settings in candidates}) == 5
        assert "n_topics" not in candidates[1]
        is_joint = name.startswith("SVD-") or name in ("Topics alone", "Topics alone, shuffled")
        assert ("tau" in candidates[1]) == is_joint
        assert ("ridges" in candidates[1]) == (name == "SVD" or name.endswith("(paper)"))
        assert rows[name].candidates(1, seed=0) == [{}]
    assert rows["SVD-ARTM (paper)"].model.taste == "cluster"


def test_on_the_demo_data_the_ratings_help_topics_and_shuffled_ratings_do_not(demo):
    rows = ["Topics alone", "Topics alone, tau=0", "Topics alone, shuffled"]
    result = compare(*demo, models=rows, n_topics=8, max_splits=1, n_seeds=8)
    gains = [
        result.difference(name, rows[1]).set_index(["split", "metric"]).loc["new items", "NDCG@50"]
        for name in (rows[0], rows[2])
    ]
    assert gains[0]["verdict"] == "better" and gains[0]["seeds_agreeing"] == 8
    assert gains[1]["mean"] < gains[0]["mean"] / 3
    assert result.topics[rows[2]] != result.topics[rows[1]]  # the control does pull
    assert "<mark>" in result.report()


@pytest.mark.parametrize("likes_only", [False, True])
def test_text_beats_no_text_on_new_items(demo, likes_only):
    ratings = demo.ratings[demo.ratings["rating"] == 1] if likes_only else demo.ratings
    models = without_bigartm(case_study_models(n_topics=12, n_passes=10, max_splits=1, n_threads=1))
    result = compare(demo.items, ratings, demo.users, models=models, n_seeds=1)
    assert result.table.columns.tolist() == ["model", "split", "seed", "metric", "value"]
    means = result.summary().set_index(["split", "metric", "model"])["mean"].sort_index()
    auc = means["new items", "AUC"]
    assert auc["SVD"] == auc["Popularity"] == auc["EASE"] == 0.5
    assert (auc.drop(["SVD", "Popularity", "EASE"]) > 0.55).all() and len(auc) == 15
    assert len(means["model", "NPMI"]) == len(result.topics) == 11
    assert ("log loss" in set(result.table["metric"])) != likes_only
    assert claims_table(result)["claim"].nunique() == 3
    screen = repr(result).splitlines()
    assert len(screen) <= 24 and max(map(len, screen)) <= 80


def test_a_model_without_probabilities_for_likes_alone_still_gets_a_row(demo):
    likes = demo.ratings[demo.ratings["rating"] == 1]
    with pytest.warns(UserWarning, match="Own gets no AUC"):
        result = compare(demo.items, likes, models={"own": Own()}, n_seeds=1)
    assert "NDCG@50" in set(result.summary()["metric"])


def test_differences_are_paired_and_know_which_way_is_better(simple):
    twins = simple.difference("good", "twin")
    np.testing.assert_allclose(twins[["mean", "low", "high"]], 0, atol=1e-9)
    assert set(twins["verdict"]) == {"same"}
    warm = simple.difference("good", "bad").query("split == 'warm items'").set_index("metric")
    assert warm.loc["log loss", "high"] < 0 < warm.loc["NDCG@50", "low"]
    assert set(warm.loc[["log loss", "NDCG@50"], "verdict"]) == {"better"}
    assert simple.difference("bad", "good")["verdict"][0] == "worse"
    assert "the same as “twin”" in simple.verdict()[0]


def test_one_seed_gives_no_interval_and_no_verdict(demo):
    result = compare(*demo, models={"good": Own(), "bad": Own(-1)}, n_seeds=1)
    row = result.summary().query("split == 'warm items' and metric == 'recall@50'").iloc[0]
    recall = result.scores.query("split == 'warm items' and model == 'good'")["recall@50"]
    assert (row["mean"], row["n_users"]) == pytest.approx((recall.mean(), recall.count()))
    assert np.isnan(row["low"])
    assert set(result.difference("good", "bad")["verdict"]) == {"unclear"}


def test_coverage_is_the_share_of_the_competing_items_that_are_listed(demo):
    result = compare(*demo, models={"own": Own()}, n_seeds=1, k=7)
    among = AtRandom()(demo.items, parse_ratings(demo.ratings), None, 0).by_name["new items"].among
    coverage = result.table.query("split == 'new items' and metric == 'coverage'")["value"]
    assert coverage.tolist() == [7 / len(among)]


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
        ({"cut": 80}, "cut must be"),
        ({"k": 0}, "k must be"),
        ({"models": ["Trending"]}, "only on ratings with timestamps"),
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
