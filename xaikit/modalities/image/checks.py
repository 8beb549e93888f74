"""Scores each image explainer on its own: faithfulness, the objects' masks, and scrambled weights."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from xaikit.core.errors import describe
from xaikit.core.interface import Case, Explanation
from xaikit.evaluation import faithfulness, stability
from xaikit.metrics import localisation
from xaikit.metrics.agreement import rank_correlation
from xaikit.metrics.intervals import Scores
from xaikit.models.image.image_model import ImageModel, as_table
from xaikit.models.image.surrogate import stand_in, true_outputs
from xaikit.pipeline.checks import UNBOUNDED_CHECKS
from xaikit.pipeline.trials import Trial, first_rows, labelled, run

Checks = dict[str, dict[str, Scores]]

SCRAMBLED_SHARE, FEWEST_SCRAMBLED = 0.25, 2


def model_checks(case: Case, trials: Mapping[str, Trial]) -> tuple[Checks, dict[str, str]]:
    """For each explainer of the black box, its scores by check; and why any extra run failed."""
    assert isinstance(case.model, ImageModel)
    few = first_rows(case, max(int(SCRAMBLED_SHARE * len(case.rows)), FEWEST_SCRAMBLED))
    scrambled = replace(few, model=case.model.scrambled(case.seed, case.rows))
    of_black_box = {name: trial for name, trial in trials.items() if trial.explanation.white_box is None}
    checks = _faithfulness(case, {name: trial.explanation for name, trial in of_black_box.items()})
    failures = {}
    for name, trial in of_black_box.items():
        shown = trial.explanation
        if shown.deterministic or trial.repeats:
            again = shown if shown.deterministic else trial.repeats[0]
            checks[name]["seed_stability"] = Scores(
                1 - stability.distance(shown.comparable, again.comparable)
            )
        try:
            unlearned = run(trial.explainer, labelled(scrambled, f"{name}: scrambled weights"))
            checks[name]["randomisation"] = Scores(change_when_scrambled(shown, unlearned))
        except Exception as error:
            failures[f"{name} (in its extra runs)"] = describe(error)
    return checks, failures


def change_when_scrambled(trained: Explanation, scrambled: Explanation) -> np.ndarray:
    """1 less the rank correlation of the two, pixel by pixel where there are maps (Adebayo et al., 2018)."""
    count = len(scrambled.values)
    a, b = (
        (one.values if one.maps is None else one.maps)[:count].reshape(count, -1)
        for one in (trained, scrambled)
    )
    return 1 - rank_correlation(a, b).clip(0)


def mask_checks(case: Case, trials: Mapping[str, Trial], masks: Sequence[np.ndarray]) -> Checks:
    """On the images that do hold the explained class, beside a baseline that points at the centre."""
    assert case.regions is not None
    rows = [row for row, mask in enumerate(masks) if mask.any()]
    if not rows:
        return {}

    def scores(peaks: Sequence[np.ndarray], heats: Sequence[np.ndarray]) -> dict[str, Scores]:
        found = [
            (localisation.pointing_game(peak, masks[row]), localisation.mass_inside(heat, masks[row]))
            for row, peak, heat in zip(rows, peaks, heats, strict=True)
        ]
        return dict(zip(("pointing_game", "mass_inside"), map(Scores, np.array(found).T), strict=True))

    checks = {}
    for name, trial in trials.items():
        if (maps := trial.explanation.maps) is not None:
            checks[name] = scores([maps[row] for row in rows], [maps[row] for row in rows])
        else:
            pairs = [(trial.explanation.comparable[row], case.regions[row]) for row in rows]
            peaks = [localisation.innermost(*pair) for pair in pairs]
            checks[name] = scores(peaks, [localisation.painted(*pair) for pair in pairs])
    centre = [localisation.centre_map(masks[0].shape)] * len(rows)
    return checks | {"centre": scores(centre, centre)}


def _faithfulness(case: Case, explanations: Mapping[str, Explanation]) -> Checks:
    gains = np.empty((len(explanations), 2, len(case.rows)))
    for row in range(len(case.rows) if explanations else 0):
        case.progress("faithfulness", row / len(case.rows))
        # The level of chance is the same for every explainer, so interpolated outputs do for it.
        interpolated = as_table(case, stand_in(case, row, None), copies=faithfulness.BACKGROUND_ROWS)
        chance = faithfulness.curves(interpolated, np.zeros(interpolated.rows.shape))
        real = as_table(case, true_outputs(case, row))
        for place, explanation in enumerate(explanations.values()):
            own = faithfulness.curves(real, explanation.comparable[[row]])
            gains[place, :, row] = np.concatenate(faithfulness.gains(own, chance))
    return {
        name: dict(zip(UNBOUNDED_CHECKS, map(Scores, [both.mean(axis=0), *both]), strict=True))
        for name, both in zip(explanations, gains, strict=True)
    }
