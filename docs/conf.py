"""Sphinx's settings for the manual. `tox -e docs` builds it."""

import re

import xaikit

project = "xaikit"
release = xaikit.__version__
html_theme = "furo"
html_show_copyright = False
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
default_role = "literal"
autodoc_mock_imports = ["captum", "safetensors", "timm", "torch", "torchvision"]
autodoc_typehints = "none"
add_module_names = False

LINK_OUT_OF_DOCS = re.compile(r"\[([^\]]+)\]\(\.\./([^)]+)\)")


def show_paths(app, page, source):
    """The site holds no source files, so a link to one becomes its path."""
    source[0] = LINK_OUT_OF_DOCS.sub(r"\1 (`\2`)", source[0])


def setup(app):
    app.connect("source-read", show_paths)
