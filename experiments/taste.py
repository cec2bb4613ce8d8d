"""The paper's taste `l`: shared by all users, one for each cluster, or one for each user."""

from experiments.common import load_data, save
from experiments.grids import grid_parser, headline, plot_sweep, standard_rows, sweep
from svd_regularizer.comparison.rows import JOINT, SUFFIXES


def main() -> None:
    options = grid_parser(__doc__).parse_args()
    source = load_data(options)
    values = ["shared", "cluster", "user"]
    rows = standard_rows(source, options.topics, [n + SUFFIXES["paper"] for n in JOINT.values()])
    table = sweep(options, source, rows, "taste", values)
    figure = plot_sweep(table, "taste", f"Who shares a taste, on {source.name}")
    save(options, "taste", table, figure, headline(table))


if __name__ == "__main__":
    main()
