"""How many planted laws each tool recovers, and how fast. Needs pyoperon, gplearn and grape-bds.

Usage: python benchmarks/whitebox/recovery.py RESULTS.jsonl [--tools NAME ...] [--seeds N] [--minutes M]
Each run takes one core. Results are appended, so a run that was stopped goes on where it left off.
"""

import argparse
import itertools
import json
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import peers
from planted_laws import FRESH, TUNING, recovers_formula, recovers_rule

from xaikit.core.progress import silent
from xaikit.whitebox import discover
from xaikit.whitebox.expression.tree import size
from xaikit.whitebox.search.island import load_kernels
from xaikit.whitebox.search.refinement.fitter import load_fitter


def xaikit(law, X, y, noise, seed, effort):
    """Held to a stricter test than its peers: the one model it returns, with no needless input or term."""
    load_kernels(silent)
    load_fitter(silent)
    began = time.process_time()
    task = "classification" if law.is_rule else "regression"
    model = discover(X, y, task=task, seed=seed, jobs=1, effort=effort).model
    seconds = time.process_time() - began
    if law.is_rule:
        return recovers_rule(law, model.predict, set(model.inputs)), seconds
    formula = model.expanded(model.head.expression)
    is_lean = set(model.inputs) == law.inputs and size(formula) <= size(law.parts[0]) + 6
    return is_lean and recovers_formula(law, formula), seconds


TOOLS = {"xaikit": xaikit, "operon": peers.operon, "gplearn": peers.gplearn, "grape": peers.grape}


def applies(tool, law):
    """The peers meet only the fresh laws. gplearn and GRAPE also take rules of two classes."""
    takes_it = not law.is_rule or (tool != "operon" and len(law.parts) == 1)
    return tool == "xaikit" or (takes_it and law in FRESH)


def run(job):
    law, noise, seed, tool, effort, deadline = job
    if time.time() > deadline:
        return None
    recovered, seconds = TOOLS[tool](law, *law.draw(seed, noise), noise, seed, *[effort] * (tool == "xaikit"))
    kind = {"half": "fresh" if law in FRESH else "tuning", "kind": "rule" if law.is_rule else "formula"}
    outcome = {"recovered": bool(recovered), "seconds": seconds}
    return {"law": law.text, "noise": noise, "seed": seed, "tool": tool, **kind, **outcome}


def report(results):
    results["in budget"] = results.recovered & (results.seconds <= peers.BUDGET)
    results.loc[results.tool != "xaikit", "in budget"] = results.recovered
    groups = results.groupby(["noise", "kind", "half", "tool"])
    print(
        groups.agg(
            runs=("law", "size"), recovered=("recovered", "sum"), in_budget=("in budget", "sum")
        ).to_string()
    )
    print("\nMean CPU seconds:", results.groupby(["tool", "noise"]).seconds.mean().round(2).to_dict())
    exact = results[(results.noise == 0) & (results.kind == "formula")]
    times = exact.assign(t=exact.seconds.where(exact.recovered, np.inf)).pivot(
        index=["law", "seed"], columns="tool", values="t"
    )
    print("\nMedian CPU seconds to the exact formula (inf: most runs never reach it)")
    for tool in times.columns.drop("xaikit", errors="ignore") if "xaikit" in times else ():
        both = times[["xaikit", tool]].dropna()
        solved = both[both[tool] < np.inf]
        print(f"  all {len(both)} laws: {both.median().round(3).to_dict()}")
        print(f"  the {len(solved)} that {tool} recovers: {solved.median().round(3).to_dict()}")
    missed = results[(results.tool == "xaikit") & ~results.recovered]
    print("\nMissed by xaikit:", missed.groupby(["half", "noise", "law"]).size().to_string(), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("results", type=Path)
    parser.add_argument("--tools", nargs="+", default=list(TOOLS), choices=list(TOOLS))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument(
        "--effort", type=float, default=1.0, help="xaikit's; give it a results file of its own"
    )
    parser.add_argument("--minutes", type=float, default=np.inf)
    options = parser.parse_args()
    options.results.touch()
    records = map(json.loads, options.results.read_text().splitlines())
    done = {(one["law"], one["noise"], one["seed"], one["tool"]) for one in records}
    seeds, deadline = range(100, 100 + options.seeds), time.time() + 60 * options.minutes
    jobs = [
        (law, noise, seed, tool, options.effort, deadline)
        for tool, noise, law, seed in itertools.product(options.tools, (0, 0.05), TUNING + FRESH, seeds)
        if applies(tool, law) and (law.text, noise, seed, tool) not in done
    ]
    with ProcessPoolExecutor() as pool, options.results.open("a") as file:
        for record in filter(None, pool.map(run, jobs)):
            print(json.dumps(record), file=file, flush=True)
    report(pd.read_json(options.results, lines=True))
