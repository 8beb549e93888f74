"""Time diagnosis on circuits of 200 components, and check counterfactuals on evolved white boxes.

python benchmarks/reasoning.py circuits
python benchmarks/reasoning.py tables FOLDER     (the folder with penguins.csv and titanic.csv)
python benchmarks/reasoning.py dice FOLDER       (needs dice-ml)
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

import xaikit
from xaikit.data.sources import load_dataset
from xaikit.plugins.registry import Registry
from xaikit.whitebox import discover

Gate = tuple[str, str, str, str]
"""Its output, and the operator between its two inputs."""
OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "!=": lambda a, b: a != b,
}
SEEDS = 10


def ripple_adder(random: np.random.Generator) -> list[Gate]:
    """40 bits, of five gates each."""
    gates = []
    for i in range(40):
        gates += [(f"d{i}", f"a{i}", "!=", f"b{i}"), (f"s{i}", f"d{i}", "!=", f"c{i}")]
        gates += [(f"g{i}", f"a{i}", "and", f"b{i}"), (f"p{i}", f"d{i}", "and", f"c{i}")]
        gates += [(f"c{i + 1}", f"g{i}", "or", f"p{i}")]
    return gates


def wide_circuit(random: np.random.Generator) -> list[Gate]:
    """The paper's circuit, with 100 multipliers and 100 adders in a ring."""
    products = [(f"x{i}", f"a{i}", "*", f"b{i}") for i in range(100)]
    return products + [(f"f{i}", f"x{i}", "+", f"x{(i + 1) % 100}") for i in range(100)]


def adder_tree(random: np.random.Generator) -> list[Gate]:
    """100 products summed into a single output, which leaves every component under suspicion."""
    gates = [(f"x{i}", f"a{i}", "*", f"b{i}") for i in range(100)]
    gates += [(f"x{100 + i}", f"x{2 * i}", "+", f"x{2 * i + 1}") for i in range(99)]
    return [*gates, ("total", "x198", "+", "offset")]


def random_wiring(operators: list[str]) -> Callable[[np.random.Generator], list[Gate]]:
    """Each gate reads two of the 40 inputs or the gates before it."""

    def build(random: np.random.Generator) -> list[Gate]:
        wires, gates = [f"in{i}" for i in range(40)], []
        for i in range(200):
            left, right = random.choice(wires, 2, replace=False).tolist()
            gates.append((f"w{i}", left, str(random.choice(operators)), right))
            wires.append(f"w{i}")
        return gates

    return build


CIRCUITS = {
    "ripple adder": ripple_adder,
    "multipliers and adders": wide_circuit,
    "adder tree": adder_tree,
    "random logic": random_wiring(["and", "or", "!="]),
    "random sums": random_wiring(["+", "-"]),
    "random sums and products": random_wiring(["+", "+", "-", "*"]),
}


def with_two_faults(
    gates: list[Gate], random: np.random.Generator, path: Path
) -> tuple[dict[str, int], set[str]]:
    """Writes the model. Gives its inputs and final outputs as observed, and the faulty components."""
    is_logic = gates[0][2] in ("and", "or", "!=")
    outputs, read = {gate[0] for gate in gates}, {wire for gate in gates for wire in gate[1::2]}
    inputs = sorted(read - outputs)
    lines = [
        "[inputs]",
        *(f'{name} = "{"flag" if is_logic else "number"}"' for name in inputs),
        "[components]",
    ]
    path.write_text("\n".join(lines + [f'{out} = "{out} = {a} {op} {b}"' for out, a, op, b in gates]))
    faulty = set(random.choice(sorted(outputs), 2, replace=False).tolist())
    values = {name: int(random.integers(2) if is_logic else random.integers(1, 5)) for name in inputs}
    for out, a, op, b in gates:
        values[out] = int(OPERATIONS[op](values[a], values[b]))
        if out in faulty:
            values[out] = 1 - values[out] if is_logic else values[out] + int(random.integers(1, 9))
    return {name: value for name, value in values.items() if name in inputs or name not in read}, faulty


def circuits() -> None:
    print("circuit: median and worst seconds; runs that found the faults; runs complete up to two faults")
    for name, build in CIRCUITS.items():
        seconds, found, settled = [], 0, 0
        for seed in range(SEEDS):
            random = np.random.default_rng(seed)
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "circuit.toml")
                observed, faulty = with_two_faults(build(random), random, path)
                began = time.perf_counter()
                result = xaikit.diagnose(path, observed)
                seconds.append(time.perf_counter() - began)
            # One fault can hide the other, and logic can hide both.
            found += result.status == "consistent" or any(faulty.issuperset(one) for one in result.diagnoses)
            settled += result.complete_up_to >= 2
        print(f"{name}: {np.median(seconds):.2f}, {max(seconds):.2f}; {found}/{SEEDS}; {settled}/{SEEDS}")


