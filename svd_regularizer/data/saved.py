"""Marking the fields that a model file holds."""

from typing import NamedTuple


class Saved(NamedTuple):
    """A field's name in the model file, as in `Annotated[float, Saved("mean")]`.

    The name belongs to the format, so the field itself can be renamed freely.
    """

    name: str
