"""The inputs. Nothing in xaikit was tuned on them. The large ones are ten times the usual size."""

import gzip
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
SETTINGS["small"] |= {"many": 1000, "photos": 1}
SETTINGS["large"] |= {"many": 300_000, "photos": 8}
LAW = "m*g*h + k*x"
HARD_LAW = "p*r/(1 - (1 + r)^(-n))"
UNITS = '[units]\nm = "kg"\ng = "m/s^2"\nh = "m"\nk = "N"\nx = "m"\n'
CHECKPOINT = Path(__file__).parents[2] / "tests" / "tenet" / "format-1.safetensors"


def settings(folder: Path) -> dict:
    observed = " ".join(f"{name}={value}" for name, value in observations(folder).items())
    return SETTINGS[folder.name] | {"observed": observed, "checkpoint": shlex.quote(str(CHECKPOINT))}


def observations(folder: Path) -> dict[str, int]:
    return json.loads((folder / "observed.json").read_text())


def fitted(folder: Path):
    """A forest, the rows to explain, and the rows and labels that it was trained on."""
    return pickle.loads((folder / "forest.pickle").read_bytes())


def labelled(folder: Path, name: str):
    """A CSV file's features, and its column y."""
    import pandas as pd

    X = pd.read_csv(folder / name)
    return X, X.pop("y").to_numpy(copy=True)  # Operon refuses a read-only array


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
    _write_boosters(folder, X[known], y[known], sizes)
    _write_texts(folder, sizes["table"])
    xaikit.compare("linear", dataset=folder / "table.csv", target="y", rows=sizes["rows"]).save(
        folder / "result"
    )

    law = Law(LAW)
    (table := law.table(0, sizes["law"])).assign(y=law.truth(table)).to_csv(folder / "law.csv", index=False)
    (new := law.table(1, sizes["new"]).round(4)).to_csv(folder / "new.csv", index=False)
    header = "".join(f"@attribute {name} numeric\n" for name in new)
    arff = f"@relation new\n{header}@data\n{new.to_csv(header=False, index=False)}"
    (folder / "new.arff.gz").write_bytes(gzip.compress(arff.encode(), 1))
    (folder / "units.toml").write_text(UNITS)
    loans = pd.DataFrame(np.random.default_rng(9).uniform((1, 0.01, 2), (9, 0.2, 30), (sizes["law"], 3)))
    loans = loans.set_axis([*"prn"], axis=1)
    loans.assign(y=xaikit.WhiteBox.parse(f"y = {HARD_LAW}").predict(loans)).to_csv(
        folder / "hard_law.csv", index=False
    )
    xaikit.WhiteBox.parse(f"y = {LAW}").save(folder / "whitebox.json")
    generate(folder / "shapes", {"train2017": 4 * sizes["images"], "val2017": sizes["images"]})

    random = np.random.default_rng(9)
    gates = reasoning.ripple_adder(random)[: sizes["gates"]]
    observed, _ = reasoning.with_two_faults(gates, random, folder / "circuit.toml")
    (folder / "observed.json").write_text(json.dumps(observed))


def _write_boosters(folder: Path, X, y, sizes: dict[str, int]) -> None:
    import numpy as np
    import pandas as pd
    from catboost import CatBoostClassifier
    from xgboost import XGBClassifier

    X = pd.DataFrame(X).add_prefix("x")
    quiet = {"thread_count": 1, "verbose": 0, "allow_writing_files": False}
    for name, model in (("xgboost", XGBClassifier(n_jobs=1)), ("catboost", CatBoostClassifier(300, **quiet))):
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model.fit(X, y)))
    many = X.sample(sizes["many"], replace=True, random_state=9, ignore_index=True)
    many += np.random.default_rng(9).normal(0, 0.1, many.shape)
    many.to_parquet(folder / "many.parquet")
    many[: sizes["rows"]].to_parquet(folder / "rows.parquet")


def _write_texts(folder: Path, count: int) -> None:
    """Sentences of 6 to 20 made-up words, whose label depends on the commonest few."""
    import numpy as np
    import pandas as pd
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    random = np.random.default_rng(9)
    words = [random.zipf(1.2, random.integers(6, 21)) % 5000 for _ in range(count)]
    texts = [" ".join(f"w{word}" for word in own) for own in words]
    y = [int(np.sin(own[own < 30]).sum() > 1) for own in words]
    pd.DataFrame({"text": texts, "y": y}).to_csv(folder / "texts.csv", index=False)
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, y)
    (folder / "words.pickle").write_bytes(pickle.dumps(model))
