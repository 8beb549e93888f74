"""Diagnosis of a faulty adder, beside two solvers' own enumerators."""

import tomllib
from functools import partial

import xaikit
from features.feature import Feature
from features.inputs import observations


def _gates(folder):
    """Each as its output, an input, its operator and the other input."""
    lines = tomllib.loads((folder / "circuit.toml").read_text())["components"].values()
    return [line.replace(" = ", " ").split() for line in lines]


def diagnose(folder):
    return partial(xaikit.diagnose, folder / "circuit.toml", observations(folder))


def marco(folder):
    """CPMpy also takes arithmetic, and gives both conflicts and diagnoses."""
    import cpmpy
    from cpmpy.tools.explain.marco import marco
    from reasoning import OPERATIONS

    def work():
        gates = _gates(folder)
        wire = {name: cpmpy.boolvar(name=name) for gate in gates for name in (gate[0], *gate[1::2])}
        working = [wire[out] == OPERATIONS[op](wire[a], wire[b]) for out, a, op, b in gates]
        seen = [wire[name] == value for name, value in observations(folder).items()]
        return list(marco(working, seen, solver="z3", map_solver="pysat"))  # z3 is its quickest here

    return work


def correction_sets(folder):
    """PySAT takes only logic, as clauses, and here gives only the diagnoses."""
    from pysat.examples.mcsls import MCSls
    from pysat.formula import WCNF, IDPool
    from reasoning import OPERATIONS

    def work():
        formula, wire = WCNF(), IDPool().id

        def literal(name, value):
            return wire(name) if value else -wire(name)

        for out, a, op, b in _gates(folder):
            formula.append([works := wire(f"{out} works")], weight=1)
            for x, y in ((0, 0), (0, 1), (1, 0), (1, 1)):
                formula.append([-works, -literal(a, x), -literal(b, y), literal(out, OPERATIONS[op](x, y))])
        formula.extend([literal(*seen)] for seen in observations(folder).items())
        with MCSls(formula, use_cld=True) as solver:
            return [solver.block(faults) or faults for faults in solver.enumerate()]

    return work


COMMAND = "diagnose {folder}/circuit.toml --observe {observed}"
FEATURES = {
    "diagnose": Feature(diagnose, COMMAND, "CPMpy MARCO", marco),
    "diagnose-logic": Feature(diagnose, "", "PySAT MCSls", correction_sets),
}
