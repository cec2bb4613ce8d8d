"""The models that a comparison has rows for."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from itertools import product
from typing import Any

from sklearn.model_selection import ParameterGrid

from svd_regularizer.comparison.baselines import EASE, Popularity, TfidfCosine, Trending
from svd_regularizer.comparison.controls import ShuffledPull, SVDAlone, TextAlone
from svd_regularizer.comparison.splits import AtRandom, ByTime
from svd_regularizer.comparison.tuning import Tunable, settings_of
from svd_regularizer.estimators import SVDARTM, SVDLDA

BASELINES = "Popularity", "Trending", "EASE", "TF-IDF cosine", "SVD"
SUFFIXES = {"paper": " (paper)", "default": ""}
APART = {"LDA": "LDA, then SVD", "ARTM": "ARTM, then SVD"}
JOINT = {"LDA": "SVD-LDA", "ARTM": "SVD-ARTM"}
IN_BIGARTM = "SVD-ARTM in BigARTM"
TOPICS_ALONE = "Topics alone"
TOPICS_APART, TOPICS_SHUFFLED = "Topics alone, tau=0", "Topics alone, shuffled"

_FACTORS = {"n_factors": (8, 12, 16, 24, 32, 48, 64, 96, 128, 192)}
_TOPICS = {**_FACTORS, "n_topics": (16, 32, 48, 64, 96, 128)}
_RIDGES = {"ridges": tuple(product((0.3, 1, 3), (0.25, 0.5, 1), (1, 10, 100)))}
_SPACES: dict[str, Mapping[str, Sequence[Any]]] = {
    "paper": {**_TOPICS, **_RIDGES, "tau": (0.1, 0.3, 1, 3, 10)},
    "default": {**_TOPICS, "tau": (0.1, 0.3, 1, 2, 3)},
}
_METHODS = "fit", "predict_proba", "recommend"


def has_bigartm() -> bool:
    return find_spec("artm") is not None


def baseline_rows() -> dict[str, Tunable]:
    return {
        "Popularity": Tunable(Popularity(), {}),
        "Trending": Tunable(Trending(), {}, (ByTime,)),
        "EASE": Tunable(EASE(), {"ridge": (10, 30, 300, 1000, 3000)}),
        "TF-IDF cosine": Tunable(TfidfCosine(), {}),
    }


def case_study_models(**settings: Any) -> dict[str, Tunable]:
    """Return the standard rows by name. BigARTM's are there if BigARTM is installed.

    A setting goes to each model that has it, and is not tuned. `method` keeps that method's rows.
    """
    allowed = {*SVDLDA().get_params(), *SVDARTM().get_params()} - {"engine"}
    methods = [settings.pop("method")] if "method" in settings else list(SUFFIXES)
    if unknown := sorted({*settings} - allowed) + [m for m in methods if m not in SUFFIXES]:
        raise ValueError(
            f"Unknown setting or method {unknown[0]!r}. The methods are {', '.join(SUFFIXES)}, "
            f"and the settings are {', '.join(sorted(allowed))}."
        )
    svd = Tunable(SVDAlone(method="paper"), _FACTORS | _RIDGES).fixing(**settings)
    rows = baseline_rows() | {"SVD": svd.fixing(tau=0, taste="user")}
    if "paper" in methods:
        rows |= _rows_of("paper", {"taste": "cluster", **settings})
    if "default" in methods:
        own = {name: value for name, value in settings.items() if name not in ("taste", "ridges")}
        rows |= _rows_of("default", own) | _topics_alone(own)
    return rows


def _rows_of(method: str, settings: dict[str, Any]) -> dict[str, Tunable]:
    models = {JOINT["LDA"]: SVDLDA(method=method), JOINT["ARTM"]: SVDARTM(method=method)}
    if has_bigartm():
        models[IN_BIGARTM] = SVDARTM(method=method, engine="bigartm")
    joint = {name: Tunable(m, _SPACES[method]).fixing(**settings) for name, m in models.items()}
    apart = {APART[engine]: joint[name].fixing(tau=0) for engine, name in JOINT.items()}
    return {name + SUFFIXES[method]: row for name, row in (apart | joint).items()}


def _topics_alone(settings: dict[str, Any]) -> dict[str, Tunable]:
    """With words in the score the topics matter little, so these rows show what the pull does."""
    joint, shuffled = (
        Tunable(model, _SPACES["default"], (AtRandom,)).fixing(**settings).fixing(word_term=False)
        for model in (TextAlone(), ShuffledPull())
    )
    return {TOPICS_APART: joint.fixing(tau=0), TOPICS_SHUFFLED: shuffled, TOPICS_ALONE: joint}


def without_bigartm(rows: dict[str, Tunable]) -> dict[str, Tunable]:
    return {name: row for name, row in rows.items() if not name.startswith(IN_BIGARTM)}


def with_fewer_replays(rows: dict[str, Tunable]) -> dict[str, Tunable]:
    """Keep the rows that only test the paper's claims to the random splits, which are quicker."""
    for_claims = (*APART.values(), IN_BIGARTM)
    return {
        name: replace(row, splitters=(AtRandom,)) if name.startswith(for_claims) else row
        for name, row in rows.items()
    }


def without_slow_repeats(rows: dict[str, Tunable]) -> dict[str, Tunable]:
    """BigARTM's rows repeat Numba's. Beside words, so do those whose topics are trained apart."""
    return {name: row for name, row in without_bigartm(rows).items() if name not in APART.values()}


def grid(models: Mapping[str, Any], **values: Sequence[Any]) -> dict[str, Tunable]:
    """Return a row for each model at each combination of values, named as in "SVD-ARTM, tau=2"."""
    rows = {}
    for name, model in models.items():
        row = Tunable.of(model)
        row = replace(row, space={**row.space, **values})
        for point in ParameterGrid(values):
            rows[", ".join([name, *(f"{k}={v}" for k, v in point.items())])] = row.fixing(**point)
    return rows


def check_is_model(name: str, model: Any) -> None:
    if isinstance(model, type) or not all(hasattr(model, method) for method in _METHODS):
        raise TypeError(
            f"The model {name!r} must be an instance with {', '.join(_METHODS)}, such as SVDARTM()."
        )


def choose_rows(
    models: Mapping[str, Any] | Iterable[str] | None, settings: dict[str, Any]
) -> dict[str, Tunable]:
    """Return the rows that `compare`'s `models` and settings ask for."""
    if isinstance(models, Mapping):
        rows = {str(name): Tunable.of(model) for name, model in models.items()}
        if settings:
            raise ValueError(
                f"{', '.join(settings)} would have no effect on the models that you passed. Set "
                "it on them, or pass it to case_study_models."
            )
    else:
        rows = case_study_models(**settings)
        names = list(rows) if models is None else [models] if isinstance(models, str) else [*models]
        if unknown := [name for name in names if name not in rows]:
            raise ValueError(
                f"There is no row {unknown[0]!r}. Choose from {'; '.join(rows)}. Pass your own "
                "models as a dict by name."
            )
        rows = {name: rows[name] for name in names}
    if not rows:
        raise ValueError("models is empty. Name at least one, or leave it out to compare all.")
    for name, row in rows.items():
        check_is_model(name, row.model)
        if settings_of(row.model).get("like_from") is not None:
            raise ValueError(
                f"The model {name!r} has a like_from, but it will be given likes and dislikes. "
                "Pass like_from to compare instead."
            )
    return rows
