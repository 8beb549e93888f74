"""One population evolving under one form, and the expressions that its genomes stand for."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from xaikit.core.progress import Progress
from xaikit.whitebox.expression.tree import Expression, Number, apply
from xaikit.whitebox.grammar.bnf import Grammar
from xaikit.whitebox.grammar.language import OPCODES, Language
from xaikit.whitebox.kernels import layout
from xaikit.whitebox.kernels.compiling import announcing_compilation
from xaikit.whitebox.kernels.cutting import best_bands
from xaikit.whitebox.kernels.evolving import evolve

_OPERATORS = {code: op for op, code in OPCODES.items()}


@dataclass(frozen=True)
class Individual:
    expression: Expression
    weights: tuple[float, ...]
    """For the forms that fit a sum: the intercept, then the weight of each term."""
    has_cuts: bool


def make_sample(
    columns: np.ndarray,
    target: np.ndarray,
    *,
    weight: np.ndarray | None = None,
    basis: np.ndarray | None = None,
    class_count: int = 0,
) -> layout.Sample:
    counts = np.arange(len(target) + 2.0)
    return layout.Sample(
        columns=np.ascontiguousarray(columns),
        target=target.astype(float),
        weight=np.ones(len(target)) if weight is None else weight,
        classes=target.astype(np.int64) if class_count else np.zeros(len(target), np.int64),
        class_count=class_count,
        n_log_n=counts * np.log(np.maximum(counts, 1)),
        basis=np.zeros((1, 2, len(target))) if basis is None else np.ascontiguousarray(basis),
    )


class Island:
    """One population. Its result depends on its seed and number of evaluations, never on threads."""

    def __init__(
        self,
        language: Language,
        start: str,
        form: int,
        sample: layout.Sample,
        seed: int,
        *,
        parsimony: float,
        max_size: int = 25,
        places: int = 4,
        pace: float = 1.0,
        goal: float = -np.inf,
    ) -> None:
        self.language, self.start, self.form, self.sample = language, start, form, sample
        self.parsimony, self._pace = parsimony, pace
        self.goal = goal
        """A loss at which breeding pauses."""
        self.evaluations = 0
        self._population = layout.Population(
            genomes=np.zeros((max_size + 1, places, layout.MAX_CODONS), np.int64),
            loss=np.full((max_size + 1, places), np.inf),
            members=np.zeros((max_size + 1) * places + 1, np.int64),
            seen=np.zeros(1 << 15, np.uint64),
            random=np.array([seed, 0], np.uint64),
            offspring=np.zeros((2, layout.MAX_CODONS), np.int64),
        )
        self._program = layout.Program(
            op=np.zeros(layout.MAX_STEPS, np.int64),
            argument=np.zeros(layout.MAX_STEPS),
            codon=np.zeros(layout.MAX_STEPS, np.int64),
            rule=np.zeros(layout.MAX_CODONS, np.int64),
            end=np.zeros(layout.MAX_CODONS, np.int64),
            pending=np.zeros(4 * layout.MAX_STEPS, np.int64),
        )
        self._work = _scratch(len(sample.target))
        self._in_use = threading.RLock()  # after Ctrl-C, a thread may still be breeding while it is read

    def evolve(self, evaluations: float) -> "Island":
        with self._in_use:
            self.evaluations += self._call(max(1, int(evaluations * self._pace)))
        return self

    @property
    def has_reached_goal(self) -> bool:
        return bool(self._population.loss.min() <= self.goal)

    def front(self) -> Iterator[tuple[int, float, np.ndarray]]:
        """The size, loss and genome of each size's best, where no smaller genome is as good."""
        losses = self._population.loss.min(axis=1)
        record = np.inf
        for size in np.flatnonzero(losses < np.inf):
            if losses[size] < record - 1e-6:
                record = losses[size]
                yield int(size), record, self._population.genomes[size, self._population.loss[size].argmin()]

    def best_by_cost(self) -> list[tuple[int, np.ndarray]]:
        """The sizes and genomes of the front, the best for its size first."""
        ranked = sorted(self.front(), key=lambda best: best[1] * len(self.sample.target) + 2 * best[0])
        return [(size, genome.copy()) for size, _, genome in ranked]

    def best_of_each_size(self, count: int) -> list[np.ndarray]:
        losses, genomes = self._population.loss, self._population.genomes
        places = ((size, place) for size, own in enumerate(losses) for place in np.argsort(own)[:count])
        return [genomes[place].copy() for place in places if losses[place] < np.inf]

    def smallest(self) -> list[np.ndarray]:
        """Every genome of up to three steps."""
        return list(self._population.genomes[:4][self._population.loss[:4] < np.inf])

    def adopt(self, genome: np.ndarray) -> int:
        """Score a genome of the same rule, and keep it if it earns a place. Returns its number of steps."""
        with self._in_use:
            self._population.offspring[0] = genome
            return self._call(0)

    def express(self, genome: np.ndarray) -> Individual:
        with self._in_use:
            return self._decoded(self.adopt(genome))

    def _decoded(self, steps: int) -> Individual:
        program, tuned = self._program, self._population.offspring[0]
        stack: list[Expression] = []
        for op, argument, codon in zip(program.op[:steps], program.argument, program.codon, strict=False):
            if op == layout.COLUMN:
                stack.append(self.language.leaves[int(argument)])
            elif op <= layout.CUT:
                stack.append(
                    Number(float(tuned[codon] * layout.CONST_UNIT if op == layout.CONST else argument))
                )
            elif op == layout.SQUARE:
                stack.append(apply("^", stack.pop(), Number(2.0)))
            else:
                args = [stack.pop() for _ in range(1 if op < layout.ADD else 2)]
                stack.append(apply(_OPERATORS[op], *reversed(args)))
        return Individual(stack[0], tuple(self._work.weights.tolist()), layout.CUT in program.op[:steps])

    def _call(self, evaluations: int) -> int:
        start = self.language.starts[self.start]
        state = self.sample, self._population, self._program, self._work
        return evolve(self.form, self.language.tables, start, *state, evaluations, self.parsimony, self.goal)


def load_kernels(progress: Progress) -> None:
    """Load the kernels from Numba's cache, or compile them and say so."""
    if evolve.signatures:  # type: ignore[attr-defined]
        return
    one, none = np.arange(2), np.zeros(1, np.int64)
    only_column = layout.Tables(one, one, children=none, depth=none, symbol=none, argument=np.zeros(1))
    language = Language(Grammar("", {}), only_column, {"": 0}, ())
    with announcing_compilation(progress):
        Island(language, "", layout.TERM, make_sample(np.ones((1, 2)), one), 0, parsimony=0.0).evolve(1)
        best_bands(np.ones((1, 1), np.int64), 1.0, np.ones((1, 1)), none)


def _scratch(rows: int) -> layout.Scratch:
    return layout.Scratch(
        stack=np.zeros((layout.MAX_SIZE, rows)),
        terms=np.zeros((layout.MAX_TERMS, rows)),
        design=np.zeros((layout.MAX_UNKNOWNS + 1, rows)),
        vectors=np.zeros((4, rows)),
        gram=np.zeros((layout.MAX_UNKNOWNS + 1, layout.MAX_UNKNOWNS + 1)),
        solution=np.zeros(layout.MAX_UNKNOWNS),
        weights=np.zeros(layout.MAX_UNKNOWNS),
        spans=np.zeros((layout.MAX_STEPS, 2), np.int64),
        keys=np.zeros((2, rows), np.int64),
        counts=np.zeros((4, 256), np.int64),
    )
