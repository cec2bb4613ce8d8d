"""Reading new texts as the model's own items were read."""

import numpy as np
import pandas as pd

from svd_regularizer.data.corpus import Corpus, move_columns
from svd_regularizer.data.ids import KnownIds, rows_of
from svd_regularizer.data.rows import Matrix
from svd_regularizer.data.sparse import used_columns
from svd_regularizer.models.model import Shared


def read_content(
    shared: Shared, rare_words: KnownIds, texts: Corpus, columns: pd.DataFrame
) -> dict[str, Matrix]:
    """Return the rows that come from the texts, and from what `parse_items` returned for them.

    A rare word that is not among `rare_words` is left out.
    """
    from svd_regularizer.engines.em import infer_topics  # it loads Numba

    schema, (words, counts) = shared.schema, used_columns(texts.counts)
    rare = texts.rare.of_items(texts.item_ids)
    rare_columns = rows_of(rare_words, pd.Index(rare.words, dtype=object))
    return {
        "counts": texts.counts,
        "rare_counts": move_columns(rare.counts, np.asarray(rare_columns), len(rare_words)),
        "theta": infer_topics(counts, shared.inference_phi[words], shared.inference_iterations),
        **schema.item_columns.read(columns, texts.item_ids, schema.times),
    }
