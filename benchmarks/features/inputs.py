"""The inputs. Nothing in xaikit was tuned on them. The large ones are ten times the usual size."""

import json
import pickle
import shlex
from pathlib import Path

SIZES = ("small", "large")
SETTINGS = {
    "small": {"table": 300, "features": 4, "rows": 20, "law": 500, "new": 1000, "images": 8, "gates": 20},
    "large": {
        "table": 10_000,
        "features": 12,
        "rows": 1000,
        "law": 5000,
        "new": 10**6,
        "images": 80,
        "gates": 200,
    },
}
LAW = "m*g*h + k*x"
CHECKPOINT = Path(__file__).parents[2] / "tests" / "tenet" / "format-1.safetensors"


def settings(folder: Path) -> dict:
    observed = " ".join(f"{name}={value}" for name, value in observations(folder).items())
    return SETTINGS[folder.name] | {"observed": observed, "checkpoint": shlex.quote(str(CHECKPOINT))}


def observations(folder: Path) -> dict[str, int]:
    return json.loads((folder / "observed.json").read_text())


def fitted(folder: Path):
    """A forest, the rows to explain, and the rows and labels that it was trained on."""
    return pickle.loads((folder / "forest.pickle").read_bytes())


def write(root: Path) -> None:
    import numpy as np

    import xaikit
    from xaikit.data.images.regions import superpixels

    # These compile the kernels that the timings then load.
    xaikit.compare(dataset="iris", rows=5)
    superpixels(np.random.default_rng(0).random((3, 64, 64), np.float32))
    for size, sizes in SETTINGS.items():
        if not (root / size / "observed.json").exists():
            (root / size).mkdir(parents=True, exist_ok=True)
            _write(root / size, sizes)


def _write(folder: Path, sizes: dict[str, int]) -> None:
    import numpy as np
    import pandas as pd
    import reasoning
    from planted_laws import Law
    from sklearn.datasets import make_classification
    from sklearn.ensemble import RandomForestClassifier

    import xaikit
    from xaikit.data.images.shapes import generate

    width = sizes["features"]
    X, y = make_classification(
        sizes["table"], width, n_informative=width // 2 + 1, n_redundant=0, random_state=9
    )
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(folder / "table.csv", index=False)
    known = slice(int(0.3 * len(X)), None)
    forest = RandomForestClassifier(random_state=0).fit(X[known], y[known])
    (folder / "forest.pickle").write_bytes(pickle.dumps((forest, X[: sizes["rows"]], X[known], y[known])))
    xaikit.compare("linear", dataset=folder / "table.csv", target="y", rows=sizes["rows"]).save(
        folder / "result"
    )

    law = Law(LAW)
    (table := law.table(0, sizes["law"])).assign(y=law.truth(table)).to_csv(folder / "law.csv", index=False)
    law.table(1, sizes["new"]).round(4).to_csv(folder / "new.csv", index=False)
    xaikit.WhiteBox.parse(f"y = {LAW}").save(folder / "whitebox.json")
    generate(folder / "shapes", {"train2017": 4 * sizes["images"], "val2017": sizes["images"]})

    random = np.random.default_rng(9)
    gates = reasoning.ripple_adder(random)[: sizes["gates"]]
    observed, _ = reasoning.with_two_faults(gates, random, folder / "circuit.toml")
    (folder / "observed.json").write_text(json.dumps(observed))
