"""Time diagnosis on circuits of 200 components, and check counterfactuals on evolved white boxes.

python benchmarks/reasoning.py circuits
python benchmarks/reasoning.py tables FOLDER     (the folder with penguins.csv and titanic.csv)
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import xaikit
from xaikit.data.reader import read_table
from xaikit.data.sources import load_dataset
from xaikit.registry import Registry
from xaikit.whitebox import discover

Gate = tuple[str, str, str, str]
"""Its output, and the operator between its two inputs."""
OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "!=": lambda a, b: a ^ b,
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
        values[out] = OPERATIONS[op](values[a], values[b])
        if out in faulty:
            values[out] = 1 - values[out] if is_logic else values[out] + int(random.integers(1, 9))
    return {name: value for name, value in values.items() if name in inputs or name not in read}, faulty


def circuits(*only: str) -> None:
    print("circuit: median and worst seconds; runs that found the faults; runs complete up to two faults")
    for name, build in CIRCUITS.items():
        if only and name not in only:
            continue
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


def tables(folder: str) -> None:
    titanic = read_table(Path(folder, "titanic.csv")).drop(columns="alive")
    registry = Registry.installed()
    for table in (
        load_dataset("quadratic", registry),
        load_dataset("iris", registry),
        load_dataset(Path(folder, "penguins.csv"), registry, target="species"),
        xaikit.Table.of(titanic, "survived", name="titanic"),
    ):
        training, held_out = table.split(0)
        box = discover(training.X, training.y, task=table.task, target=table.target).model
        asked = right = smallest = impossible = 0
        began = time.perf_counter()
        for (_, row), outcome in zip(held_out.X.head(40).iterrows(), box.predict(held_out.X), strict=False):
            for want in (label for label in box.classes if label != outcome):
                found = xaikit.counterfactual(box, row, want, data=training.X)
                asked += 1
                impossible += found.counterfactual is None and found.is_smallest
                if found.counterfactual:
                    changed = {**row, **{one.feature: one.after for one in found.counterfactual.changes}}
                    right += box.predict(pd.DataFrame([changed]))[0] == want
                    smallest += found.is_smallest
                    assert box.predict(pd.DataFrame([changed]))[0] == want
        print(
            f"{table.name}: {asked} asked, {right} found and right ({smallest} proved smallest), "
            f"{impossible} proved impossible, {(time.perf_counter() - began) / asked * 1000:.0f} ms each"
        )


if __name__ == "__main__":
    {"circuits": circuits, "tables": tables}[sys.argv[1]](*sys.argv[2:])
