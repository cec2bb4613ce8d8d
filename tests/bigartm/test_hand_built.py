"""Models with named topics, modalities and stock regularizers, in the plugin and in `SVDARTM`."""

import numpy as np
import pytest

from svd_regularizer import (
    SVDARTM,
    DecorrelatePhi,
    SmoothSparsePhi,
    SmoothSparseTheta,
    SVDRegularizer,
    load,
    write_batches,
)
from svd_regularizer.bigartm.native import artm
from tests.bigartm.models import differ, fitted
from tests.own import TowardsFirstTopic, near_targets, with_two_modalities

SUBJECTS = [f"subject {n}" for n in range(10)]
NAMES = [*SUBJECTS, "common", "filler"]


def sparsing(tau=-1.0, **settings):
    return artm.SmoothSparseThetaRegularizer(tau=tau, topic_names=SUBJECTS, **settings)


def smoothing():
    return artm.SmoothSparseThetaRegularizer(tau=0.5, topic_names=NAMES[10:])


def assert_same_theta(ours, theirs, item_ids):
    theirs = theirs[item_ids].to_numpy().T
    np.testing.assert_allclose(ours, theirs, atol=1e-3)
    assert (ours == 0).mean() == pytest.approx((theirs == 0).mean(), abs=0.002)


OTHERS = {
    "stock": lambda: [sparsing()],
    "a coefficient for each topic": lambda: [sparsing(doc_topic_coef=[2.0, 0.5] * 6)],
    "growing": lambda: [sparsing(alpha_iter=[0.0] * 5 + [1.0] * 5)],
    "own": lambda: [sparsing(), TowardsFirstTopic(tau=5)],
}


@pytest.mark.parametrize("others", OTHERS)
def test_doc_topic_is_get_theta(new_model, new_svd, batches, others):
    svd = new_svd()
    model = fitted(new_model(svd, smoothing(), *OTHERS[others](), topic_names=NAMES), batches, 5)
    recommender = svd.recommender()
    assert_same_theta(recommender.doc_topic_, model.get_theta(), recommender.item_ids)
    assert (recommender.doc_topic_ == 0).mean() > 0.4


def test_new_texts_get_bigartms_transform(demo, new_model, new_svd, batches, tmp_path):
    svd = new_svd()
    model = new_model(svd, smoothing(), sparsing(), topic_names=NAMES, num_document_passes=6)
    fitted(model, batches, 5)
    svd.recommender().save(tmp_path / "model.npz")
    loaded, new = load(tmp_path / "model.npz"), demo.items[:40].assign(item_id=list("abcde") * 8)
    new["item_id"] += new.index.astype(str)
    theirs = model.transform(write_batches(new, tmp_path / "new"))
    assert_same_theta(loaded.transform(new), theirs, new["item_id"])
    assert_same_theta(loaded.add_items(new).doc_topic_[-40:], theirs, new["item_id"])
    assert loaded.top_words(1)["topic_name"].tolist() == NAMES


def test_the_pull_keeps_to_its_topic_names(new_model, new_svd, batches):
    """With one iteration from uniform, the other topics keep their ratio exactly."""

    def change_in_ratio(svd):
        model = fitted(new_model(svd, topic_names=NAMES), batches, 5)
        model.num_document_passes = 1
        plain, pulled = model.transform(batches), fitted(model, batches, 1).get_theta()
        change = (pulled / plain).loc[NAMES[10:]]
        assert (pulled - plain).abs().max(axis=None) > 1e-3
        return (change.iloc[0] - change.iloc[1]).abs().max()

    assert change_in_ratio(new_svd(topic_names=SUBJECTS)) < 1e-4 < change_in_ratio(new_svd())


def test_the_default_pull_leaves_sparsity_and_background_as_they_were(demo, new_model, batches):
    def trained(tau):
        svd = SVDRegularizer(demo.ratings, tau=tau)
        model = fitted(new_model(svd, smoothing(), sparsing(), topic_names=NAMES), batches, 20)
        theta = model.get_theta()
        return model, [theta.loc[NAMES[10:]].sum().mean(), (theta == 0).mean(axis=None)]

    (plain, before), (pulled, after) = trained(0), trained("auto")
    assert differ(plain, pulled)
    assert after == pytest.approx(before, rel=0.1)


def test_topic_names_are_checked_and_can_be_set(demo, new_model, batches):
    svd = SVDRegularizer(demo.ratings, tau=5, topic_names="subject 10")
    model = new_model(svd, topic_names=NAMES)
    with pytest.raises(ValueError, match="has 'subject 10', but the model's topics are"):
        fitted(model, batches)
    svd.topic_names = SUBJECTS
    other = new_model(SVDRegularizer(demo.ratings, tau=5, topic_names=SUBJECTS), topic_names=NAMES)
    assert not differ(fitted(model, batches, 4), fitted(other, batches, 4))


@pytest.mark.filterwarnings("ignore:.*rated items are not in the corpus")
@pytest.mark.parametrize("method", ["default", "paper"])
def test_both_engines_train_the_same_model(demo, method):
    whole = with_two_modalities(demo.items)
    corpus = whole.take(np.arange(390))
    regularizers = [
        SmoothSparsePhi(tau=0.3, topics=NAMES[10:]),
        SmoothSparsePhi(tau=-0.05, topics=range(10), modalities="@word"),
        SmoothSparseTheta(tau=-0.3, topics=range(10)),
        DecorrelatePhi(tau=50, topics=SUBJECTS),
        near_targets(corpus, 12, name="svd", tau=3),
        TowardsFirstTopic(name="svd", tau=2),
    ]
    model = SVDARTM(n_topics=12, n_passes=5, tau=2, method=method, regularizers=regularizers)
    model.set_params(topic_names=NAMES, modalities={"@word": 1, "@tag": 3}, min_df=3, max_df=0.3)
    found = []
    for engine in "numba", "bigartm":
        model.set_params(engine=engine).fit(corpus, demo.ratings)
        model.add_items(whole.take(np.arange(390, 400)))
        found.append((model.topic_word_, model.doc_topic_, model.corpus.counts.toarray()))
        assert model.top_words(1)["topic_name"].unique().tolist() == NAMES
    for ours, theirs, tolerance in zip(*found, (1e-4, 2e-3, 0), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=tolerance)
