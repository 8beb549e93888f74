"""The metrics, beside Quantus, which is set up to ask the model the same questions."""

from dataclasses import replace
from functools import partial

from features.feature import Feature, scaled
from features.inputs import SETTINGS, fitted

QUIET = {"normalise": False, "disable_warnings": True}
QUANTUS_ROWS = 100
AGREEMENTS = ("feature", "rank", "sign", "signed_rank", "pairwise_rank")


def attributions(rows, seed=0):
    import numpy as np

    return np.random.default_rng(seed).normal(size=rows.shape)


def _case(folder):
    import numpy as np

    from xaikit import Case
    from xaikit.models.black_box import BlackBox
    from xaikit.models.compiled.structure import with_structure

    forest, rows, X, _ = fitted(folder)
    model = with_structure(BlackBox("forest", forest.predict_proba, (0, 1), forest), X)
    names = tuple(map(str, range(X.shape[1])))
    return Case(model, rows, model(rows).argmax(axis=1), X[:100], names, np.zeros(len(names), bool), jobs=1)


def _quantus(folder):
    """A way to run a metric on each row against each of some background rows; the rows; the background."""
    import numpy as np
    import torch

    forest, rows, X, _ = fitted(folder)

    class AsTorch(torch.nn.Module):
        def forward(self, batch):
            return torch.from_numpy(forest.predict_proba(batch.numpy().reshape(len(batch), -1)))

    def run(kind, rows, background, *, inserting=False, **options):
        own, labels, values = (
            np.repeat(one, len(background), axis=0)
            for one in (rows, forest.predict(rows), attributions(rows))
        )
        start, end = (own, np.tile(background, (len(rows), 1)))[:: -1 if inserting else 1]

        def switched(arr, indices, **_):
            np.put_along_axis(found := arr.copy(), indices, np.take_along_axis(end, indices, 1), 1)
            return found

        metric = kind(perturb_func=switched, **QUIET)
        batch = {
            "x_batch": start[:, None],
            "y_batch": labels,
            "a_batch": values[:, None],
            "batch_size": len(own),
        }
        return metric(AsTorch().eval(), **batch, channel_first=True, softmax=False, **options)

    return run, rows, X[:100]


def faithfulness(folder):
    from xaikit import game_of
    from xaikit.evaluation.checks.faithfulness import areas

    case = _case(folder)
    game = game_of(replace(case, background=case.background[:32]))
    return partial(areas, game, case, attributions(case.rows))


def pixel_flipping(folder):
    from quantus import PixelFlipping

    run, rows, background = _quantus(folder)

    def both_curves(rows):
        return [run(PixelFlipping, rows, background[:32], inserting=inserting) for inserting in (True, False)]

    return partial(scaled, both_curves, rows, QUANTUS_ROWS)


def direction(folder):
    from xaikit.evaluation.checks.faithfulness import direction, lone_effects

    case = _case(folder)
    return lambda: direction(attributions(case.rows), lone_effects(case))


def faithfulness_estimate(folder):
    from quantus import FaithfulnessEstimate

    run, rows, background = _quantus(folder)
    return partial(scaled, partial(run, FaithfulnessEstimate, background=background), rows, QUANTUS_ROWS)


def stability(folder):
    """With an explainer that costs nothing, so that only the metric is timed."""
    from xaikit.evaluation.checks.stability import distance, nearby_rows

    case = _case(folder)
    return lambda: distance(2 * case.rows, 2 * nearby_rows(case))


def average_sensitivity(folder):
    """Only the metric itself, without the checks of its input and of the explanations."""
    from quantus import AvgSensitivity

    rows = fitted(folder)[1][:, None]
    metric = AvgSensitivity(nr_samples=1, **QUIET)
    metric.explain_batch = lambda model, inputs, labels: 2 * inputs
    return partial(metric.evaluate_batch, None, rows, (rows[:, 0, 0] > 0).astype(int), 2 * rows)


def _two_explanations(folder):
    rows = fitted(folder)[1]
    return attributions(rows), attributions(rows, seed=1)


def agreement(folder):
    from xaikit.metrics import agreement

    pair = _two_explanations(folder)
    return lambda: [getattr(agreement, f"{name}_agreement")(*pair, 3) for name in AGREEMENTS]


def rank_correlation(folder):
    from xaikit.metrics.agreement import rank_correlation

    return partial(rank_correlation, *_two_explanations(folder))


def spearman(folder):
    from quantus import correlation_spearman

    a, b = _two_explanations(folder)
    return lambda: correlation_spearman(abs(a), abs(b), batched=True)


def ladder(folder):
    from xaikit import Lime

    return partial(Lime().rungs, _case(folder))


def _maps(folder):
    import numpy as np

    maps = np.random.default_rng(0).random((SETTINGS[folder.name]["images"], 224, 224), np.float32)
    return maps, np.triu(np.ones(maps.shape, bool))


def localisation(name, folder):
    from xaikit.metrics import localisation

    maps, masks = _maps(folder)
    return lambda: list(map(getattr(localisation, name), maps, masks))


def quantus_localisation(name, folder):
    """Only the metric itself. A whole call spends nearly all its time on checking its input."""
    import quantus

    maps, masks = (one[:, None] for one in _maps(folder))
    return partial(getattr(quantus, name)(**QUIET).evaluate_batch, a_batch=maps, s_batch=masks)


FEATURES = {
    "faithfulness": Feature(faithfulness, "", "Quantus PixelFlipping", pixel_flipping),
    "direction": Feature(direction, "", "Quantus FaithfulnessEstimate", faithfulness_estimate),
    "stability": Feature(stability, "", "Quantus AvgSensitivity", average_sensitivity),
    "rank_correlation": Feature(rank_correlation, "", "Quantus correlation_spearman", spearman),
    "agreement": Feature(agreement),
    "ladder": Feature(ladder),
    **{
        ours: Feature(
            partial(localisation, ours), "", f"Quantus {theirs}", partial(quantus_localisation, theirs)
        )
        for ours, theirs in (("pointing_game", "PointingGame"), ("mass_inside", "RelevanceMassAccuracy"))
    },
}
