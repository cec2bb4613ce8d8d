"""Bags of words from Vowpal Wabbit, UCI and LDA-C files, with ids as BigARTM gives them."""

import math
import re
from array import array
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from svd_regularizer.data.corpus import DEFAULT_MODALITY, Corpus
from svd_regularizer.io.lines import OPENERS, InputFile
from svd_regularizer.limits import MOST_EMPTY_ITEMS

# As in BigARTM, no other space parts words: a no-break space belongs to its word.
_FIELD = re.compile(r"[^ \t\r]+")


class _Entries:
    """Counts as they are read, each checked on the line that holds it."""

    def __init__(self, file: InputFile) -> None:
        self._file, self._rows, self._columns = file, array("i"), array("i")
        self._weights = array("f")

    def add(self, line: int, row: int, column: int, weight: str) -> None:
        try:
            value = float(weight)
        except ValueError:
            value = math.nan
        if not 0 <= value < 1e30:
            problem = f"{weight!r} is not a count. After a word's colon, write a number from 0 up."
            raise self._file.bad_line(line, problem)
        self._rows.append(row)
        self._columns.append(column)
        self._weights.append(value)

    def matrix(self, shape: tuple[int, int]) -> sp.csr_array:
        return sp.csr_array((self._weights, (np.array(self._rows), np.array(self._columns))), shape)


def read_vowpal_wabbit(file: InputFile) -> Corpus:
    """Each line is `title word word:2 |modality word ...`."""
    entries, column_of = _Entries(file), dict[tuple[str, str], int]()
    titles: dict[int, str] = {}
    for number, line in enumerate(file.lines(), 1):
        if not line.strip():
            continue
        title, *tokens = _FIELD.findall(line)
        if line[0] in "| \t\r":
            raise file.bad_line(number, "there is no title. Start the line with the item's id.")
        modality = DEFAULT_MODALITY
        for token in tokens:
            if token.startswith("|"):
                modality = token[1:] or DEFAULT_MODALITY
                continue
            word, colon, weight = token.partition(":")
            if not word:
                raise file.bad_line(number, f"{token!r} has no word before its colon. Remove it.")
            column = column_of.setdefault((modality, word), len(column_of))
            entries.add(number, len(titles), column, weight if colon else "1")
        titles[number] = title
    ids = pd.Series(titles, dtype=str).rename_axis(f"{file.path}, line")
    counts = entries.matrix((len(titles), len(column_of)))
    return Corpus(counts, [word for _, word in column_of], ids, [kind for kind, _ in column_of])


def read_uci(file: InputFile) -> Corpus:
    """`docword.NAME.txt` has three sizes, then `document word count` lines, numbered from 1."""
    vocabulary = _vocabulary_of(file, [file.name.replace("docword", "vocab", 1)])
    listed = []
    for number, line in enumerate(vocabulary.lines(), 1):
        word, *modality = _FIELD.findall(line) or [""]  # a blank line keeps its place
        if len(modality) > 1:
            problem = "expected a word and at most a modality. Join a phrase's words with _."
            raise vocabulary.bad_line(number, problem)
        listed.append((modality[0] if modality else DEFAULT_MODALITY, word))
    lines = (line for line in _filled_lines(file) if not line[1][0].startswith("%"))
    # The sizes may share a line, as they do in a Matrix Market file.
    size_fields = ((number, field) for number, fields in lines for field in fields)
    sizes = list[int]()
    for what, most in ("documents", 2**31 - 1), ("words", len(listed)), ("entries", 2**31 - 1):
        number, field = next(size_fields, (len(sizes) + 1, ""))
        sizes.append(_whole_number(file, number, field, f"number of {what}", 0, most))
    while len(listed) > sizes[1] and not listed[-1][1]:
        listed.pop()
    column_of = {word: n for n, word in enumerate(dict.fromkeys(listed))}  # one may be listed twice
    entries, n_entries = _Entries(file), 0
    for number, fields in lines:
        if len(fields) != 3:
            raise file.bad_line(number, "expected a document, a word and a count.")
        row = _whole_number(file, number, fields[0], "document", 1, sizes[0]) - 1
        word = listed[_whole_number(file, number, fields[1], "word", 1, sizes[1]) - 1]
        entries.add(number, row, column_of[word], fields[2])
        n_entries += 1
    if n_entries != sizes[2]:
        raise file.bad_line(3, f"{sizes[2]} entries are promised, but {n_entries} follow.")
    if sizes[0] > n_entries + MOST_EMPTY_ITEMS:
        raise file.bad_line(1, f"{sizes[0]:,} documents are claimed for {n_entries:,} entries.")
    return Corpus(
        entries.matrix((sizes[0], len(column_of))),
        [word for _, word in column_of],
        pd.RangeIndex(1, sizes[0] + 1).astype(str),
        [modality for modality, _ in column_of],
    )


