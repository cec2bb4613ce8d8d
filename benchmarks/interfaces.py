"""Seconds for what users call: training, serving, updating, saving and the command line."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.em import seconds
from experiments.common import load_data, make_parser
from svd_regularizer import SVDARTM, SVDRegularizer, demo_data, load, write_batches
from svd_regularizer.bigartm.native import artm

_PASSES = 10


def best_of(n: int, work: Callable[[], object]) -> float:
    return min(seconds(work) for _ in range(n))


def run_python(program: str, *arguments: object) -> None:
    command = [sys.executable, "-c", program, *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)


def main() -> None:
    options = make_parser(__doc__).parse_args()
    source = load_data(options)
    SVDARTM(n_topics=4).fit(*demo_data(200, 100)).recommend()  # compiles
    model = SVDARTM(like_from=options.like_from)
    found = {"fit": seconds(lambda: model.fit(source.items, source.ratings, source.users))}
    user, item = model.user_ids[0], model.item_ids[0]
    words = " ".join(model.corpus.vocabulary[:30])

    def add_item() -> None:
        model.add_items(pd.DataFrame({"item_id": [f"new {len(model.item_ids)}"], "text": [words]}))

    def add_user() -> None:
        new = f"new {len(model.user_ids)}"
        model.add_ratings(pd.DataFrame({"user_id": new, "item_id": model.item_ids[:5]}))

    with TemporaryDirectory() as folder:
        path, command = Path(folder, "model.npz"), "from svd_regularizer.cli import main; main()"
        calls: dict[str, Callable[[], object]] = {
            "top 50 for all users": lambda: model.recommend(k=50),
            "top 10 for one user": lambda: model.recommend(user),
            "explain": lambda: model.explain(user, item),
            "add one item": add_item,
            "add one user": add_user,
            "save": lambda: model.save(path),
            "load": lambda: load(path),
            "recommend command": lambda: run_python(command, "recommend", path, "--user", user),
            "import pandas": lambda: run_python("import pandas"),
        }
        found |= {name: best_of(3, call) for name, call in calls.items()}

        batches = write_batches(source.items, Path(folder, "batches"))
        svd = SVDRegularizer(source.ratings, like_from=options.like_from)
        for name, regularizers in ("BigARTM", []), ("BigARTM with the plugin", [svd]):
            with artm.ARTM(128, dictionary=batches.dictionary, regularizers=regularizers) as topics:
                found[f"{name}, {_PASSES} passes"] = seconds(
                    lambda: topics.fit_offline(batches, _PASSES)
                )
    print(pd.Series(found).to_string(float_format="{:.3g}".format))


main()
