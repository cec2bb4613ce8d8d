"""The plugin's table of items, and its events."""

import numpy as np
import pytest

from svd_regularizer import SVDARTM, SVDRegularizer, write_batches
from tests.worlds import N_GROUPS, catalogue, news, share_in_group, small


@pytest.mark.parametrize("through", ["the plugin", "the estimator"])
def test_dates_attributes_and_events_reach_the_recommender(new_model, tmp_path, through):
    rng = np.random.default_rng(0)
    items, likes = news(rng)
    items["text"], items["desk"] = (
        catalogue(300, rng, telling=False)["text"],
        items.index % N_GROUPS,
    )
    events, weights = likes.assign(event="read"), {"read": 1}
    if through == "the estimator":
        model = small(SVDARTM, engine="bigartm", event_weights=weights).fit(items, events)
    else:
        batches = write_batches(items[["item_id", "text"]], tmp_path)
        table = items.drop(columns="text").astype({"item_id": str})
        svd = SVDRegularizer(events, items=table, event_weights=weights, n_factors=8)
        new_model(svd, dictionary=batches.dictionary).fit_offline(batches, num_collection_passes=3)
        model = svd.recommender()
    assert (model.recommend(k=1)["item_id"] >= 285).mean() > 0.9
    model.add_items(items[:10].drop(columns="published").assign(item_id=range(300, 310)))
    assert share_in_group(model.recommend(k=1, among=range(300, 310))) > 0.9


def test_a_table_of_other_items_is_refused(new_model, batches, demo):
    svd = SVDRegularizer(demo.ratings, items=demo.items.assign(item_id=range(400)))
    with pytest.raises(ValueError, match="items has no id in common"):
        new_model(svd).fit_offline(batches)
