"""Writes a new plugin: an installable package with one explainer and a test."""

import re
from pathlib import Path
from string import Template

from xaikit.core.errors import XaikitError
from xaikit.core.files import write_texts
from xaikit.plugins.registry import Registry

_FILES = {
    "pyproject.toml": """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "xaikit-$name"
version = "0.1.0"
description = "An explainer for xaikit."
requires-python = ">=3.11"
dependencies = ["xaikit"]

[project.optional-dependencies]
test = ["pytest"]

[project.entry-points.xaikit]
$name = "$package"
""",
    "README.md": """\
# xaikit-$name

An explainer for xaikit, in `$package/explainer.py`.

```sh
pip install -e ".[test]"
pytest
xaikit compare --dataset iris --explainers $name,shap
```
""",
    "$package/__init__.py": '''\
"""What this plugin offers. Every xaikit command imports this file, so keep heavy libraries out of it."""

from xaikit import Entry, hookimpl


@hookimpl
def xaikit_explainers():
    return [Entry("$name", "the output's fall without each feature", "$package.explainer:Occlusion")]
''',
    "$package/explainer.py": """\
import numpy as np

from xaikit import Case, Explanation


class Occlusion:
    def explain(self, case: Case) -> Explanation:
        values = np.empty(case.rows.shape)
        for i, (row, output) in enumerate(zip(case.rows, case.outputs, strict=True)):
            whole = case.model(row[None])[0, output]
            for j in range(len(row)):
                without = np.where(np.arange(len(row)) == j, case.background, row)
                values[i, j] = whole - case.model(without)[:, output].mean()
        return Explanation(values, unit="contribution", deterministic=True)
""",
    "tests/test_$package.py": """\
from xaikit.testing import check_plugin


def test_the_plugin_keeps_xaikits_contract():
    check_plugin("$name")
""",
}


def write_plugin(name: str, folder: Path) -> str:
    """Write the plugin into `folder`, and give its explainer's name."""
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name, re.IGNORECASE | re.ASCII):
        raise XaikitError(
            f"{name!r} cannot name a plugin; use letters, digits and hyphens, as in my-explainer"
        )
    name = name.lower().replace("_", "-").removeprefix("xaikit-")
    if name in Registry.installed().names("explainer"):
        raise XaikitError(f"there is already an explainer named {name!r}")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise XaikitError(f"{folder} already exists; choose another name, or a folder with --out")
    fields = {"name": name, "package": f"xaikit_{name.replace('-', '_')}"}
    write_texts(
        {
            folder / Template(path).substitute(fields): Template(text).substitute(fields)
            for path, text in _FILES.items()
        }
    )
    return name
