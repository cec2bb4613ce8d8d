import io

import pandas as pd
import pytest
import scipy.sparse as sp

from svd_regularizer import SVDARTM, Corpus, compare, evaluate, load
from tests.comparison.test_compare import Own, run_command

QUICK = {"n_topics": 8, "n_passes": 3, "max_splits": 1}


def test_a_log_is_replayed_with_the_models_own_meaning_of_a_like(dated_demo):
    items, ratings, users = dated_demo
    model = SVDARTM(like_from=4, **QUICK)
    stars = ratings.assign(rating=2 + 3 * ratings["rating"])
    result = evaluate(model, items, stars, users, k=5, cut="2024-12-15", n_seeds=2)
    assert not hasattr(model, "model_") and model.like_from == 4
    assert result.has_dislikes and set(result.table["split"]) == {"by time", "by time, new users"}
    assert result.models == ["Your model", "Popularity", "Trending", "EASE", "TF-IDF cosine"]
    means = result.scores.groupby("model")["NDCG@5"].mean()
    assert result.score == pytest.approx(means["Your model"])
    assert means.idxmax() == "Your model"
    assert result.verdict()[0].startswith("By time. In NDCG@5, “Your model” is ")


def test_without_timestamps_it_gives_the_figures_of_compare(demo):
    evaluated = evaluate(Own(), *demo, n_seeds=2).table
    compared = compare(*demo, models={"Your model": Own()}, k=10, n_seeds=2).table
    own = evaluated.query("model == 'Your model' and split != 'model'")
    assert own.values.tolist() == compared.query("split != 'model'").values.tolist()


def test_matrices_give_the_figures_of_tables(demo):
    counts = Corpus.from_texts(demo.items).counts
    users, items = (
        demo.ratings[c].str.split("-").str[1].astype(int) for c in ("user_id", "item_id")
    )
    signs = sp.csr_array((2 * demo.ratings["rating"] - 1, (users, items)), (250, 400))
    cells = signs.tocoo()
    table = pd.DataFrame({"user_id": cells.row, "item_id": cells.col, "rating": cells.data > 0})
    scores = [evaluate(Own(), counts, ratings, n_seeds=1).score for ratings in (signs, table)]
    assert scores[0] == scores[1] > 0


def test_a_model_that_cannot_follow_a_replay_is_named(dated_demo):
    with pytest.warns(UserWarning, match="Your model will learn nothing"):
        evaluate(Own(), *dated_demo, n_seeds=1)


def test_a_loaded_model_or_a_class_is_refused_with_the_reason(demo, tmp_path):
    SVDARTM(**QUICK).fit(*demo).save(tmp_path / "model.npz")
    for model in load(tmp_path / "model.npz"), SVDARTM:
        with pytest.raises(TypeError, match="must be an instance with fit"):
            evaluate(model, *demo)


def test_the_command_takes_the_options_of_fit(dated_demo, tmp_path):
    dated_demo.items.rename(columns={"item_id": "isbn"}).to_csv(tmp_path / "i.csv", index=False)
    dated_demo.ratings.rename(columns={"item_id": "isbn"}).to_csv(tmp_path / "r.csv", index=False)
    options = "--items i.csv --ratings r.csv --column item_id=isbn --method paper --topics 4"
    run = run_command("evaluate", *options.split(), "--k=3", "--cut=0.9", "--seeds=1", cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    assert "NDCG@3" in set(pd.read_csv(io.StringIO(run.stdout))["metric"])
    assert "Trending" in run.stderr
