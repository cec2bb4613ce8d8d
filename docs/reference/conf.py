"""Sphinx's settings for the API reference, which `make docs` builds."""

import inspect
from importlib.metadata import version as installed_version

project = "svd-regularizer"
release = installed_version(project)

extensions = ["sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
templates_path = exclude_patterns = ["templates"]
default_role = "literal"  # docstrings mark code with single backticks
toc_object_entries_show_parents = "hide"

autodoc_mock_imports = ["artm"]  # BigARTM has no wheel for most platforms
autodoc_default_options = {"members": True, "inherited-members": True}
autodoc_member_order = "groupwise"
autodoc_typehints = "none"  # the docstrings give the types in words
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_google_docstring = False
napoleon_use_param = napoleon_use_rtype = False

html_theme = "furo"
html_title = f"{project} {release}"
html_copy_source = html_show_copyright = False

# Members that other modules of ours call, and that users need not.
INTERNAL = {
    "Corpus.as_one_text",
    "Corpus.columns_of_text_words",
    "Corpus.take",
    "Corpus.with_counts",
    "Corpus.with_empty_items",
    "Corpus.with_words",
    "PhiRegularizer.modality_mask",
    "Results.gather",
    "StockRegularizer.checked_tau",
    "StockRegularizer.topic_mask",
    "ThetaRegularizer.config",
    "ThetaRegularizer.type",
}


def defining_function(member):
    return getattr(member, "fget", None) or getattr(member, "func", member)


def is_shown(member):
    """Leave out internal members, and those that scikit-learn, BigARTM or Python supplies."""
    function = defining_function(member)
    package = str(getattr(function, "__module__", None)).partition(".")[0]
    if package not in ("svd_regularizer", "lda_baseline") or not hasattr(function, "__qualname__"):
        return False
    return function.__qualname__ not in INTERNAL and not function.__name__.startswith("_")


def constructor_signature(app, what, name, member, options, signature, returned):
    """A class built on the mock of BigARTM would show the mock's `(*args, **kwargs)`."""
    if what != "class" or signature != "(*args, **kwargs)":
        return None
    _, *parameters = inspect.signature(member.__init__).parameters.values()
    plain = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    return str(inspect.Signature(plain)), None


def without_type(app, what, name, member, options, lines):
    """Napoleon takes all before the first colon of a property for its type, so give it none."""
    if what == "property" and lines:
        lines[0] = f": {lines[0]}"


def setup(app):
    app.connect("autodoc-process-docstring", without_type, priority=400)  # before Napoleon
    app.connect("autodoc-process-signature", constructor_signature)
    app.connect(
        "autodoc-skip-member",
        lambda app, what, name, member, skip, options: skip or not is_shown(member),
    )
