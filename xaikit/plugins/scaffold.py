"""Writes a new plugin: an installable package that offers one thing, with a test."""

import re
from importlib.resources import files
from pathlib import Path
from string import Template

from xaikit.core.errors import XaikitError
from xaikit.core.files import write_texts
from xaikit.plugins.registry import Kind, Registry, plural

# For each kind: the template's class, its summary, and a command that shows it at work.
EXAMPLES: dict[Kind, tuple[str, str, str]] = {
    "explainer": (
        "Occlusion",
        "the output's fall without each feature",
        "xaikit compare --dataset iris --explainers $name,shap",
    ),
    "check": ("TopShare", "The share of the weight on one feature.", "xaikit compare --dataset iris"),
    "imputer": ("Lowest", "each feature's lowest value", "xaikit compare --dataset iris"),
    "modality": ("Signals", "signals, whose features are windows of time", "xaikit list"),
}
_FILES = {
    "pyproject.toml": """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "xaikit-$name"
version = "0.1.0"
description = "A plugin for xaikit."
requires-python = ">=3.11"
dependencies = ["xaikit"]

[project.optional-dependencies]
test = ["pytest"]

[project.entry-points.xaikit]
$name = "$package"
""",
    "README.md": """\
# xaikit-$name

A plugin for xaikit. Its $kind is in `$package/$kind.py`.

```sh
pip install -e ".[test]"
pytest
$trial
```
""",
    "$package/__init__.py": '''\
"""What this plugin offers. Every xaikit command imports this file, so keep heavy libraries out of it."""

from xaikit import Entry, hookimpl


@hookimpl
def xaikit_$kinds():
    return [Entry("$name", "$summary", "$package.$kind:$target")]
''',
    "tests/test_$package.py": """\
from xaikit.testing import check_plugin


def test_the_plugin_keeps_xaikits_contract():
    check_plugin("$name")
""",
}


def write_plugin(name: str, folder: Path, kind: Kind = "explainer") -> tuple[str, str]:
    """Write the plugin into `folder`. Give the name of what it offers, and a command to try it with."""
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name, re.IGNORECASE | re.ASCII):
        raise XaikitError(
            f"{name!r} cannot name a plugin; use letters, digits and hyphens, as in my-explainer"
        )
    name = name.lower().replace("_", "-").removeprefix("xaikit-")
    sources = [source for source, entry in Registry.installed().offers[kind] if entry.name == name]
    # A plugin may be named after its template's own method, and then takes the built-in one's place.
    if sources and not (sources == ["xaikit"] and name == EXAMPLES[kind][0].lower()):
        raise XaikitError(f"there is already {'an' if kind[0] in 'ei' else 'a'} {kind} named {name!r}")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise XaikitError(f"{folder} already exists; choose another name, or a folder with --out")
    fields = {"name": name, "package": f"xaikit_{name.replace('-', '_')}"}
    target, summary, trial = EXAMPLES[kind]
    trial = Template(trial).substitute(fields)
    fields |= {"kind": kind, "kinds": plural(kind), "target": target, "summary": summary, "trial": trial}
    source = files("xaikit.plugins").joinpath("templates", f"{kind}.txt").read_text(encoding="utf-8")
    texts = (_FILES | {"$package/$kind.py": source}).items()
    write_texts(
        {
            folder / Template(path).substitute(fields): Template(text).substitute(fields)
            for path, text in texts
        }
    )
    return name, trial
