"""The settings that a model is tried with."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from svd_regularizer.comparison.splits import AtRandom, ByTime


@dataclass(frozen=True)
class Tunable:
    """A model, and for each setting the values that tuning may try."""

    model: Any
    space: Mapping[str, Sequence[Any]]
    splitters: tuple[type, ...] = AtRandom, ByTime  # the kinds of split that it runs on

    def __post_init__(self) -> None:
        for name, values in self.space.items():
            if name not in settings_of(self.model) or not len(values):
                raise ValueError(
                    f"Cannot tune {name!r} of {type(self.model).__name__}. Name one of its "
                    "settings, and give at least one value."
                )

    @classmethod
    def of(cls, model: Any) -> "Tunable":
        return model if isinstance(model, cls) else cls(model, {})

    def fixing(self, **settings: Any) -> "Tunable":
        """Return a copy with those of `settings` that the model has, set and no longer tuned."""
        space = {name: values for name, values in self.space.items() if name not in settings}
        return replace(self, model=copy_with(self.model, **settings), space=space)

    def candidates(self, trials: int, seed: int) -> list[dict[str, Any]]:
        """Return each trial's settings. The first trial is the model as it was given."""
        if not self.space:
            return [{}]
        drawn = {name: _draw(name, values, trials - 1, seed) for name, values in self.space.items()}
        return [{}, *({name: drawn[name][n] for name in drawn} for n in range(trials - 1))]


def _draw(name: str, values: Sequence[Any], n: int, seed: int) -> list[Any]:
    """Seeded by the setting's name, so that models which share it try the same values."""
    rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
    rounds = [rng.permutation(len(values)) for _ in range(n // len(values) + 1)]
    return [values[position] for position in np.concatenate(rounds)[:n]]


def settings_of(model: Any) -> dict[str, Any]:
    if hasattr(model, "get_params"):
        return model.get_params()
    return getattr(model, "__dict__", {})


def copy_with(model: Any, **settings: Any) -> Any:
    """Return a copy of a model with those of `settings` that it has."""
    model = clone(model, safe=False)
    settings = {name: value for name, value in settings.items() if name in settings_of(model)}
    if hasattr(model, "set_params"):
        model.set_params(**settings)
    else:
        for name, value in settings.items():
            setattr(model, name, value)
    return model
