"""The experiment on exact against first-order sampling runs from end to end."""

import pandas as pd

from experiments import sampling


def test_first_order_is_nearer_to_exact_than_lda_is(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "_RATINGS_PER_ITEM", (1, 4))
    sizes = ["--taus", "1", "--seeds", "1", "--passes", "6", "--max-items", "200"]
    sampling.main([*sizes, "--out", str(tmp_path)])
    table = pd.read_csv(tmp_path / "sampling.csv")
    distances = table[table["measure"] == sampling.DISTANCE].set_index("sampler")["mean"]
    assert 0 < distances[sampling.FIRST_ORDER] < 0.7 * distances[sampling.PLAIN]
    assert (tmp_path / "sampling.png").stat().st_size
