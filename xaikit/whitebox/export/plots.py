"""The terms of a sum as small charts: curves, effects of categories, and pairs of those."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from xaikit.core.errors import XaikitError
from xaikit.whitebox.export.labels import shortened
from xaikit.whitebox.expression.dates import show_days
from xaikit.whitebox.expression.syntax import show, show_number
from xaikit.whitebox.expression.tree import (
    Apply,
    Expression,
    Knots,
    Label,
    Name,
    Number,
    is_condition,
    operands,
)
from xaikit.whitebox.model import WhiteBox
from xaikit.whitebox.model_text import show_class
from xaikit.whitebox.parts import Formula, Rules

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_LINES = 4


class _Function(NamedTuple):
    """Of one number or category."""

    axis: str
    places: list[Any]
    """Knots, or the names of levels."""
    values: np.ndarray
    are_dates: bool = False

    def label(self, index: int) -> str:
        place = self.places[index]
        text = place if isinstance(place, str) else show_days(place) if self.are_dates else show_number(place)
        return f"{self.axis} = {text}"


def plot_terms(model: WhiteBox, most: int = 12) -> "Figure":
    """Draw what each term of a sum adds to the prediction, or to a class's score.

    Parameters
    ----------
    model
        A white box whose formula or scores are sums of curves, effects and pairs.
    most
        The number of terms to draw, the strongest first.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> plot_terms(WhiteBox.parse("y = 3 + curve(age, 20: -1, 60: 4)")).savefig("terms.png")  # doctest: +SKIP
    """
    if not (plots := term_plots(model)):
        raise XaikitError("this white box is no sum of curves or effects, so it has no terms to draw")
    return draw_terms(plots[:most])


def term_plots(model: WhiteBox) -> list[dict[str, Any]]:
    """The JSON-safe lines of each chart. Empty unless some term is a curve or the effect of a category."""
    if isinstance(model.head, Rules):
        return []
    reader, plots = _TermReader(model), dict[Any, dict[str, Any]]()
    outputs = [None] if isinstance(model.head, Formula) else list(map(show_class, model.classes))
    for output, expression in zip(outputs, model.head.expressions, strict=True):
        for weight, term in _summands(_without_bounds(expression), 1.0):
            factors = reader.factors(term)
            if not 0 < len(factors) <= 2:
                continue
            along, *other = sorted(factors, key=lambda f: (isinstance(f.places[0], str), -len(f.places)))
            # With several classes, their curves of one input share a chart.
            key = (along.axis, other[0].axis, output) if other else along.axis
            title = along.axis + (f" × {other[0].axis}" if other else "")
            plot = plots.setdefault(key, {"title": title, "are_dates": along.are_dates, "lines": []})
            prefix = f"score({output})" if len(outputs) > 2 else ""
            for label, scale in _levels_of(other[0]) if other else [("", 1.0)]:
                heights = (weight * scale * along.values).tolist()
                plot["lines"].append({"label": f"{prefix} {label}".strip(), "x": along.places, "y": heights})
    return list(plots.values()) if reader.has_shapes else []


def draw_terms(plots: list[dict[str, Any]]) -> "Figure":
    import matplotlib
    from matplotlib.figure import Figure

    columns = min(3, len(plots))
    rows = math.ceil(len(plots) / columns)
    with matplotlib.rc_context(
        {"font.size": 8, "text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    ):
        figure = Figure((3.4 * columns, 2.2 * rows))
        margins = {
            "left": 0.18 / columns,
            "right": 1 - 0.05 / columns,
            "top": 1 - 0.14 / rows,
            "bottom": 0.18 / rows,
        }
        titles = shortened([plot["title"] for plot in plots], 44)
        grid = figure.add_gridspec(rows, columns, wspace=0.25, hspace=0.55, **margins)
        for index, plot in enumerate(plots):
            axes = figure.add_subplot(grid[index], sharey=figure.axes[0] if index else None)
            axes.locator_params(nbins=3 if plot["are_dates"] else 4)
            axes.ticklabel_format(scilimits=(-6, 15), useOffset=False)
            lines = plot["lines"][: 2 * _MOST_LINES]
            for line, label in zip(lines, shortened([line["label"] for line in lines], 34), strict=True):
                is_category = isinstance(line["x"][0], str)
                axes.plot(
                    line["x"], line["y"], "o" if is_category else ".-", label=f" {label}", linewidth=1.2
                )
            if is_category:
                levels = list(dict.fromkeys(level for line in lines for level in line["x"]))
                axes.set_xticks(range(len(levels)), shortened(levels, max(3, 48 // len(levels))))
                axes.set_xlim(-0.5, len(levels) - 0.5)
            if plot["are_dates"]:
                axes.xaxis.set_major_formatter(lambda days, _: show_days(days)[:10])
            if plot["lines"][0]["label"]:
                axes.legend(fontsize=7, frameon=False, handlelength=1, handletextpad=0.2)
            axes.axhline(0, color="#8795a4", linewidth=0.6)
            left_out = len(plot["lines"]) - len(lines)
            more = f" ({left_out} more lines not drawn)" * bool(left_out)
            axes.set_title(titles[index] + more, y=1.0, size=9)
    return figure


class _TermReader:
    def __init__(self, model: WhiteBox) -> None:
        self._formulas = {Name(miv.name): miv.expression for miv in model.mivs}
        self._ranges = {Name(span.name): span for span in model.ranges}
        self.has_shapes = False

    def factors(self, term: Expression) -> list[_Function]:
        """The functions whose product it is; none if it is some other formula."""
        functions = [self._function(self._defined(part)) for part in operands(self._defined(term), "*")]
        return [function for function in functions if function] if all(functions) else []

    def _defined(self, expression: Expression) -> Expression:
        return self._formulas.get(expression, expression) if isinstance(expression, Name) else expression

    def _function(self, part: Expression) -> _Function | None:
        match part:
            case Apply("curve", (argument, Knots(places, values, are_dates))):
                self.has_shapes = True
                axis = (
                    argument.name
                    if isinstance(argument, Name) and argument not in self._formulas
                    else show(self._defined(argument))
                )
                return _Function(axis, list(places), np.array(values), are_dates)
            case Name(name) if span := self._ranges.get(part):
                return _Function(
                    name, [span.low, span.high], np.array([span.low, span.high]), span.kind == "date"
                )
            case Apply("!=", (Name(name), Label(text))):
                return _Function(name, [text, "(other)"], np.array([0.0, 1.0]))
        base, effects, columns = 0.0, dict[str, float](), set()
        for weight, summand in _summands(part, 1.0):
            match summand:
                case Number(value):
                    base += weight * value
                case Apply("==", (Name(name), Label(text))):
                    effects[text] = weight
                    columns.add(name)
                case _ if summand is part and is_condition(part):
                    return _Function(show(part), ["false", "true"], np.array([0.0, 1.0]))
                case _:
                    return None
        if len(columns) != 1:
            return None
        self.has_shapes = True
        return _Function(columns.pop(), [*effects, "(other)"], base + np.array([*effects.values(), 0.0]))


def _summands(expression: Expression, weight: float) -> Iterator[tuple[float, Expression]]:
    match expression:
        case Apply("+" | "-" as op, (left, right)):
            yield from _summands(left, weight)
            yield from _summands(right, weight if op == "+" else -weight)
        case Apply("*", (Number(factor), rest)):
            yield weight * factor, rest
        case _:
            yield weight, expression


def _without_bounds(expression: Expression) -> Expression:
    match expression:
        case Apply("min" | "max", (inner, Number())):
            return _without_bounds(inner)
    return expression


def _levels_of(function: _Function) -> list[tuple[str, float]]:
    """The places at which a pair's second factor is drawn: its extremes, and a few more of a category."""
    order = np.argsort(function.values, kind="stable")
    count = min(len(order), _MOST_LINES if isinstance(function.places[0], str) else 2)
    picked = order[np.linspace(0, len(order) - 1, count).round().astype(int)]
    return [(function.label(index), float(function.values[index])) for index in sorted(picked)]
