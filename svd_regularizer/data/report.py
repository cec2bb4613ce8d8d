"""Saying what a fit made of each column."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd

from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.tables import plain_name, spelled_as

logger = logging.getLogger("svd_regularizer")

Use = tuple[str, str, str]  # a table, its column, and what was made of it

_NO_REPEATS = "unused: no value repeats"
_NOT_IN_THE_PAPER = "unused by the paper's method"


@contextmanager
def quietly() -> Iterator[None]:
    """Hold the reports back, for a program that fits many times on one data set."""

    def refuse(_: logging.LogRecord) -> bool:
        return False

    logger.addFilter(refuse)
    try:
        yield
    finally:
        logger.removeFilter(refuse)


def column_uses(data: Dataset, method: str) -> list[Use]:
    uses = {
        "items": _item_uses(data, method),
        "ratings": _rating_uses(data, method),
        "users": _user_uses(data),
    }
    return [
        (table, given, uses[table].get(standard, "unused"))
        for table, names in data.schema.names.items()
        for standard, given in names.items()
    ]


def report_columns(data: Dataset, method: str) -> None:
    """Log the use of each column. It is a warning, as Python shows no lower level by default."""
    listed = pd.DataFrame(column_uses(data, method), columns=["table", "column", "use"])
    lines = [
        f"Read {table} as: " + "; ".join(rows["column"] + " (" + rows["use"] + ")") + "."
        for table, rows in listed.groupby("table")
    ]
    if method == "default":
        lines += describe_unrated(data)
    logger.warning("\n".join(lines))


def describe_unrated(data: Dataset) -> list[str]:
    if not (n_items := data.n_unrated_and_undated):
        return []
    return [
        f"{n_items:,} of {len(data.corpus):,} items have no rating and no date, so they count as "
        "old and unwanted. If they are new, give them a published date, or add them with add_items."
    ]


def _item_uses(data: Dataset, method: str) -> dict[str, str]:
    columns, width = data.schema.item_columns, data.schema.item_columns.embedding_width
    uses = {attribute.name: attribute.summary() for attribute in columns.attributes}
    uses |= dict.fromkeys(columns.skipped, _NO_REPEATS)
    uses["embedding"] = f"vectors of {width} numbers" if width else "unused: it is empty"
    uses["published"] = f"dates of {np.isfinite(data.items['published']).sum():,} items"
    if method == "paper":
        uses = dict.fromkeys(uses, _NOT_IN_THE_PAPER)
    texts = ["title", *spelled_as(data.schema.names.get("items", ()), "text")]
    return uses | dict.fromkeys(texts, "words") | {"item_id": "ids"}


def _rating_uses(data: Dataset, method: str) -> dict[str, str]:
    uses = {
        "user_id": "ids",
        "item_id": "ids",
        "rating": "likes and dislikes" if (data.ratings.data < 0).any() else "likes",
        "timestamp": "times" if data.clock.is_timed else "too few moments to show what is recent",
        "weight": "strengths",
        "event": "unused: no event_weights"
        if data.schema.event_weights is None
        else "kinds of event",
    }
    dates = spelled_as(data.schema.names["ratings"], "timestamp")
    uses = dict.fromkeys(dates, "the day, where the time lacks one") | uses
    if method == "paper":
        uses |= {"timestamp": "the order of repeats", "weight": _NOT_IN_THE_PAPER}
    return uses


def _user_uses(data: Dataset) -> dict[str, str]:
    used = {attribute.name: attribute.summary() for attribute in data.schema.clustering.attributes}
    unused = "unused beside cluster" if "cluster" in used else _NO_REPEATS
    uses = {name: used.get(plain_name(name), unused) for name in data.schema.names.get("users", ())}
    return uses | {"user_id": "ids"}
