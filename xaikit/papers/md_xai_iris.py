"""The MD-XAI paper's experiments on Iris (its section 3.2). As there, all 150 rows are scored."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import stats

from xaikit.core.progress import Progress
from xaikit.data.tables.iris import iris
from xaikit.data.tables.table import Table
from xaikit.papers.figure import Figure
from xaikit.whitebox import WhiteBox, bootstrap_score, discover, paired_test

RESAMPLES = 1000
# The paper prints 94.66% for the versicolor rule: 142 of 150, cut off where it should be rounded.
RULES = {
    "setosa": ("petal_length <= sepal_width", "100.00"),
    "versicolor": ("petal_width <= 1.5 and petal_length >= 2.5", "94.67"),
    "virginica": (None, None),
}
MODEL_1 = """
PLmPW = petal_length*petal_width
if PLmPW <= 2 then species = "setosa"
else if PLmPW <= 8 then species = "versicolor"
else species = "virginica"
"""
MODEL_2 = """
PLmPW = petal_length*petal_width
SLmSW = sepal_length*sepal_width
PdS = PLmPW/SLmSW
if PdS <= 0.2 then species = "setosa"
else if PdS <= 0.43 then species = "versicolor"
else species = "virginica"
"""
PUBLISHED = {"Model 1": ("7", "0.9200", "0.9867"), "Model 2": ("6", "0.9267", "0.9867")}


def rerun(seeds: range, progress: Progress) -> Iterator[Figure]:
    table = iris()
    yield from _rules(table, seeds, progress)
    models = {"Model 1": WhiteBox.parse(MODEL_1), "Model 2": WhiteBox.parse(MODEL_2)}
    right = {name: model.predict(table.X) == table.y for name, model in models.items()}
    for name, (outliers, *interval) in PUBLISHED.items():
        yield Figure.of("Iris: Models 1 and 2", f"{name}, outliers", outliers, [np.sum(~right[name])])
        yield from _interval("Iris: Models 1 and 2", name, models[name], table, interval, seeds)
    progress("tests between the models", 0.0)
    yield from _anova_and_tukey(list(right.values()), seeds)
    paired = paired_test(models["Model 2"], models["Model 1"], table.X, table.y)
    section, lead = "Iris: a paired test, on the 150 rows and not on their resamples", paired.difference
    yield Figure(
        section,
        "Model 2's lead in accuracy, with 95% interval",
        "",
        f"{lead.value:.4f} ({lead.low:.4f} to {lead.high:.4f})",
    )
    yield Figure(
        section,
        "p (McNemar's exact test)",
        "significant",
        f"{paired.p_value:.2f}",
        agrees=paired.p_value < 0.05,
    )


def _rules(table: Table, seeds: range, progress: Progress) -> Iterator[Figure]:
    section = "Iris: a rule for each species"
    for species, (condition, accuracy) in RULES.items():
        one = replace(table, y=np.where(table.y == species, species, "other"))
        if condition is not None:
            rule = WhiteBox.parse(f'if {condition} then species = "{species}"\nelse species = "other"')
            yield Figure.of(
                section,
                f"{species}: the paper's rule, % right",
                accuracy,
                [100 * np.mean(rule.predict(one.X) == one.y)],
            )
            if species == "versicolor":
                yield from _interval(section, species, rule, one, ["0.9067", "0.9800"], seeds)
        progress(f"a rule for {species}", 0.0)
        found = discover(one.X, one.y, task="classification", target="species", grammar="logical").model
        score = f"{np.mean(found.predict(one.X) == one.y):.2%} right"
        yield Figure(section, f"{species}: our search, with its grammar", condition or "", str(found), score)


def _interval(
    section: str, name: str, model: WhiteBox, table: Table, paper: list[str], seeds: range
) -> Iterator[Figure]:
    runs = [bootstrap_score(model, table.X, table.y, seed=seed) for seed in seeds]
    for end, published in zip(("low", "high"), paper, strict=True):
        yield Figure.of(
            section, f"{name}, bootstrap interval, {end}", published, [getattr(run, end) for run in runs]
        )


def _anova_and_tukey(right: list[np.ndarray], seeds: range) -> Iterator[Figure]:
    """As the paper ran them. F grows with the number of resamples, so any difference at all can pass."""
    runs = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        first, second = (rng.choice(rows, (RESAMPLES, len(rows))).mean(axis=1) for rows in right)
        tukey = stats.tukey_hsd(second, first)
        interval = tukey.confidence_interval()
        runs.append(
            [
                stats.f_oneway(first, second).statistic,
                tukey.statistic[0, 1],
                interval.low[0, 1],
                interval.high[0, 1],
            ]
        )
    published = {
        "ANOVA, F": "96.75",
        "Tukey, Model 2's lead": "0.00745",
        "Tukey, low": "0.0060",
        "Tukey, high": "0.0089",
    }
    for (figure, paper), values in zip(published.items(), np.array(runs).T, strict=True):
        yield Figure.of(
            "Iris: the paper's tests, which take resamples as independent data", figure, paper, values
        )
