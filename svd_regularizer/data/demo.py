"""Synthetic articles, readers and ratings, with planted topics, tastes and user groups."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

_SUBJECTS = {
    "astronomy": "telescope galaxy comet orbit nebula planet eclipse asteroid supernova "
    "observatory quasar meteor pulsar crater satellite starlight",
    "cooking": "recipe oven garlic pastry sauce skillet butter dough broth saffron noodle "
    "vinegar pepper custard marinade kitchen",
    "football": "striker goalkeeper penalty stadium league midfielder referee derby coach "
    "offside tackle trophy winger fixture defender kickoff",
    "gardening": "seedling compost orchard tulip greenhouse hedge mulch trellis blossom lawn "
    "fern trowel meadow vine bulb soil",
    "finance": "dividend inflation bond mortgage ledger equity currency pension broker audit "
    "portfolio loan budget tariff savings investor",
    "music": "violin melody chorus orchestra rhythm sonata guitar concert harmony drummer "
    "ballad piano lyric opera tempo album",
    "medicine": "vaccine surgeon clinic symptom antibody diagnosis therapy nurse dosage fever "
    "patient virus artery ward biopsy pharmacy",
    "sailing": "harbour mast anchor regatta keel tide rudder skipper compass lighthouse hull "
    "voyage buoy deck schooner mooring",
    "computing": "compiler server database algorithm laptop network kernel browser cache "
    "password processor router script debugger cursor firewall",
    "history": "empire dynasty castle treaty pharaoh chronicle siege monarch relic legion "
    "archive crusade throne scroll fortress rebellion",
    "crime": "detective alibi burglary witness verdict suspect forgery jury ransom fugitive "
    "motive courtroom heist warrant clue prison",
    "wildlife": "otter falcon wolf habitat migration leopard burrow heron beaver antelope "
    "rainforest predator nest bison lizard whale",
}
_SENTENCES = (
    "The {} and the {} were behind the {}.",
    "There is more to the {} than the {} or the {}.",
    "Before the {}, there was only the {} and some {}.",
    "What becomes of the {} without the {} and its {}?",
    "Every {} has its {}, and often another {} too.",
)
_GROUPS = ("student", "engineer", "artist", "retired")
_N_MAJOR, _MAJOR_SHARE = 6, 0.75  # the first subjects take this share of a usual text's words
_MAJOR_TASTE, _MINOR_TASTE = 0.5, 5.0
_FIRST_DAY, _N_DAYS, _DAYS_TO_READ = pd.Timestamp("2024-01-01"), 365, 20


class DemoData(NamedTuple):
    items: pd.DataFrame
    ratings: pd.DataFrame
    users: pd.DataFrame


def demo_data(n_items: int = 2000, n_users: int = 1000, random_state: int | None = 0) -> DemoData:
    """Return synthetic `items`, `ratings` (1 for a like, 0 for a dislike) and `users`.

    The data is built to favour joint training. Each text mixes a few of twelve subjects. Six major
    ones take most of the words, but readers care most about the six minor ones, which a model with
    fewer than twelve topics tends to miss. A reader's taste is their group's, shown by the
    `occupation` column, plus their own. Readers tend to pick, and to like, what suits their taste.
    Articles are `published` and readers arrive over a year, and each rating has a `timestamp`.

    Parameters
    ----------
    n_items, n_users : int
        How many articles and readers to make.
    random_state : int or None
        The seed. None gives other data each time.
    """
    rng = np.random.default_rng(random_state)
    is_major = np.arange(len(_SUBJECTS)) < _N_MAJOR
    major, minor = (
        rng.dirichlet(np.full(part.sum(), 0.1), n_items) for part in (is_major, ~is_major)
    )
    theta = np.hstack([_MAJOR_SHARE * major, (1 - _MAJOR_SHARE) * minor])
    group = rng.integers(len(_GROUPS), size=n_users)
    taste = 1.5 * rng.normal(size=(len(_GROUPS), len(_SUBJECTS)))[group]
    taste += rng.normal(size=taste.shape)
    taste *= np.where(is_major, _MAJOR_TASTE, _MINOR_TASTE)
    quality, fame = rng.normal(0, 0.6, n_items), rng.normal(0, 0.8, n_items)
    style, style_taste = rng.normal(0, 0.5, (n_items, 4)), rng.normal(0, 0.7, (n_users, 4))

    item_ids = np.array([f"article-{a}" for a in range(n_items)], dtype=object)
    user_ids = np.array([f"reader-{i}" for i in range(n_users)], dtype=object)
    published, joined = (rng.uniform(0, _N_DAYS, n) for n in (n_items, n_users))
    rows: list[tuple[str, str, int, float]] = []
    for i in range(n_users):
        appeal = theta @ taste[i] + style @ style_taste[i] + quality
        appeal -= appeal.mean()
        n_read = min(n_items // 2 + 1, 5 + int(rng.lognormal(3.3, 0.6)))
        read = rng.choice(n_items, n_read, replace=False, p=softmax(0.6 * appeal + fame))
        liked = rng.random(n_read) < expit(appeal[read] - 1 + rng.normal(0, 0.5))
        days = _reading_days(np.maximum(published[read], joined[i]), rng)
        rows += zip([user_ids[i]] * n_read, item_ids[read], liked.astype(int), days, strict=True)

    titles, texts = zip(*(_write_article(mix, rng) for mix in theta), strict=True)
    items = {"item_id": item_ids, "title": titles, "text": texts, "published": _dates(published)}
    ratings = pd.DataFrame(rows, columns=["user_id", "item_id", "rating", "timestamp"])
    return DemoData(
        pd.DataFrame(items),
        ratings.assign(timestamp=_dates(ratings["timestamp"].to_numpy())),
        pd.DataFrame({"user_id": user_ids, "occupation": np.array(_GROUPS)[group]}),
    )


def _reading_days(earliest: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw an exponential wait from each earliest day, cut off at the end of the year."""
    in_time = -np.expm1((earliest - _N_DAYS) / _DAYS_TO_READ)
    return earliest - _DAYS_TO_READ * np.log1p(-in_time * rng.random(len(earliest)))


def _dates(days: np.ndarray) -> pd.DatetimeIndex:
    return _FIRST_DAY + pd.to_timedelta((days * 86_400).astype(int), unit="s")


def _write_article(mix: np.ndarray, rng: np.random.Generator) -> tuple[str, str]:
    lexicon = [words.split() for words in _SUBJECTS.values()]
    frequency = 1 / np.arange(2, 2 + len(lexicon[0]))
    n_sentences = rng.integers(4, 12)
    subjects = rng.choice(len(lexicon), 2 + 3 * n_sentences, p=mix)
    ranks = rng.choice(len(frequency), len(subjects), p=frequency / frequency.sum())
    words = [lexicon[subject][rank] for subject, rank in zip(subjects, ranks, strict=True)]
    sentences = [
        _SENTENCES[pattern].format(*words[2 + 3 * n : 5 + 3 * n])
        for n, pattern in enumerate(rng.integers(len(_SENTENCES), size=n_sentences))
    ]
    return f"The {words[0]} and the {words[1]}", " ".join(sentences)
