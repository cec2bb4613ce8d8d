from importlib.util import find_spec

import pytest

from experiments.notebooks import NOTEBOOKS, run


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_on_the_demo_data(path, monkeypatch):
    if "import artm" in path.read_text("utf-8") and not find_spec("artm"):
        pytest.skip("BigARTM has no wheel for this platform")
    monkeypatch.setenv("DATA", "")
    outputs = [output for cell in run(path).cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", ()) for output in outputs)
