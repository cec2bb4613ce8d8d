"""The texts and titles in a table of items."""

from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from svd_regularizer.data.tables import OTHER_COLUMNS, TEXT, find_columns, spelled_as, unique_ids

_LONGEST_TITLE, _LONGEST_OPENING = 120, 50


def item_texts(items: pd.DataFrame) -> tuple[pd.Index, pd.Series]:
    """Return a table's ids, and each item's title and all of its texts as one string."""
    items = find_columns(items, "items", ["item_id"], ["text", "title"])
    header = items.columns.tolist()
    others = set(header) - {"item_id", *OTHER_COLUMNS["items"]}
    if "text" not in header and ("title" not in header or others):  # one may be the real text
        find_columns(items, "items", ["text"])
    names = ["title"] * ("title" in header) + spelled_as(header, "text")
    texts = reduce(lambda above, below: above + "\n" + below, (_as_text(items[n]) for n in names))
    return unique_ids(items["item_id"], "items"), pd.Series(texts, items.index, copy=False)


def item_titles(items: pd.DataFrame) -> np.ndarray:
    """Return what to call each item of a table with standard names: its title, or how it opens."""
    titles = np.full(len(items), "", object)
    for name, longest in ("title", _LONGEST_TITLE), ("text", _LONGEST_OPENING):
        untitled = np.flatnonzero(titles == "")
        if len(untitled) and name in items:
            texts = _as_text(items[name].take(untitled))
            titles[untitled] = [_cut(text, longest) for text in texts]
    return titles


def _cut(text: str, longest: int) -> str:
    """Return the start of a text on one line, ending at a space if it can."""
    line = " ".join(text.lstrip()[: 4 * longest].split())
    return line if len(line) <= longest else line[:longest].rsplit(" ", 1)[0] + "…"


def _as_text(cells: pd.Series) -> pd.api.extensions.ExtensionArray:
    """A cell may hold a list of paragraphs or of tokens."""

    def joined(cell: Any) -> Any:
        if pd.api.types.is_list_like(cell):
            parts = map(joined, cell.values() if isinstance(cell, dict) else cell)
            return "\n".join(str(part) for part in parts if not pd.isna(part))
        return cell.decode() if isinstance(cell, bytes) else cell

    if not isinstance(cells.dtype, pd.StringDtype):
        cells = cells.astype(object).map(joined).astype("string")
    return cells.array.astype(TEXT).fillna("")
