"""The commands that ask a model something, and leave its file as it is."""

from typing import Annotated

import typer

from svd_regularizer.cli.common import (
    EncoderName,
    ModelFile,
    load_encoder,
    load_model,
    own_ids,
    say,
    show,
)

ListLength = Annotated[int, typer.Option("-k", min=1, help="How many items in a list.")]
Among = Annotated[
    list[str] | None, typer.Option(metavar="ITEM", help="Choose only from such items. Repeatable.")
]


def recommend(
    model: ModelFile,
    user: Annotated[list[str] | None, typer.Option(help="Repeatable. By default, all.")] = None,
    visitor: Annotated[
        bool,
        typer.Option(
            "--visitor", help="List for someone with no id. With no --history, it is a first visit."
        ),
    ] = False,
    history: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ITEM",
            help="An item that a visitor liked. Repeatable, oldest first. Implies --visitor.",
        ),
    ] = None,
    k: ListLength = 10,
    among: Among = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="ITEM", help="Leave an item out. Repeatable.")
    ] = None,
    at: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="The list's time, written as timestamps are. By default, the latest event's.",
        ),
    ] = None,
    diversity: Annotated[
        float, typer.Option(min=0, max=1, help="How far down to move items that repeat others.")
    ] = 0,
    reasons: Annotated[
        bool, typer.Option("--reasons", help="Add a sentence that says why.")
    ] = False,
) -> None:
    """List the best unrated items for each user, or for a visitor."""
    is_visitor = visitor or bool(history)
    if user and is_visitor:
        raise typer.BadParameter(
            "A visitor has no id. Pass --user, or else --visitor or --history."
        )
    loaded = load_model(model)
    options = {
        "k": k,
        "among": own_ids(among, loaded.item_ids),
        "exclude": own_ids(exclude, loaded.item_ids),
        "at": at,
        "diversity": diversity,
        "reasons": reasons,
    }
    if is_visitor:
        show(loaded.recommend_for(own_ids(history or [], loaded.item_ids), **options))
        return
    if user and len(user) == 1:  # then neither a compiler nor threads are worth loading
        loaded._is_one_off, loaded.n_threads = True, 1
    show(loaded.recommend(own_ids(user, loaded.user_ids), **options))


def search(
    model: ModelFile,
    text: Annotated[str, typer.Argument(help="What to look for, in quotes if it has spaces.")],
    user: Annotated[str | None, typer.Option(help="Lean to this user's taste.")] = None,
    k: ListLength = 10,
    encoder: EncoderName = None,
) -> None:
    """List the items that best match a text."""
    loaded = load_model(model)
    user_id = None if user is None else own_ids([user], loaded.user_ids)[0]
    loaded.encoder = load_encoder(encoder)
    found = loaded.search(text, k, user_id)
    if found.empty:
        say(f"No item matches {text!r}.")
    show(found)


def similar(
    model: ModelFile,
    item: Annotated[str, typer.Option(help="The item's id.")],
    among: Among = None,
    k: ListLength = 10,
) -> None:
    """List the items that are most like one item."""
    loaded = load_model(model)
    (item_id,) = own_ids([item], loaded.item_ids)
    show(loaded.similar_items(item_id, k, own_ids(among, loaded.item_ids)))


def explain(
    model: ModelFile,
    user: Annotated[str, typer.Option(help="The user's id.")],
    item: Annotated[str | None, typer.Option(help="By default, the user's best item.")] = None,
    n: Annotated[int, typer.Option("-n", min=1, help="How many parts of a kind to name.")] = 5,
) -> None:
    """Split an item's score into past ratings, topics, words, attributes and popularity."""
    loaded = load_model(model)
    (user_id,) = own_ids([user], loaded.user_ids)
    item_ids = own_ids([item], loaded.item_ids) if item else loaded.recommend([user_id], 1).item_id
    if not len(item_ids):
        raise ValueError(f"User {user!r} has rated every item. Choose one with --item.")
    parts = loaded.explain(user_id, item_ids[0], n)
    say(f"Item {str(item_ids[0])!r} scores {parts['contribution'].sum():.3f} for user {user!r}:")
    show(parts)


def topics(
    model: ModelFile,
    user: Annotated[str | None, typer.Option(help="Sort by this user's taste instead.")] = None,
    n: Annotated[int, typer.Option("-n", min=1, help="How many words for each topic.")] = 10,
) -> None:
    """List the topics by their likeliest words."""
    loaded = load_model(model)
    words = loaded.top_words(n).groupby("topic")["word"].agg(", ".join).rename("words")
    if user is None:
        show(words.reset_index())
    else:
        tastes = loaded.topic_tastes(*own_ids([user], loaded.user_ids))
        show(tastes.assign(words=tastes["topic"].map(words)))
