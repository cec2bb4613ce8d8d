"""A sentence for each listed item, which says what mainly put it there."""

from typing import Any

import numpy as np

from svd_regularizer.data.rows import Selection, take_rows
from svd_regularizer.data.sparse import entries_per_column
from svd_regularizer.models.query import Query
from svd_regularizer.serving.live import LiveModel
from svd_regularizer.serving.names import in_a_sentence, item_names, word_names
from svd_regularizer.serving.parts import Parts, split_scores

# A score is a log, so these make a like a half, and a tenth, more likely.
_LEAST_FOR_A_CAUSE, _LEAST_FOR_A_DETAIL = np.log(1.5), np.log(1.1)
_LEAST_SHARE_FOR_A_DETAIL = 0.1  # of all that is personal
_LEAST_SHARE_FOR_A_SECOND = 0.6  # of the first name's part
_POPULARITY_TO_LEAD = 2  # times all that is personal
_FEWEST_RATINGS_TO_BE_POPULAR = 3
_WORDS_IN_A_DETAIL = 3
_COMMON_SHARE = 0.15  # an attribute that more of the items have, such as drama, tells nobody much
_NEW_SHARE = 0.1  # of the log


def reasons_for(model: LiveModel, query: Query, items: np.ndarray) -> list[str]:
    """`query` is for one user."""
    parts = split_scores(model, query, items)
    return [_reason(model, query, parts, place, item) for place, item in enumerate(items)]


def _reason(model: LiveModel, query: Query, parts: Parts, place: int, item: int) -> str:
    lift, popularity = parts.lift[place], parts.popularity[place]
    appeal = _appeal(model, item) if popularity >= _LEAST_FOR_A_CAUSE else None
    is_like = query.history.interactions.weights.data > 0
    if not len(is_like) and not query.history.own["levels"].nnz:
        return appeal or "A good place to start"
    if lift < _LEAST_FOR_A_CAUSE:
        return appeal or "Something different for you"
    shares = parts.by_rating[place] + parts.content_by_rating[place]
    # A dislike can add, as it shows what the user looks at, but nobody wants it given as a reason.
    by_likes, by_dislikes = shares[is_like].clip(0).sum(), shares[~is_like].clip(0).sum()
    if by_likes < max(_LEAST_FOR_A_DETAIL, parts.unsplit[place]):
        if by_dislikes > max(0, parts.unsplit[place]):
            return appeal or "Close to what you have looked at"
        detail = _detail(model, parts, place, item, None)
        return f"For your interest in {detail}" if detail else "Liked by people like you"
    liked = query.history.partner_numbers[_leading(shares * is_like, 2)]
    names, detail = item_names(model, liked), _detail(model, parts, place, item, liked[0])
    if appeal and popularity > _POPULARITY_TO_LEAD * lift:
        sentence = f"{appeal}, and related to {names}, which you liked"
    else:
        sentence = f"Because you liked {names}"
    return f"{sentence} ({detail})" if detail else sentence


def _appeal(model: LiveModel, item: int) -> str:
    """Say why the item does well with everyone. With few ratings, that is its age or content."""
    rows = Selection(model.items, np.array([item]))
    if rows["n_ratings"][0] >= _FEWEST_RATINGS_TO_BE_POPULAR:
        return "Popular now" if model.clock.is_timed else "Popular"
    return (
        "New"
        if rows["born"][0] > (1 - _NEW_SHARE) * model.clock.now
        else "Little known but promising"
    )


def _detail(model: LiveModel, parts: Parts, place: int, item: int, rated: int | None) -> str | None:
    """Name the attribute, words or topic that adds most, if any adds enough to be worth naming.

    It must be one that the item shares with the `rated` item, if the reason names one.
    """
    least = max(_LEAST_FOR_A_DETAIL, _LEAST_SHARE_FOR_A_DETAIL * parts.lift[place])
    found = []
    for kind, matrix in parts.by_column.items():
        row = take_rows(matrix, np.array([place]))
        values = row.data * _can_be_named(model, kind, row.indices, rated)
        leading = _leading(values, _WORDS_IN_A_DETAIL if kind == "word" else 1)
        size = values[leading].sum()
        if size >= least and (name := _name(model, kind, row.indices[leading], item)):
            found.append((size, name))
    return max(found)[1] if found else None


def _can_be_named(model: LiveModel, kind: str, columns: np.ndarray, rated: int | None) -> Any:
    if rated is None:
        return True
    rows, usual = Selection(model.items, np.array([rated])), model.usual_items
    if kind == "topic":
        return (rows["theta"][0] > usual["theta"].mean(axis=0))[columns]
    if kind == "word":
        return np.isin(columns, rows["words"].indices)
    shares = entries_per_column(usual["attributes"])[columns] / len(usual["theta"])
    return np.isin(columns, rows["attributes"].indices) & (shares <= _COMMON_SHARE)


def _name(model: LiveModel, kind: str, columns: np.ndarray, item: int) -> str | None:
    if kind == "attribute":
        return model.shared.schema.item_columns.level_names(columns)[0]
    if kind == "topic":
        columns = _topic_words_in(model, columns[0], item)
    # One word in common, such as a first name, is chance more often than a subject.
    return in_a_sentence(list(word_names(model, columns))) if len(columns) > 1 else None


def _topic_words_in(model: LiveModel, topic: int, item: int) -> np.ndarray:
    """Return the words of the item's own text that owe most to the topic."""
    rows = Selection(model.items, np.array([item]))
    words, theta = rows["counts"].indices, rows["theta"][0]
    by_topic = model.shared.phi[words] * theta
    words = words[by_topic.argmax(axis=1) == topic]
    weights = model.shared.phi[words, topic] * model.shared.word_idf[words]
    return words[np.argsort(-weights, kind="stable")[:_WORDS_IN_A_DETAIL]]


def _leading(values: np.ndarray, most: int) -> np.ndarray:
    """Return the places of the largest values that are not far behind the very largest."""
    places = np.argsort(-values, kind="stable")[:most]
    return places[values[places] >= _LEAST_SHARE_FOR_A_SECOND * values.max(initial=1e-9)]
