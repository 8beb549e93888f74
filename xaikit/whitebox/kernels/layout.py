"""The codes and arrays that Python and the kernels share."""

from typing import NamedTuple

import numpy as np

# A program is postfix. Its operations are grouped by how many values they take.
COLUMN, LITERAL, CONST, CUT = range(4)
NEG, SQUARE, SQRT, EXP, LOG, SIN, COS, ASIN, ACOS, ATAN, TANH, ABS, NOT = range(4, 17)
ADD, SUB, MUL, DIV, POW, MIN, MAX, LT, LE, GT, GE, EQ, NE, AND, OR = range(17, 32)
RULE = 32  # in a production: not an operation, but a place where a rule is expanded

# How a program is scored. The first seven fit a weighted sum of its terms, under a link.
SUM, EXP_SUM, INVERSE_SUM, ROOT_SUM, INVERSE_ROOT_SUM, RATIO, LOGISTIC, BANDS, SPLIT, TERM = range(10)

MAX_CODONS = 96
MAX_STEPS = 64
MAX_SIZE = 40
MAX_TERMS = 7
MAX_CONSTS = 4
MAX_UNKNOWNS = MAX_TERMS + MAX_CONSTS + 1
CONST_UNIT = 2.0**-32  # a constant's codon counts these


class Tables(NamedTuple):
    """A grammar. Productions are numbered rule by rule, and symbols production by production."""

    first_production: np.ndarray  # by rule, with one more at the end
    first_symbol: np.ndarray  # by production, likewise
    children: np.ndarray  # by production: how many rules it expands
    depth: np.ndarray  # by production: that of its shallowest derivation
    symbol: np.ndarray  # an operation, or RULE
    argument: np.ndarray  # by symbol: its column, value or rule


class Program(NamedTuple):
    """A mapped genome."""

    op: np.ndarray
    argument: np.ndarray  # by step: its column or value
    codon: np.ndarray  # by step: where in the genome a CONST or CUT is written
    rule: np.ndarray  # by codon: the rule it expanded
    end: np.ndarray  # by codon: where its subtree ends
    pending: np.ndarray  # a stack of integers for whoever needs one


class Sample(NamedTuple):
    """The rows that an island sees."""

    columns: np.ndarray  # (columns, rows)
    target: np.ndarray
    weight: np.ndarray  # of each row's residual
    classes: np.ndarray  # each row's class
    class_count: int
    n_log_n: np.ndarray
    # For TERM, (outputs, 2 + terms, rows): weights, residuals, then the orthonormal terms so far.
    # For a sum under a link, (1, 2, rows): the weights and the response of its first solve.
    basis: np.ndarray


class Scratch(NamedTuple):
    stack: np.ndarray  # (MAX_SIZE, rows)
    terms: np.ndarray  # (MAX_TERMS, rows)
    design: np.ndarray  # (MAX_UNKNOWNS + 1, rows)
    vectors: np.ndarray  # (4, rows)
    gram: np.ndarray
    solution: np.ndarray  # the intercept, a weight for each term, then a step for each constant
    weights: np.ndarray  # the best solution so far
    spans: np.ndarray  # (MAX_STEPS, 2): the steps of each term
    keys: np.ndarray  # (2, rows) for sorting
    counts: np.ndarray  # (4, at least 256 and the number of classes)


class Population(NamedTuple):
    """Genomes compete only with others of the same size, so no size crowds out another."""

    genomes: np.ndarray  # (sizes, places, MAX_CODONS)
    loss: np.ndarray  # (sizes, places), in nats a row; infinite where the place is empty
    members: np.ndarray  # the taken places, after their count
    seen: np.ndarray  # hashes of programs already scored
    random: np.ndarray  # the generator's state, and the number of evaluations so far
    offspring: np.ndarray  # (2, MAX_CODONS): the child, and a graft
