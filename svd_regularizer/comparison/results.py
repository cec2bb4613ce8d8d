"""What a comparison found."""

from dataclasses import dataclass

import pandas as pd

WHOLE_MODEL = "model"


@dataclass(frozen=True)
class Comparison:
    """`table` has one row for each `model`, `split`, `seed` and `metric`, with its `value`."""

    table: pd.DataFrame

    def summary(self) -> pd.DataFrame:
        """Return the means over seeds, with a row for each split and model."""
        return self.table.pivot_table("value", ["split", "model"], "metric", sort=False)

    def __str__(self) -> str:
        blocks = []
        for split, rows in self.summary().groupby("split", sort=False):
            figures = rows.droplevel("split").dropna(axis=1, how="all")
            figures = figures.rename_axis(index=None, columns=split)
            digits = 1 if split == WHOLE_MODEL else 3
            blocks.append(figures.to_string(na_rep="-", float_format=f"{{:.{digits}f}}".format))
        return "\n\n".join(blocks)
