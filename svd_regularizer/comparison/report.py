"""A comparison as one HTML page that needs no other file."""

import base64
import io
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from svd_regularizer.comparison.claims import claims_table
from svd_regularizer.comparison.metrics import LIST_MARGIN, LOWER_IS_BETTER, PAIR_MARGIN
from svd_regularizer.comparison.results import Results
from svd_regularizer.comparison.rows import APART, JOINT, SUFFIXES, TOPICS_ALONE, TOPICS_APART
from svd_regularizer.comparison.topic_quality import matched_topics
from svd_regularizer.comparison.verdict import evidence, leaders

# Rows whose topics start alike, and are trained without the ratings and with them.
_APART_AND_JOINT = (
    (TOPICS_APART, TOPICS_ALONE),
    *((APART[engine] + end, JOINT[engine] + end) for end in SUFFIXES.values() for engine in JOINT),
)


def render(result: Results) -> str:
    pages = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.tests["missing"] = pd.isna
    claims, metrics = claims_table(result), result.main_metrics
    splits = result.summary().groupby("split", sort=False)
    return pages.get_template("report.html").render(
        result=result,
        n_seeds=result.table["seed"].nunique(),
        leaders=leaders(result, metrics),
        evidence=evidence(claims, metrics),
        differences=[row for row in claims.itertuples() if row.metric in metrics],
        plots={metric: _embedded(result.plot(metric)) for metric in metrics},
        tables={split: _table(found) for split, found in splits},
        margins=(LIST_MARGIN, PAIR_MARGIN),
        side_by_side={
            pair: matched_topics(*(result.topics[name] for name in pair))
            for pair in _APART_AND_JOINT
            if {*pair} <= {*result.topics}
        },
    )


def _table(summary: pd.DataFrame) -> dict[str, Any]:
    means = summary.groupby("metric", sort=False)["mean"]
    best = {name: found.min() if name in LOWER_IS_BETTER else found.max() for name, found in means}
    return {
        "best": best,
        "models": summary["model"].unique(),
        "cells": {(row.model, row.metric): row for row in summary.itertuples()},
        "n_users": summary["n_users"].max(),
    }


def _embedded(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
