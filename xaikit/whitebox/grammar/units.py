"""From the columns' units to the products that a law is likely to be made of (Buckingham's theorem)."""

from collections.abc import Mapping

from xaikit.core.errors import XaikitError
from xaikit.whitebox.expression.algebra import Algebra
from xaikit.whitebox.expression.syntax import parse
from xaikit.whitebox.expression.tree import Expression, Name, names, product_of_powers, substitute

MAX_COLUMNS = 50

Dimension = dict[Expression, float]  # the exponent of each base unit

_DERIVED = {
    "rad": "1",
    "Hz": "1/s",
    "N": "kg*m/s^2",
    "Pa": "kg/(m*s^2)",
    "J": "kg*m^2/s^2",
    "W": "kg*m^2/s^3",
    "C": "A*s",
    "V": "kg*m^2/(A*s^3)",
    "ohm": "kg*m^2/(A^2*s^3)",
    "F": "A^2*s^4/(kg*m^2)",
    "H": "kg*m^2/(A^2*s^2)",
    "Wb": "kg*m^2/(A*s^2)",
    "T": "kg/(A*s^2)",
}


def dimension(unit: object) -> Dimension:
    """Read a unit such as `kg*m/s^2`. Any name but those of the SI's derived units is a base unit."""
    if isinstance(unit, str):
        expanded = substitute(parse(unit), {Name(name): parse(text) for name, text in _DERIVED.items()})
        match list(Algebra(lambda _: True).sum_of(expanded)):
            case [powers] if all(isinstance(base, Name) and abs(power) < 100 for base, power in powers):
                return dict(powers)
    raise XaikitError(
        f'{unit!r} is not a unit; write a product of powers in quotes, such as "kg*m/s^2" or "1"'
    )


def unit_products(units: Mapping[str, Dimension], target: Dimension | None) -> list[Expression]:
    """A basis of the dimensionless products, and a product with the target's unit if there is one."""
    import sympy

    if len(units) > MAX_COLUMNS:
        raise XaikitError(f"{len(units):,} columns have units; the limit is {MAX_COLUMNS}")
    dimensions = [*units.values(), *([] if target is None else [target])]
    bases = list(dict.fromkeys(base for one in dimensions for base in one))
    entries = [sympy.Rational(one.get(base, 0)).limit_denominator(12) for base in bases for one in dimensions]
    products = []
    for vector in sympy.Matrix(len(bases), len(dimensions), entries).nullspace():
        gives_target = target is not None and vector[-1] != 0
        scale = -1 if gives_target else sympy.lcm([exponent.q for exponent in vector])
        exponents = [float(scale * exponent) for exponent in vector[: len(units)]]
        products.append(product_of_powers(map(Name, units), exponents))
    return [product for product in products if len(names(product)) > 1]
