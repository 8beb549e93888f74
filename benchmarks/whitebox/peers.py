"""Operon, gplearn and GRAPE on a planted law. Each returns whether it recovered the law, and its CPU seconds.

Each is treated generously: any model on Operon's front counts, gplearn and GRAPE stop as soon as they are
exact, and `recovers_formula` refits their constants and forgives needless terms.
"""

import contextlib
import math
import random
import re
import tempfile
import time
from pathlib import Path

import numpy as np
from planted_laws import recovers_formula, recovers_rule

from xaikit.core.errors import XaikitError
from xaikit.whitebox.expression.syntax import parse
from xaikit.whitebox.expression.tree import Name, Number, apply

BUDGET = 4  # CPU seconds, on one core


def operon(law, X, y, noise, seed):
    from pyoperon.sklearn import SymbolicRegressor

    # The power operator slows it down on other laws, so it is told when it needs that.
    symbols = "add,sub,mul,div,square,sqrt,exp,log,sin,cos,constant,variable"
    symbols += ",pow" if re.search(r"\^(?!2(?![\d.]))", law.text) else ""

    def attempt(generations, wall_seconds):
        model = SymbolicRegressor(
            allowed_symbols=symbols,
            objectives=["r2", "length"],
            optimizer_iterations=5,
            max_length=25,
            population_size=500,
            generations=generations,
            max_evaluations=10**9,
            max_time=wall_seconds,
            uncertainty=[max(noise, 1e-3) * y.std()],
            random_state=seed,
        )
        began = time.process_time()
        model.fit(np.asfortranarray(X), y)
        seconds = time.process_time() - began
        close = [
            one
            for one in model.pareto_front_
            if one["mean_squared_error"] < (1.3 * noise**2 + 1e-5) * y.var()
        ]
        texts = [model.get_model_string(one["tree"], 12, list(X.columns)) for one in close]
        return any(_recovers(law, text) for text in sorted(texts, key=len)[:4]), seconds

    recovered, seconds = attempt(10**6, BUDGET)
    if not recovered and seconds < 0.85 * BUDGET:  # its limit is on the wall clock, and the machine was busy
        recovered, seconds = attempt(10**6, math.ceil(BUDGET * BUDGET / seconds))
    if not recovered or noise:
        return recovered, seconds
    # Operon cannot stop at an exact formula. Rerun its seed for longer and longer, and charge it only for the
    # longest run that fails.
    failed = None
    for generations in (1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64, 90, 128):
        recovered, seconds = attempt(generations, 10 * BUDGET)
        if recovered or seconds > BUDGET:
            break
        failed = seconds
    return True, failed or seconds


def gplearn(law, X, y, noise, seed):
    from gplearn.genetic import SymbolicClassifier, SymbolicRegressor

    functions = ("add", "sub", "mul", "div", "sqrt", "log", "sin", "cos", "min", "max")[
        : 10 if law.is_rule else 8
    ]
    kind = SymbolicClassifier if law.is_rule else SymbolicRegressor
    model = kind(
        function_set=functions, const_range=(-5, 5), generations=1, warm_start=True, random_state=seed
    )
    began = time.process_time()
    while time.process_time() - began < BUDGET:
        if model.fit(X.to_numpy(), y).score(X.to_numpy(), y) > 1 - 1e-9:
            break
        model.generations += 1
    seconds, nodes = time.process_time() - began, model._program.program
    if law.is_rule:
        read = {X.columns[node] for node in nodes if isinstance(node, int)}
        return recovers_rule(law, lambda rows: model.predict(rows.to_numpy()), read), seconds
    stack = []
    for node in reversed(nodes):
        if isinstance(node, int | float):
            stack.append(Name(X.columns[node]) if isinstance(node, int) else Number(node))
        else:
            op = {"add": "+", "sub": "-", "mul": "*", "div": "/"}.get(node.name, node.name)
            args = [stack.pop() for _ in range(node.arity)]
            stack.append(apply(op, apply("abs", *args)) if op in ("sqrt", "log") else apply(op, *args))
    return recovers_formula(law, stack[0]), seconds


