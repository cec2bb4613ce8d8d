"""The effect of τ, how hard the ratings pull on the topics."""

from experiments.common import load_data, save
from experiments.grids import JOINT_ROWS, grid_parser, headline, plot_sweep, standard_rows, sweep


def main() -> None:
    parser = grid_parser(__doc__)
    parser.add_argument("--values", type=float, nargs="+", default=[0.0, 0.3, 1.0, 3.0, 10.0])
    parser.add_argument("--models", nargs="+", choices=JOINT_ROWS, default=JOINT_ROWS)
    options = parser.parse_args()
    source = load_data(options)
    rows = standard_rows(source, options.topics, options.models)
    table = sweep(options, source, rows, "tau", options.values)
    figure = plot_sweep(table, "tau", f"The effect of τ on {source.name}")
    save(options, "tau", table, figure, headline(table))


if __name__ == "__main__":
    main()