def read_lda_c(file: InputFile) -> Corpus:
    """Each line is `n word:count ...`. Documents and words are numbered from 0."""
    names = ["vocabulary.dat", "vocabulary.txt", "vocab.dat", "vocab.txt"]
    words = [line.strip(" \t") for line in _vocabulary_of(file, names).lines()]
    while words and not words[-1]:
        words.pop()
    columns, distinct = pd.factorize(np.array(words, dtype=object))  # a word may be listed twice
    entries, n_documents = _Entries(file), 0
    for number, pairs in _counted_lines(file):
        for pair in pairs:
            word, _, weight = pair.partition(":")
            column = columns[_whole_number(file, number, word, "word", 0, len(words) - 1)]
            entries.add(number, number - 1, column, weight)
        n_documents = number
    counts = entries.matrix((n_documents, len(distinct)))
    return Corpus(counts, distinct, pd.RangeIndex(n_documents).astype(str))


def read_libraries(file: InputFile) -> pd.DataFrame:
    """Each line is `n item item ...`: one user's likes. Users are numbered from 0."""
    likes = [(str(number - 1), item) for number, items in _counted_lines(file) for item in items]
    return pd.DataFrame(likes, columns=["user_id", "item_id"])


def _filled_lines(file: InputFile) -> Iterator[tuple[int, list[str]]]:
    numbered = enumerate(map(_FIELD.findall, file.lines()), 1)
    return ((number, fields) for number, fields in numbered if fields)


def _counted_lines(file: InputFile) -> Iterator[tuple[int, list[str]]]:
    """Yield lines that start with how many entries follow. A line's place is its id."""
    for expected, (number, (size, *fields)) in enumerate(_filled_lines(file), 1):
        if number != expected:
            problem = "a blank line leaves the numbering unclear. Remove it, or write 0 on it."
            raise file.bad_line(expected, problem)
        if size != str(len(fields)):
            raise file.bad_line(number, f"it starts with {size!r}, but has {len(fields)} entries.")
        yield number, fields


def _whole_number(file: InputFile, line: int, text: str, what: str, least: int, most: int) -> int:
    if not (text.isdecimal() and len(text) < 20 and least <= int(text) <= most):
        raise file.bad_line(line, f"the {what} must be {least} to {most:,}; got {text[:30]!r}.")
    return int(text)


def _vocabulary_of(file: InputFile, usual_names: list[str]) -> InputFile:
    """Look for the names that gensim and lda give a vocabulary, then for the format's own."""
    stems = file.path.name, file.name, Path(file.name).stem, file.name.partition(".")[0]
    names = [*(f"{stem}.vocab" for stem in stems), f"{stems[2]}.tokens", *usual_names]
    names = [name for name in dict.fromkeys(names) if name != file.name]
    for name, packing in product(names, ("", *OPENERS)):
        if (path := file.path.with_name(name + packing)).is_file():
            return InputFile(path, file.encoding)
    raise FileNotFoundError(
        f"{file.path} needs its vocabulary beside it, one word on each line, as one of "
        f"{', '.join(names)}."
    )