_GRAPE_RULES = """<c> ::= both(<c>,<c>) | either(<c>,<c>) | less(<e>,<n>) | less(<n>,<e>) | less(<e>,<e>)
<e> ::= (<e>+<e>) | (<e>-<e>) | (<e>*<e>) | (<e>/<e>) | <v> | <v> | <v> | <v>
"""
_GRAPE_FORMULAS = """<e> ::= (<e>+<e>) | (<e>-<e>) | (<e>*<e>) | (<e>/<e>) | <f>(<e>) | <v> | <v> | <v> | <n>
<f> ::= sqrt | exp | log | sin | cos
"""
_GRAPE_NUMBERS = "<n> ::= <d> | <d>.<d>\n<d> ::= 0 | 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8 | 9\n"
_GRAPE_FUNCTIONS = {name: getattr(np, name) for name in ("sqrt", "exp", "log", "sin", "cos", "less")}
_GRAPE_FUNCTIONS |= {"both": np.logical_and, "either": np.logical_or}


class _Finished(Exception):
    pass


def grape(law, X, y, noise, seed):
    """With the settings of its own regression example, and one elite."""
    import grape as ge
    from deap import base, creator, tools

    def values(phenotype, rows):
        return eval(phenotype, _GRAPE_FUNCTIONS, rows)  # noqa: S307 - GRAPE's phenotypes are Python

    def fitness(individual, _):
        if best[0] < 1e-18 or time.process_time() - began > BUDGET:
            raise _Finished
        try:
            loss = (
                np.inf
                if individual.invalid
                else np.mean((values(individual.phenotype, columns) - target) ** 2)
            )
        except (ArithmeticError, MemoryError, SyntaxError):
            loss = np.inf
        if loss < best[0]:
            best[:] = loss, individual.phenotype
        return (loss if loss < np.inf else 1e300,)

    with tempfile.TemporaryDirectory() as folder:
        text = (_GRAPE_RULES if law.is_rule else _GRAPE_FORMULAS) + f"<v> ::= {' | '.join(X.columns)}\n"
        Path(folder, "grammar.bnf").write_text(text + _GRAPE_NUMBERS)
        grammar = ge.Grammar(Path(folder, "grammar.bnf"))
    if not hasattr(creator, "Individual"):
        creator.create("Fitness", base.Fitness, weights=(-1.0,))
        creator.create("Individual", ge.Individual, fitness=creator.Fitness)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", fitness)
    toolbox.register("select", tools.selTournament, tournsize=7)
    toolbox.register("mate", ge.crossover_onepoint)
    toolbox.register("mutate", ge.mutation_int_flip_per_codon)
    random.seed(seed)
    columns, target = {name: X[name].to_numpy() for name in X}, (1.0 - y if law.is_rule else y)
    best, began = [np.inf, "0"], time.process_time()
    coding = {
        "bnf_grammar": grammar,
        "codon_size": 255,
        "codon_consumption": "lazy",
        "genome_representation": "list",
    }
    population = ge.sensible_initialisation(
        creator.Individual, 200, min_init_depth=4, max_init_depth=8, **coding
    )
    with np.errstate(all="ignore"), contextlib.redirect_stdout(None):
        try:
            settings = {
                "max_tree_depth": 35,
                "report_items": [],
                "halloffame": tools.HallOfFame(1),
                "verbose": False,
            }
            stats = tools.Statistics(lambda individual: individual.fitness.values)
            ge.ge_eaSimpleWithElitism(
                population, toolbox, 0.8, 0.01, 10**6, 1, stats=stats, **settings, **coding
            )
        except _Finished:
            seconds = time.process_time() - began
        if law.is_rule:
            read = set(re.findall(r"\w+", best[1])) & set(X.columns)
            return recovers_rule(law, lambda rows: 1 - values(best[1], rows), read), seconds
    return _recovers(law, best[1]), seconds


def _recovers(law, text):
    try:
        return recovers_formula(law, parse(text))
    except XaikitError:  # nested too deep to read, or holding nan
        return False
