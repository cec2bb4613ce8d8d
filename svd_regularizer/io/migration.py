"""Opening model files of formats 1 and 2, which differ only in parts that are not read."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lda_baseline.runtime.threads import using_threads
from svd_regularizer.data.attributes import Attribute
from svd_regularizer.data.clock import Clock
from svd_regularizer.data.corpus import Corpus
from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.interactions import Interactions
from svd_regularizer.data.item_columns import ItemColumns
from svd_regularizer.data.report import describe_unrated, logger
from svd_regularizer.data.schema import Schema
from svd_regularizer.data.sparse import with_values
from svd_regularizer.data.tables import as_index, unique_ids
from svd_regularizer.data.times import TimeScale
from svd_regularizer.data.users import UserClusters
from svd_regularizer.engines.base import Topics
from svd_regularizer.io.archive import ArchiveReader
from svd_regularizer.models.hybrid.scoring import ScorerTraining
from svd_regularizer.models.hybrid.word_topics import flattened
from svd_regularizer.models.model import Model
from svd_regularizer.models.paper.method import paper_model
from svd_regularizer.models.settings import Settings
from svd_regularizer.svd.parameters import SVD, Priors

_INFERENCE_ITERATIONS = 3  # as the files' topics were inferred


def migrate(tree: Any, corpus: Corpus, archive: ArchiveReader, path: Path) -> Model:
    """The paper's method keeps its scores. The default one's scorer is trained again."""
    data, scorer = _dataset(tree, corpus, archive), tree["scorer"]
    topics = Topics(archive.matrix(tree["topics"]["theta"]), archive.matrix(tree["topics"]["phi"]))
    if scorer["type"] == "PaperScorer":
        svd, tastes = _svd(scorer["svd"], archive), archive.matrix(scorer["cluster_tastes"])
        return paper_model(data, topics, svd, tastes, scorer["has_own_tastes"], tree["history"])
    widths = [scorer[name]["n_factors"] for name in ("choice", "opinion") if scorer[name]]
    settings = Settings(
        n_factors=None if widths in ([128], [128, 32]) else widths[0],
        word_term=bool(archive.matrix(scorer["scales"]["idf"]).any()),
    )
    inference = archive.matrix(scorer["left_out_phi"]), _INFERENCE_ITERATIONS
    with using_threads(None):
        training = ScorerTraining(data, settings)
        model = training.model(topics, *inference, tree["history"], lambda: flattened(topics.theta))
    news = (
        f"{path} is from an earlier release, so its scorer was trained again from its own ratings "
        "and topics, and its lists will differ. Save it, and this is done only once."
    )
    logger.warning("\n".join([news, *describe_unrated(data)]))
    return model


def _dataset(tree: Any, corpus: Corpus, archive: ArchiveReader) -> Dataset:
    data = tree["data"]
    user_ids, ratings = (
        unique_ids(as_index(data["user_ids"]), "the file"),
        archive.matrix(data["ratings"]),
    )
    if ratings.shape != (len(user_ids), len(corpus)):
        raise ValueError("its arrays disagree on the number of users or items")
    ratings.sort_indices()
    attributes = [
        Attribute(a["name"], a["categories"], a["edges"]) for a in data["clustering"]["attributes"]
    ]
    schema = Schema(
        like_from=tree["like_from"],
        event_weights=None,
        typical_weight=1.0,
        names={"ratings": {}},
        times=TimeScale(1.0),
        item_columns=ItemColumns([], 0, []),
        clustering=UserClusters(attributes, archive.matrix(data["clustering"]["centres"])),
    )
    unknown = np.full(ratings.nnz, np.nan)
    clock, positions = Clock.start(unknown, unknown)
    interactions = Interactions(ratings, with_values(ratings, positions).astype(float))
    items = schema.item_columns.read(pd.DataFrame(), corpus.item_ids, schema.times)
    items = {**items, "born": items["published"]}
    levels = archive.matrix(data["user_levels"])
    return Dataset(corpus, user_ids, interactions, clock, schema, items, levels)


def _svd(tree: Any, archive: ArchiveReader) -> SVD:
    ridges = tree["priors"]
    priors = Priors(ridges["bias"], ridges["factors"], ridges["taste"], ridges["unrated"])
    users, items = archive.matrix(tree["users"]), archive.matrix(tree["items"])
    return SVD(users, items, tree["mean"], tree["n_factors"], priors)
