"""Imports point one way, local ones too."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import svd_regularizer

ROOT = Path(svd_regularizer.__file__).parent
LAYERS = ["limits", "data", "svd", "engines", "regularizers", "models", "io", "serving", "plots"]
LAYERS += ["topic_model", "bigartm", "estimators", "comparison", "cli"]


def imports():
    modules = {".".join(p.relative_to(ROOT).with_suffix("").parts): p for p in ROOT.rglob("*.py")}
    modules = {name.removesuffix(".__init__"): path for name, path in modules.items()}
    del modules["__init__"]
    for name, path in modules.items():
        nodes = [
            n for n in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(n, ast.ImportFrom)
        ]
        named = {
            full for n in nodes for full in (n.module, *(f"{n.module}.{a.name}" for a in n.names))
        }
        own = {full.partition(".")[2] for full in named if full.startswith("svd_regularizer.")}
        yield name, own & set(modules)


def test_no_module_imports_from_a_layer_above_it_or_in_a_cycle():
    graph = dict(imports())
    layer = {name: LAYERS.index(name.split(".")[0]) for name in graph}
    assert [
        (name, other) for name in graph for other in graph[name] if layer[other] > layer[name]
    ] == []
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph) > 100
