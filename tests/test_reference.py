"""Every public name, method and parameter is documented, and has its place in the reference."""

import inspect
import re
import runpy
from importlib.util import find_spec
from pathlib import Path

import pytest

import lda_baseline
import svd_regularizer

DOCS = Path(__file__).parent.parent / "docs"
SPHINX = runpy.run_path(str(DOCS / "reference" / "conf.py"))
NAMES = {name: package for package in (svd_regularizer, lda_baseline) for name in package._MODULES}
# Their docstrings list only the settings that the other class lacks.
TAKES_SETTINGS_OF = {"SVDLDA": "SVDARTM", "PLSA": "ARTM", "SupervisedLDA": "LDA"}


@pytest.mark.parametrize("name", NAMES)
def test_a_public_name_is_in_the_reference_and_in_the_index(name):
    assert name in map(str.strip, (DOCS / "reference" / "index.rst").read_text("utf-8").split("\n"))
    assert f"`{name}`" in (DOCS / "api.md").read_text("utf-8")


@pytest.mark.parametrize("name", NAMES)
def test_a_public_name_documents_its_methods_and_parameters(name):
    if name not in NAMES[name].__all__ and not find_spec("artm"):
        pytest.skip("BigARTM has no wheel for this platform")
    public = getattr(NAMES[name], name)
    docstring = public.__doc__
    if name in TAKES_SETTINGS_OF:
        docstring += getattr(NAMES[name], TAKES_SETTINGS_OF[name]).__doc__
    gaps = {name: undocumented(public, docstring)}
    for member_name, member in inspect.getmembers(public, SPHINX["is_shown"]):
        if not member_name.startswith("_"):
            function = SPHINX["defining_function"](member)
            gaps[member_name] = undocumented(function, inspect.getdoc(member))
    assert {where: missing for where, missing in gaps.items() if missing} == {}


def undocumented(function, docstring):
    """A parameter needs a NumPy entry, which several may share, or a mention in backticks."""
    if not docstring:
        return ["the docstring"]
    entries = re.findall(r"^ *([\w*]+(?:, [\w*]+)*)(?: : .+)?$", docstring, re.MULTILINE)
    named = {*re.findall(r"\w+", " ".join(entries)), *re.findall(r"`(\w+)`", docstring), "self"}
    return [name for name in inspect.signature(function).parameters if name not in named]
