"""Bags of words from Vowpal Wabbit, UCI and LDA-C files, with ids as BigARTM gives them."""

import math
from array import array
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from svd_regularizer.data.corpus import DEFAULT_MODALITY, Corpus
from svd_regularizer.io.lines import bad_line, read_lines
from svd_regularizer.limits import MOST_EMPTY_ITEMS


class _Entries:
    """Counts as they are read, each checked on the line that holds it."""

    def __init__(self, path: Path) -> None:
        self._path, self._rows, self._columns = path, array("i"), array("i")
        self._weights = array("f")

    def add(self, line: int, row: int, column: int, weight: str) -> None:
        try:
            value = float(weight)
        except ValueError:
            value = math.nan
        if not 0 <= value < 1e30:
            problem = f"{weight!r} is not a count. After a word's colon, write a number from 0 up."
            raise bad_line(self._path, line, problem)
        self._rows.append(row)
        self._columns.append(column)
        self._weights.append(value)

    def matrix(self, shape: tuple[int, int]) -> sp.csr_array:
        return sp.csr_array((self._weights, (np.array(self._rows), np.array(self._columns))), shape)


def read_vowpal_wabbit(path: Path) -> Corpus:
    """Each line is `title word word:2 |modality word ...`."""
    entries, column_of = _Entries(path), dict[tuple[str, str], int]()
    titles: dict[int, str] = {}
    for number, (title, *tokens) in _filled_lines(path):
        if title.startswith("|"):
            raise bad_line(path, number, "there is no title. Start the line with the item's id.")
        modality = DEFAULT_MODALITY
        for token in tokens:
            if token.startswith("|"):
                modality = token[1:] or DEFAULT_MODALITY
                continue
            word, colon, weight = token.partition(":")
            column = column_of.setdefault((modality, word), len(column_of))
            entries.add(number, len(titles), column, weight if colon else "1")
        titles[number] = title
    ids = pd.Series(titles, dtype=str).rename_axis(f"{path}, line")
    counts = entries.matrix((len(titles), len(column_of)))
    return Corpus(counts, [word for _, word in column_of], ids, [kind for kind, _ in column_of])


def read_uci(path: Path) -> Corpus:
    """`docword.NAME.txt` has three sizes, then `document word count` lines, numbered from 1."""
    name = path.name.removesuffix(".gz").replace("docword", "vocab", 1)
    listed = [fields for _, fields in _filled_lines(_beside(path, [name]))]
    lines, sizes = _filled_lines(path), list[int]()
    for what, most in ("documents", 2**31 - 1), ("words", len(listed)), ("entries", 2**31 - 1):
        number, fields = next(lines, (len(sizes) + 1, [""]))
        sizes.append(_whole_number(path, number, " ".join(fields), f"number of {what}", 0, most))
    entries, n_entries = _Entries(path), 0
    for number, fields in lines:
        if len(fields) != 3:
            raise bad_line(path, number, "expected a document, a word and a count.")
        row = _whole_number(path, number, fields[0], "document", 1, sizes[0]) - 1
        column = _whole_number(path, number, fields[1], "word", 1, sizes[1]) - 1
        entries.add(number, row, column, fields[2])
        n_entries += 1
    if n_entries != sizes[2]:
        raise bad_line(path, 3, f"{sizes[2]} entries are promised, but {n_entries} follow.")
    if sizes[0] > n_entries + MOST_EMPTY_ITEMS:
        raise bad_line(path, 1, f"{sizes[0]:,} documents are claimed for {n_entries:,} entries.")
    return Corpus(
        entries.matrix((sizes[0], len(listed))),
        [fields[0] for fields in listed],
        pd.RangeIndex(1, sizes[0] + 1).astype(str),
        [fields[1] if fields[1:] else DEFAULT_MODALITY for fields in listed],
    )


def read_lda_c(path: Path) -> Corpus:
    """Each line is `n word:count ...`. Documents and words are numbered from 0."""
    stem = path.name.partition(".")[0]
    names = [f"{stem}.vocab", "vocabulary.dat", "vocabulary.txt", "vocab.dat", "vocab.txt"]
    words = [line.strip() for line in read_lines(_beside(path, names))]
    while words and not words[-1]:
        words.pop()
    columns, distinct = pd.factorize(np.array(words, dtype=object))  # a word may be listed twice
    entries, n_documents = _Entries(path), 0
    for number, pairs in _counted_lines(path):
        for pair in pairs:
            word, _, weight = pair.partition(":")
            column = columns[_whole_number(path, number, word, "word", 0, len(words) - 1)]
            entries.add(number, number - 1, column, weight)
        n_documents = number
    counts = entries.matrix((n_documents, len(distinct)))
    return Corpus(counts, distinct, pd.RangeIndex(n_documents).astype(str))


def read_libraries(path: Path) -> pd.DataFrame:
    """Each line is `n item item ...`: one user's likes. Users are numbered from 0."""
    likes = [(str(number - 1), item) for number, items in _counted_lines(path) for item in items]
    return pd.DataFrame(likes, columns=["user_id", "item_id"])


def _filled_lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    numbered = enumerate(map(str.split, read_lines(path)), 1)
    return ((number, fields) for number, fields in numbered if fields)


def _counted_lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield lines that start with how many entries follow. A line's place is its id."""
    for expected, (number, (size, *fields)) in enumerate(_filled_lines(path), 1):
        if number != expected:
            problem = "a blank line leaves the numbering unclear. Remove it, or write 0 on it."
            raise bad_line(path, expected, problem)
        if size != str(len(fields)):
            raise bad_line(path, number, f"it starts with {size!r}, but has {len(fields)} entries.")
        yield number, fields


def _whole_number(path: Path, line: int, text: str, what: str, least: int, most: int) -> int:
    if not (text.isdecimal() and len(text) < 20 and least <= int(text) <= most):
        raise bad_line(path, line, f"the {what} must be {least} to {most:,}; got {text[:30]!r}.")
    return int(text)


def _beside(path: Path, names: list[str]) -> Path:
    for name in names:
        for candidate in (path.with_name(name), path.with_name(f"{name}.gz")):
            if candidate.is_file() and candidate != path:
                return candidate
    raise FileNotFoundError(
        f"{path} needs its vocabulary beside it, one word on each line, as {' or '.join(names)}."
    )
