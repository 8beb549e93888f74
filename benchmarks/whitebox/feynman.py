"""How many of a list of equations the search recovers, and how fast.

Usage: python benchmarks/whitebox/feynman.py EQUATIONS.csv RESULTS.jsonl [--seeds 0 1 2] [--noise 0.01]

The CSV has the columns name, formula and ranges, such as `ohm,v/r,v=1..5 r=1..5`. Each run takes one core.
Results are appended, so a run that was stopped goes on where it left off.
"""

import argparse
import json
import re
import signal
import time
from pathlib import Path

import numpy as np
import pandas as pd
import sympy

from xaikit.core.progress import silent
from xaikit.whitebox import WhiteBox, discover, to_sympy
from xaikit.whitebox.expression.columns import Columns
from xaikit.whitebox.expression.syntax import parse
from xaikit.whitebox.search.island import load_kernels
from xaikit.whitebox.search.refinement.fitter import load_fitter

ROWS = 2000
FRESH_ROWS = 10_000
SIMPLIFY_SECONDS = 3


def formula_text(equation):
    return re.sub(r"\barc(?=sin|cos|tan)", "a", re.sub(r"\bln\(", "log(", equation.formula))


def draw(equation, rows, random):
    """Uniform inputs, without the rows on which the formula is undefined."""
    bounds = re.findall(r"(\w+)=(\S+?)\.\.(\S+)", equation.ranges)
    X = pd.DataFrame({name: random.uniform(float(low), float(high), rows) for name, low, high in bounds})
    y = Columns(X, {}).of(parse(formula_text(equation)))
    return X[np.isfinite(y)], y[np.isfinite(y)]


def is_exact(model, X, y):
    """On every fresh row, it errs by under a billionth of the value plus the median value."""
    return bool((np.abs(model.predict(X) - y) < 1e-9 * (np.abs(y) + np.median(np.abs(y)))).all())


def is_symbolic_solution(model, equation, X, y):
    """SRBench's test: with floats rounded, SymPy reduces truth - model or model/truth to a constant."""
    predicted = model.predict(X)
    if min(np.std(predicted - y) / np.std(y), np.std(predicted / y) / abs(np.mean(predicted / y))) > 0.005:
        return False  # SymPy would take long to say so
    truth = WhiteBox.parse(f"truth = {formula_text(equation)}")
    truth, formula = (_rounded(to_sympy(one)) for one in (truth, model))

    def give_up(*_):
        raise TimeoutError

    signal.signal(signal.SIGVTALRM, give_up)
    for comparison in (truth - formula, formula / truth):
        signal.setitimer(signal.ITIMER_VIRTUAL, SIMPLIFY_SECONDS)
        try:
            if not _rounded(sympy.simplify(_rounded(comparison), ratio=1)).free_symbols:
                return bool(formula.free_symbols)
        except TimeoutError:
            pass
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return False


def _rounded(expression):
    """As SRBench rounds: to three decimals, and to 0 below 0.0001."""
    return expression.xreplace(
        {
            number: sympy.Integer(0) if abs(number) < 1e-4 else sympy.Float(round(number, 3), 3)
            for number in expression.atoms(sympy.Float)
        }
    )


def run(equation, seed, noise, grammar):
    random = np.random.default_rng([seed, *equation.name.encode()])
    (X, y), fresh = draw(equation, ROWS, random), draw(equation, FRESH_ROWS, random)
    y = y + noise * np.sqrt(np.mean(y**2)) * random.standard_normal(len(y))  # SRBench scales by the RMS
    began = time.process_time()
    model = discover(X, y, task="regression", target="result", seed=seed, jobs=1, grammar=grammar).model
    seconds = time.process_time() - began
    return {
        "name": equation.name,
        "seed": seed,
        "noise": noise,
        "exact": is_exact(model, *fresh),
        "symbolic": is_symbolic_solution(model, equation, *fresh),
        "seconds": round(seconds, 3),
        "model": str(model),
    }


def report(results):
    columns = {"runs": ("name", "size"), "exact": ("exact", "sum"), "symbolic": ("symbolic", "sum")}
    seconds = {f"{how}_seconds": ("seconds", how) for how in ("mean", "median", "max")}
    print(results.groupby(["noise", "seed"]).agg(**columns, **seconds).round(2).to_string())
    missed = results[(results.noise == 0) & ~results.exact]
    print("Not exact without noise, in this many seeds:", missed.groupby("name").size().to_dict())


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("equations", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--noise", type=float, default=0.0, help="as a share of the target's RMS")
    parser.add_argument("--grammar")
    parser.add_argument("--only", nargs="+", help="the names of the equations to run")
    parser.add_argument("--minutes", type=float, default=np.inf, help="start no run after this long")
    options = parser.parse_args()
    options.results.touch()
    records = map(json.loads, options.results.read_text().splitlines())
    done = {(record["name"], record["seed"], record["noise"]) for record in records}
    equations = list(pd.read_csv(options.equations).itertuples())
    load_kernels(silent)
    load_fitter(silent)
    deadline = time.time() + 60 * options.minutes
    with options.results.open("a") as file:
        for seed in options.seeds:
            for equation in equations:
                is_wanted = options.only is None or equation.name in options.only
                if is_wanted and (equation.name, seed, options.noise) not in done and time.time() < deadline:
                    print(
                        json.dumps(run(equation, seed, options.noise, options.grammar)), file=file, flush=True
                    )
    report(pd.read_json(options.results, lines=True))
