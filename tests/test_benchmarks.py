"""The benchmarks are too slow to run here, but a renaming in the package must not break them unseen."""

import ast
from importlib import import_module
from pathlib import Path

import pytest

SCRIPTS = sorted((Path(__file__).parents[1] / "benchmarks").rglob("*.py"))


def test_every_name_that_a_benchmark_imports_from_the_package_exists():
    pytest.importorskip("captum")
    imports = [
        (node.module, alias.name)
        for script in SCRIPTS
        for node in ast.walk(ast.parse(script.read_text("utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "xaikit"
        for alias in node.names
    ]
    assert imports
    for module, name in imports:
        assert hasattr(import_module(module), name) or import_module(f"{module}.{name}")
