"""The effect of the number of topics."""

from experiments.common import load_data, save
from experiments.grids import JOINT_ROWS, grid_parser, headline, plot_sweep, standard_rows, sweep


def main() -> None:
    parser = grid_parser(__doc__, topics=False)
    parser.add_argument("--values", type=int, nargs="+", default=[8, 16, 32, 64, 128])
    parser.add_argument("--models", nargs="+", choices=JOINT_ROWS, default=JOINT_ROWS)
    options = parser.parse_args()
    source = load_data(options)
    rows = standard_rows(source, None, options.models)
    table = sweep(options, source, rows, "n_topics", options.values)
    figure = plot_sweep(table, "n_topics", f"The effect of the number of topics on {source.name}")
    save(options, "topics", table, figure, headline(table))


if __name__ == "__main__":
    main()
