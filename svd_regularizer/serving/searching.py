"""Finding items by a text: by its words, as BM25 does, and by its meaning."""

from collections import ChainMap

import numpy as np
import pandas as pd
import scipy.sparse as sp

from svd_regularizer.data.corpus import count_like
from svd_regularizer.data.embeddings import Encoder
from svd_regularizer.data.item_columns import parse_items
from svd_regularizer.data.rows import Selection
from svd_regularizer.data.sparse import entries_per_column, row_sums, rows_of_entries, with_values
from svd_regularizer.models.query import Query
from svd_regularizer.serving.content import read_content
from svd_regularizer.serving.likeness import title_vectors
from svd_regularizer.serving.live import LiveModel
from svd_regularizer.serving.top_k import best_columns
from svd_regularizer.serving.versions import take_columns

_SATURATION, _LENGTH_SHARE = 1.2, 0.75  # BM25's usual k₁ and b
# Beside the words' match, which runs from 0 to 1.
_MEANING, _TITLE = 0.5, 0.5
_TASTE = 0.25  # the most by which it changes a score, so that a poor match stays poor
# A whole name, such as an author's, must outweigh its words met by chance in another text.
_WEIGHTS = {"counts": 1, "rare_counts": 1, "attribute_levels": 6}
_LEAST_POOL = 100


def search(
    model: LiveModel, text: str, k: int, query: Query | None, encoder: Encoder | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the best items and their scores. Titles and any user's taste reorder the first few."""
    text = text.encode(errors="replace").decode()  # Arrow refuses half of a surrogate pair
    table = pd.DataFrame({"item_id": [0], "text": [text]})
    texts, shared = count_like(table, model.shared.vocabulary), model.shared
    content = read_content(shared, model.rare_words, texts, parse_items(table, encoder))
    plain = model.items.plain
    columns = {name: content[name].indices for name in ("counts", "rare_counts")}
    columns["attribute_levels"] = shared.schema.item_columns.levels_named_in(text)
    scores = _word_matches(model, columns)
    if not scores.any():  # a title such as "Up" is all stop words
        scores += _is_title(plain["title"], text)
    if content["counts"].nnz or content["raw_embedding"].any():
        rows = ChainMap(content, model.items.blank(1))
        described = rows.new_child(dict(shared.scorer.describe(rows)))
        meaning = shared.scorer.meaning(model.items, described)
        scores += _MEANING * meaning.clip(0) * (plain["n_words"] > 0)
    scores[scores <= 0] = -np.inf
    pool = best_columns(scores[None], max(_LEAST_POOL, 2 * k))[1]
    scores = scores[pool]
    if len(pool):
        titles = title_vectors(model, np.append(Selection(model.items, pool)["title"], text))
        scores += (
            _TITLE * (titles[:-1] @ titles[-1:].toarray()[0]) ** 3
        )  # a near match alone counts
    if query is not None and len(pool) > 1:
        rows_now = Selection(model.items_now, pool)
        tastes = query.scores(rows_now)[:, 0] - query.appeal(rows_now)
        scores *= 1 + _TASTE * np.tanh((tastes - tastes.mean()) / (tastes.std() + 1e-6))
    best = best_columns(scores[None], k)[1]
    return pool[best], scores[best]


def _is_title(titles: np.ndarray, text: str) -> np.ndarray:
    """A title may have more in brackets after it, such as a year."""
    wanted = text.strip().casefold()
    return np.array(
        [bool(wanted) and title.casefold().split(" (")[0] == wanted for title in titles]
    )


def _word_matches(model: LiveModel, columns: dict[str, np.ndarray]) -> np.ndarray:
    """Return each item's BM25 in these columns of its rows, as a share of the most possible."""
    lengths = model.items.plain["n_words"]
    n_texts = max(1, int(np.count_nonzero(lengths)))
    blocks = [take_columns(model.items[name], wanted) for name, wanted in columns.items()]
    counts = sp.hstack(blocks, format="csr")
    sizes = entries_per_column(counts)
    weights = np.log1p((n_texts - sizes + 0.5) / (sizes + 0.5)) * (sizes > 0)
    weights *= np.repeat([_WEIGHTS[name] for name in columns], list(map(len, columns.values())))
    relative = lengths[rows_of_entries(counts)] * (n_texts / max(float(lengths.sum()), 1e-9))
    damping = _SATURATION * (1 - _LENGTH_SHARE + _LENGTH_SHARE * relative)
    matches = weights[counts.indices] * counts.data / (counts.data + damping)
    return row_sums(with_values(counts, matches / max(float(weights.sum()), 1e-9)))