def evolved(folder: str) -> Iterator[tuple[xaikit.Table, xaikit.Table, xaikit.WhiteBox]]:
    """Each table's training rows, held-out rows and white box."""
    registry = Registry.installed()
    for table in (
        load_dataset("quadratic", registry),
        load_dataset("iris", registry),
        load_dataset(Path(folder, "penguins.csv"), registry, target="species"),
        load_dataset(Path(folder, "titanic.csv"), registry, target="survived", drop=["alive"]),
    ):
        training, held_out = table.split(0)
        yield training, held_out, discover(training.X, training.y, task=table.task, target=table.target).model


def tables(folder: str) -> None:
    """Asks for every other class, for 40 held-out rows."""
    for training, held_out, box in evolved(folder):
        asked = found = right = smallest = impossible = 0
        began = time.perf_counter()
        for (_, row), outcome in zip(held_out.X.head(40).iterrows(), box.predict(held_out.X), strict=False):
            for want in (label for label in box.classes if label != outcome):
                answer = xaikit.counterfactual(box, row, want, data=training.X)
                asked += 1
                impossible += answer.counterfactual is None and answer.is_smallest
                if answer.counterfactual:
                    changed = {**row, **{one.feature: one.after for one in answer.counterfactual.changes}}
                    found += 1
                    right += box.predict(pd.DataFrame([changed]))[0] == want
                    smallest += answer.is_smallest
        print(
            f"{training.name}: {asked} asked, {found} found, {right} right, {smallest} proved smallest, "
            f"{impossible} proved impossible, {(time.perf_counter() - began) / asked * 1000:.0f} ms each"
        )


def dice(folder: str) -> None:
    """Against DiCE's default method, on the same white box and ranges. Each row asks for the next class."""
    import dice_ml
    from raiutils.exceptions import UserConfigValidationException

    for training, held_out, box in evolved(folder):
        X, rows = (table.X[list(box.inputs)].dropna() for table in (training, held_out))
        numeric = [name for name in X if X[name].dtype.kind in "iuf" and X[name].nunique() > 2]
        words = X.columns.difference(numeric)
        X, rows = (
            frame.assign(**{name: frame[name].map(str).astype(object) for name in words})
            for frame in (X, rows.head(30))
        )
        codes = SimpleNamespace(
            predict_proba=box.predict_proba, predict=lambda X, box=box: box.predict_proba(X).argmax(1)
        )
        data = dice_ml.Data(
            dataframe=X.assign(y=codes.predict(X)), continuous_features=numeric, outcome_name="y"
        )
        peer = dice_ml.Dice(data, dice_ml.Model(model=codes, backend="sklearn"), method="random")

        def theirs(row: pd.DataFrame, want: int, peer: Any = peer) -> dict[str, Any]:
            with suppress(UserConfigValidationException), redirect_stdout(None):
                found = peer.generate_counterfactuals(row, 1, desired_class=want, random_seed=0)
                return dict(found.cf_examples_list[0].final_cfs_df_sparse.iloc[0].drop("y"))
            return {}

        def ours(row: pd.DataFrame, want: int, box: Any = box, X: pd.DataFrame = X) -> dict[str, Any]:
            found = xaikit.counterfactual(box, row, box.classes[want], data=X).counterfactual
            return {one.feature: one.after for one in found.changes} if found else {}

        for method in (theirs, ours):
            method(rows.iloc[[0]], int(codes.predict(rows)[0] + 1) % len(box.classes))  # imports
            seconds, moved, distances = 0.0, [], []
            for index, code in enumerate(codes.predict(rows)):
                row, want = rows.iloc[[index]], int(code + 1) % len(box.classes)
                began = time.perf_counter()
                changed = row.assign(**method(row, want))
                seconds += time.perf_counter() - began
                if codes.predict(changed)[0] == want:
                    steps = (changed != row).iloc[0].astype(float)
                    steps[numeric] = (changed[numeric] - row[numeric]).abs().iloc[0] / np.ptp(
                        X[numeric], axis=0
                    )
                    moved.append((steps > 0).sum())
                    distances.append(steps.sum())
            print(
                f"{training.name}, {method.__name__}: {seconds / len(rows) * 1000:.0f} ms a row, "
                f"{len(moved)} of {len(rows)} right, {np.mean(moved):.1f} inputs changed, "
                f"distance {np.mean(distances):.2f}"
            )


if __name__ == "__main__":
    {"circuits": circuits, "tables": tables, "dice": dice}[sys.argv[1]](*sys.argv[2:])
