from pathlib import Path

import pytest


@pytest.fixture
def examples():
    return Path(__file__).resolve().parents[3] / "datasets" / "models"


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    """The path of a TOML model with these inputs and components, named c0, c1 and so on."""
    path = tmp_path_factory.mktemp("models") / "model.toml"

    def write(inputs, *statements):
        lines = ["[inputs]", *(f"{name} = {kind}" for name, kind in inputs.items()), "[components]"]
        path.write_text("\n".join(lines + [f"c{i} = '{text}'" for i, text in enumerate(statements)]))
        return path

    return write
