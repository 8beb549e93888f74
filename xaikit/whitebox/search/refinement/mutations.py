"""Changes to a signomial. Each starts near its parent's fit, in the direction that a score test favours."""

from collections.abc import Callable, Collection

import numpy as np

from xaikit.whitebox.expression.tree import OPERATORS
from xaikit.whitebox.search.refinement.arguments import Arguments
from xaikit.whitebox.search.refinement.fitter import Fitter, Linearisation
from xaikit.whitebox.search.refinement.signomial import Factor, Term, constant, monomial

_SCREENED = 150  # products, for each mutation
_POWERS = np.array([-2, -1, -0.5, 0.5, 1, 2])
_COMMONNESS = {"exp": 4, "log": 3, "tanh": 1, "atan": 1, "asin": 0.5}


class Mutation:
    """One change to a copy of the parent, at a random term. A method returns False if it does not apply."""

    def __init__(
        self,
        parent: Factor,
        fit: Linearisation,
        fitter: Fitter,
        arguments: Arguments,
        functions: Collection[str],
        random: np.random.Generator,
    ) -> None:
        self.child = parent.copy()
        self._fit, self._logs, self._arguments = fit, fitter.rows.logs, arguments
        self._columns = fitter.rows.columns
        self._functions, self._random = functions, random
        self._sums, self._terms = list(self.child.sums()), self.child.all_terms()
        place = int(random.integers(len(self._terms)))
        self._term, self._values = self._terms[place], fit.terms[place]
        self._owner = next(part for part in self._sums if self._term in part.terms)
        self._slope = fit.slopes[self._sums.index(self._owner)]

    def add_term(self) -> bool:
        """Beside the term, put a multiple of it, which may lack some of its factors."""
        sibling, values = self._sibling()
        exponents, products = self._products()
        multiples, gains = self._fit.score(products * (self._slope * values))
        best = gains.argmax()
        product = self._arguments.term(
            self._modest(multiples[best], products[best] * values), exponents[best]
        )
        self._owner.terms.append(_times(sibling, product))
        return True

    def add_bracket(self) -> bool:
        """Multiply the term by a power of 1 + u."""
        if "^" not in self._functions:
            return False
        exponents, products = self._products()
        scales = self._scales(products) * self._sign()
        bracket = 1 + scales[:, None] * products
        best, power = self._best_power(bracket, _POWERS)
        terms = [self._one(), self._arguments.term(scales[best], exponents[best])]
        return self._multiply(Factor("^", terms, power, self._chance(0.5)), bracket[best], power)

    def add_function(self) -> bool:
        """Multiply or divide the term by f(u), 1 + f(u), 1 - f(u) or log(1 + u), or add such a product."""
        ops = [op for op in _COMMONNESS if op in self._functions]
        if not ops:
            return False
        odds = np.array([_COMMONNESS[op] for op in ops])
        op = ops[np.searchsorted(odds.cumsum(), odds.sum() * self._random.random())]
        exponents, products = self._products()
        scales = self._scales(products) * (self._sign() if op == "exp" else 1)
        shift = op == "log" and self._chance(0.5)
        values = OPERATORS[op](shift + scales[:, None] * products)
        sign = self._sign() if self._chance(0.7 if op == "exp" else 0.1) else 0

        def function(best: int) -> Factor:
            return Factor(op, [self._one()] * shift + [self._arguments.term(scales[best], exponents[best])])

        if self._chance(0.25):
            sibling, own = self._sibling()
            multiples, gains = self._fit.score(values * (self._slope * own))
            best = int(gains.argmax())
            return self._add(sibling, own, function(best), values[best], multiples[best])
        values = 1 + sign * values if sign else values
        best, power = self._best_power(values, np.array([-1.0, 1.0]))
        return self._multiply(self._around(function(best), sign, power), values[best], power)

    def add_variable_power(self) -> bool:
        """The same with u^v or (1 + u)^v in the place of f(u)."""
        if not {"^", "exp", "log"} <= set(self._functions):
            return False
        (bases, u), (exponents, v) = self._arguments.simple(_SCREENED), self._arguments.simple(_SCREENED)
        shift, rates = self._chance(0.6), self._random.choice([-1.0, 1.0], _SCREENED)
        signs = self._random.choice([-1.0, -1.0, 1.0], _SCREENED) * self._chance(0.7)
        powers = np.exp(rates[:, None] * v * np.log(shift + u))
        values = 1 + signs[:, None] * powers if signs.any() else powers
        best, power = self._best_power(values, np.array([-1.0, 1.0]))
        exponent = self._arguments.term(rates[best], exponents[best])
        exponent.factors.append(Factor("log", [self._one()] * shift + [self._arguments.term(1, bases[best])]))
        return self._multiply(
            self._around(Factor("exp", [exponent]), signs[best], power), values[best], power
        )

    def add_wave(self) -> bool:
        """Bring in a sine or cosine: in a new term, in a bracket, or as a factor of the term."""
        if not {"sin", "cos"} & set(self._functions):
            return False
        as_term = self._chance(0.7)
        sibling, values = self._sibling() if as_term else (self._term, self._values)
        envelope = self._slope * values
        find = self._arguments.scanned_wave if self._chance(0.3) else self._arguments.plain_wave
        wave = find(self._fit, envelope)
        (multiple,), _ = self._fit.score((wave.values * envelope)[None])
        if not as_term:
            power = self._random.choice([-1.0, 1.0])
            depth = float(np.clip(multiple / power, -0.7, 0.7))
            terms = [self._one(), monomial(depth, np.zeros(len(self._logs)), wave.factor)]
            self._term.factors.append(Factor("^", terms, power))
            return True
        if self._chance(0.3):
            self._owner.terms.remove(self._term)
            multiple = np.sign(multiple)
        return self._add(sibling, values, wave.factor, wave.values, multiple)

    def multiply_by_wave(self) -> bool:
        """Multiply or divide the term by a sine or cosine, or by its square."""
        if not {"sin", "cos"} & set(self._functions):
            return False
        wave = self._arguments.plain_wave(self._fit, self._slope * self._values, as_factor=True)
        _, power = self._best_power(wave.values[None], np.array([-2.0, -1.0, 1.0, 2.0]))
        return self._multiply(self._around(wave.factor, 0, power), wave.values, power)

    def multiply_by_input(self) -> bool:
        """Give the term the sign of an input that takes both."""
        if not len(self._columns):
            return False
        column = int(self._random.integers(len(self._columns)))
        self._multiply(Factor("column", [], column), self._columns[column], 1.0)
        self._term.numbers[0] *= self._sign()
        return True

    def group_terms(self) -> bool:
        """Put the term and some of its neighbours under a common power, which starts from 1."""
        others = [term for term in self._owner.terms if term is not self._term and self._chance(0.7)]
        if (
            "^" not in self._functions
            or not others
            or (len(others) + 1 == len(self._owner.terms) and self._is_bracket(self._owner))
        ):
            return False
        group, lead = [self._term, *others], self._term.numbers.copy()
        sign = np.sign(sum(self._fit.terms[self._terms.index(term)] for term in group).mean())  # type: ignore[union-attr]
        lead[0] = sign * abs(lead[0])
        for term in group:
            self._owner.terms.remove(term)
            term.numbers[0] /= lead[0]
            term.numbers[1:] -= lead[1:]
            term.is_free[:] = term is not self._term
        power = self._random.choice([1.001, 1.001, 0.5])
        for term in others if power == 0.5 else ():
            term.numbers[1:] *= 2
        self._owner.terms.append(monomial(lead[0], lead[1:], Factor("^", group, power, power != 0.5)))
        return True

    def share_factor(self) -> bool:
        """Give the term a factor that another term has."""
        factors = [part for part in self._sums[1:] if self._term not in part.all_terms()]
        if not factors:
            return False
        factor = factors[self._random.integers(len(factors))]
        values = self._fit.factors[self._sums.index(factor)]
        sibling, own = self._sibling()
        (multiple,), _ = self._fit.score((values * own * self._slope)[None])
        return self._add(sibling, own, factor.copy(), values, multiple)

    def vary_power(self) -> bool:
        """Make a power depend on the inputs: s^p becomes exp(p*log(s)), in which p is a term."""
        if not (self._is_bracket(self._owner) and {"exp", "log"} <= set(self._functions)):
            return False
        exponent = monomial(self._owner.number, np.zeros(len(self._logs)), Factor("log", self._owner.terms))
        self._owner.op, self._owner.terms, self._owner.is_free = "exp", [exponent], False
        return True

    def change_power(self) -> bool:
        """Fix a fitted power at a simple value, or set a fixed one free."""
        bracket = self._owner
        if not self._is_bracket(bracket):
            return False
        power = bracket.number + 1e-3
        if bracket.is_free:
            power = _POWERS[np.abs(_POWERS - power + self._random.normal(0, 0.3)).argmin()]
        bracket.number, bracket.is_free = power, not bracket.is_free
        return True

    def drop_term(self) -> bool:
        self._owner.terms.remove(self._term)
        return bool(self._owner.terms)

    def drop_factor(self) -> bool:
        if not self._term.factors:
            return False
        factor = self._term.factors.pop(self._random.integers(len(self._term.factors)))
        self._absorb(self._fit.factors[self._sums.index(factor)], 1.0)
        return True

    def shake(self) -> bool:
        """Move the term's exponents at random, out of a local minimum."""
        self._term.numbers[1:] += self._term.is_free[1:] * self._random.normal(0, 0.7, len(self._logs))
        return bool(self._term.is_free[1:].any())

    def _sibling(self) -> tuple[Term, np.ndarray]:
        """A copy of the term with some of its factors and perhaps another sign, and its values."""
        kept = [factor for factor in self._term.factors if self._chance(0.5)]
        sibling = monomial(self._term.numbers[0], self._term.numbers[1:], *(factor.copy() for factor in kept))
        values = sibling.numbers[0] * np.exp(sibling.numbers[1:] @ self._logs)
        for factor in kept:
            values = values * self._fit.factors[self._sums.index(factor)]
        if len(self._columns) and self._chance(0.3):
            column = int(self._random.integers(len(self._columns)))
            shift = self._imitation(self._columns[column])
            sibling.numbers[0] /= np.exp(shift[0])
            sibling.numbers[1:] -= shift[1:]
            sibling.factors.append(Factor("column", [], column))
            values = values * self._columns[column] / np.exp(shift[0] + shift[1:] @ self._logs)
        return sibling, values

    def _products(self) -> tuple[np.ndarray, np.ndarray]:
        """Random products, with those that the formula's own terms suggest."""
        known = np.array([term.numbers[1:] for term in self._terms])
        related = np.concatenate([known, -known, known - self._term.numbers[1:]])
        return self._arguments.sample(_SCREENED, related.round())

    def _scales(self, products: np.ndarray) -> np.ndarray:
        """1, since laws often hold no constants; or what brings each product near 1."""
        if self._chance(0.4):
            return np.ones(len(products))
        return np.exp(self._random.normal(-0.7, 0.8)) / np.abs(products).mean(axis=1)

    def _best_power(self, values: np.ndarray, powers: np.ndarray) -> tuple[int, float]:
        """Which of the candidate factors improves the fit most, to first order, and at which power."""
        multiples, gains = self._fit.score(np.log(np.abs(values)) * (self._slope * self._values))
        nearest = powers[np.abs(multiples[:, None] - powers).argmin(axis=1)]
        best = np.nan_to_num(gains * (1 - (1 - nearest / multiples) ** 2), nan=-np.inf).argmax()
        return int(best), float(nearest[best])

    def _around(self, function: Factor, sign: float, power: float) -> Factor:
        """(1 + sign*function)^power, or function^power if the sign is 0."""
        terms = [self._one()] * bool(sign) + [constant(sign or 1, len(self._logs), function)]
        return Factor("^", terms, power) if sign or power != 1 else function

    def _multiply(self, factor: Factor, values: np.ndarray, power: float) -> bool:
        self._term.factors.append(factor)
        self._absorb(values, -power)
        return True

    def _absorb(self, values: np.ndarray, power: float) -> None:
        """Multiply the term by the product of powers that best imitates values^power."""
        shift = power * self._imitation(values)
        self._term.numbers[0] *= np.exp(shift[0]) * (np.sign(values.mean()) if abs(power) == 1 else 1)
        self._term.numbers[1:] += shift[1:]
        self._term.is_free[:] = True

    def _imitation(self, values: np.ndarray) -> np.ndarray:
        """The log coefficient and the exponents of the product that is closest to the absolute values."""
        design, size = np.concatenate([np.ones((1, len(values))), self._logs]), np.abs(values)
        gram = design @ design.T + 1e-6 * np.eye(len(design))
        return np.linalg.solve(gram, design @ np.log(np.where(size > 0, size, size.mean())))

    def _add(self, term: Term, own: np.ndarray, factor: Factor, values: np.ndarray, multiple: float) -> bool:
        term.numbers[0] *= self._modest(multiple, own * values)
        term.factors.append(factor)
        self._owner.terms.append(term)
        return True

    def _modest(self, multiple: float, values: np.ndarray) -> float:
        """The score test is linear, so a new term starts no larger than a few times the residuals."""
        most = 3 * np.linalg.norm(self._fit.residuals) / np.linalg.norm(values * self._slope)
        return float(np.clip(multiple, -most, most))

    def _is_bracket(self, part: Factor) -> bool:
        return part.op == "^" and part is not self.child

    def _one(self) -> Term:
        return constant(1.0, len(self._logs))

    def _sign(self) -> float:
        return 1.0 if self._chance(0.5) else -1.0

    def _chance(self, probability: float) -> bool:
        return bool(self._random.random() < probability)


def _times(left: Term, right: Term) -> Term:
    exponents = left.numbers[1:] + right.numbers[1:]
    return monomial(left.numbers[0] * right.numbers[0], exponents, *left.factors, *right.factors)


_RATES: dict[Callable[[Mutation], bool], int] = {
    Mutation.add_term: 10,
    Mutation.add_bracket: 6,
    Mutation.add_function: 6,
    Mutation.add_variable_power: 3,
    Mutation.add_wave: 4,
    Mutation.multiply_by_wave: 2,
    Mutation.multiply_by_input: 2,
    Mutation.group_terms: 3,
    Mutation.share_factor: 1,
    Mutation.vary_power: 1,
    Mutation.change_power: 2,
    Mutation.drop_term: 4,
    Mutation.drop_factor: 3,
    Mutation.shake: 1,
}
MUTATIONS = [mutation for mutation, rate in _RATES.items() for _ in range(rate)]
"""Each as many times as its rate."""
