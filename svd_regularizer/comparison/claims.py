"""The paper's three claims, as paired differences and ratios of training time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

from svd_regularizer.comparison.metrics import FIT_SECONDS
from svd_regularizer.comparison.results import Results
from svd_regularizer.comparison.rows import (
    APART,
    IN_BIGARTM,
    JOINT,
    SUFFIXES,
    TOPICS_ALONE,
    TOPICS_APART,
    TOPICS_SHUFFLED,
)
from svd_regularizer.comparison.splits import WHOLE_MODEL
from svd_regularizer.comparison.statistics import seeds_agreeing

JOINT_IS_BETTER = "Topics trained with ratings recommend better"
SAMPLER_IS_CHEAP = "The first-order sampler adds little to LDA's cost"
ARTM_IS_ALIKE = "SVD-ARTM is nearly the same as SVD-LDA, and cheaper"
CLAIMS = JOINT_IS_BETTER, SAMPLER_IS_CHEAP, ARTM_IS_ALIKE
TIME_RATIO = "fit time ratio"

_ACCURACY = (
    *((JOINT_IS_BETTER, JOINT[engine], APART[engine]) for engine in JOINT),
    (JOINT_IS_BETTER, TOPICS_ALONE, TOPICS_APART),
    (JOINT_IS_BETTER, TOPICS_ALONE, TOPICS_SHUFFLED),
    (ARTM_IS_ALIKE, JOINT["ARTM"], JOINT["LDA"]),
)
_COST = (
    (SAMPLER_IS_CHEAP, JOINT["LDA"], APART["LDA"]),
    (ARTM_IS_ALIKE, JOINT["ARTM"], JOINT["LDA"]),
    (ARTM_IS_ALIKE, IN_BIGARTM, JOINT["LDA"]),
)


def claims_table(result: Results) -> pd.DataFrame:
    """Return the evidence on each `claim`, from the standard rows that `result` has."""
    tables = [
        measure(result, model, baseline).assign(claim=claim)
        for measure, pairs in ((Results.difference, _ACCURACY), (time_ratio, _COST))
        for claim, model, baseline in _in_both_methods(pairs)
        if {model, baseline} <= {*result.models}
    ]
    if not tables:
        return pd.DataFrame()
    table = pd.concat(tables, ignore_index=True)
    return table[["claim", *table.columns.drop("claim")]]


def _in_both_methods(pairs: tuple[tuple[str, str, str], ...]) -> Iterator[tuple[str, str, str]]:
    for suffix in SUFFIXES.values():
        for claim, model, baseline in pairs:
            yield claim, model + suffix, baseline + suffix


def time_ratio(result: Results, model: str, baseline: str) -> pd.DataFrame:
    """Return the geometric mean of the seeds' ratios of fit time, with Student's 95% interval."""
    seconds = result.table[result.table["metric"] == FIT_SECONDS]
    seconds = seconds.pivot(index="seed", columns="model", values="value")
    logs = np.log(seconds[model] / seconds[baseline])
    margin = stats.t.ppf(0.975, len(logs) - 1) * logs.sem()
    mean, low, high = np.exp(logs.mean() + np.array([0, -margin, margin]))
    row = {
        "model": model,
        "baseline": baseline,
        "split": WHOLE_MODEL,
        "metric": TIME_RATIO,
        "mean": mean,
        "low": low,
        "high": high,
        "verdict": "slower" if low > 1 else "faster" if high < 1 else "unclear",
        "seeds_agreeing": seeds_agreeing(logs.to_numpy()),
    }
    return pd.DataFrame([row])
