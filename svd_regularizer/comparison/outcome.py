"""What `compare` returns."""

from pathlib import Path

from svd_regularizer.comparison.report import render
from svd_regularizer.comparison.results import Results
from svd_regularizer.comparison.verdict import leaders


class Comparison(Results):
    """The `Results`, which can also be put in words."""

    def verdict(self) -> list[str]:
        """Return, in plain words, who leads on each split and whether the lead is clear."""
        return [f"{split.capitalize()}. {words}" for split, words in leaders(self).items()]

    def report(self, path: Path | str | None = None) -> str:
        """Return a self-contained HTML report, and write it to `path` if one is given."""
        page = render(self)
        if path is not None:
            Path(path).write_text(page, encoding="utf-8")
        return page
