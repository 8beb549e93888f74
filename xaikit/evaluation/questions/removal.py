"""Reliance and evidence: is the explanation's order of the features the one that moves the output most?"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from xaikit.core.check import Check
from xaikit.core.game import Imputer
from xaikit.core.interface import Case, afresh
from xaikit.core.runs import REPEAT_ROWS, Run, first_rows
from xaikit.core.threads import slices
from xaikit.evaluation.questions.orders import Margins, best_of_all_orders, improved, sampled_shares
from xaikit.imputers.marginal import usual_imputer
from xaikit.imputers.walks import draws_of, in_pieces
from xaikit.metrics.agreement import Ranking
from xaikit.plugins.registry import Registry, takes

MOST_SOLVED = 8
"""Up to this many features, trying every coalition costs no more than the search."""
MOST_SOLVED_APPROXIMATELY = 13
MOST_SEARCHED_FULLY, MOST_MOVES = 14, 24
MOVES = {False: 10, True: 4}
"""The search's moves on a wider table, by whether the game is realistic, which is several times dearer."""
PARTS, ORDERS_OF_A_PART = 8, 3
NOTHING = 1e-7
"""A row whose best order gains under this share of the largest effect has no score: no order matters."""


@dataclass(frozen=True)
class Best:
    areas: np.ndarray
    """For each row, the most that any order gains."""
    shares: np.ndarray
    """(2, rows, players): two rough, independent estimates of the game's Shapley values."""


@dataclass(frozen=True, eq=False)
class Judge:
    """One imputer's game, on rows that the modality has set aside for judging."""

    imputer: Imputer
    case: Case
    players: np.ndarray

    @cached_property
    def margins(self) -> Margins:
        return Margins(self.imputer.game(self.case), self.players)

    @cached_property
    def best(self) -> Best:
        """It depends on no explainer, so a score is the same whichever others are in the run."""
        remember = self.case.remember if getattr(self.imputer, "cacheable", False) else afresh
        return remember(best_orders, self.imputer, self.case, self.players)

    def of_players(self, values: np.ndarray) -> Ranking:
        return Ranking(values @ np.eye(self.players.max() + 1)[self.players])

    def signed_scores(self, values: np.ndarray) -> np.ndarray:
        areas = order_areas(self.margins, self.case, self.of_players(values).relative)
        # The search may fall a little short of the best order, which an explanation may then beat.
        return (areas / self.best.areas[: len(areas)]).clip(-1, 1)

    def unsigned_scores(self, sizes: np.ndarray) -> np.ndarray:
        """The same ratio in a game without signs, where each player adds the size of its Shapley value."""
        first, last = self.of_players(sizes).places
        effects, count = np.abs(self.best.shares.mean(axis=0))[: len(sizes)], first.shape[1]
        # A player in place p is in count - 1 - p of an order's coalitions, and out of p. Ties share places.
        areas = (effects * (count - first - last)).sum(axis=1)
        best = np.sort(effects, axis=1) @ (2 * np.arange(count) - count + 1)
        return areas / np.where(best > NOTHING * effects.max(), best, np.nan)


@dataclass(frozen=True)
class Removal(Check):
    """The area that the explanation's order gains, over the most that any order could."""

    title: str
    imputer: Imputer | None = None
    bounds = (-1.0, 1.0)

    def imputer_for(self, case: Case) -> Imputer | None:
        return self.imputer or usual_imputer(case)

    def judge(self, run: Run) -> Judge | None:
        """None where there is no imputer, or only one feature and so no order."""
        if (key := (self.title, "judge")) not in run.memory:
            imputer, subject = self.imputer_for(run.case), run.subject
            if imputer is None or subject is None or len(run.case.features) < 2:
                return None
            case = subject.case_for_judging(realistic=getattr(imputer, "realistic", False))
            run.memory[key] = Judge(imputer, case, subject.players())
        return run.memory[key]

    def judges_answer(self, run: Run) -> np.ndarray | None:
        """(2, rows, features): the judge's own Shapley values under two seeds, and 0 inside a bundle."""
        if (judge := self.judge(run)) is None:
            return None
        return (judge.best.shares * (np.bincount(judge.players) == 1))[:, :, judge.players]

    def score(self, run: Run) -> np.ndarray | None:
        if (judge := self.judge(run)) is None or run.subject is None:
            return None
        if run.explanation.unit == "importance":
            return judge.unsigned_scores(np.abs(run.explanation.values))
        values = run.subject.as_contributions(run.explanation)
        return judge.signed_scores(values[:REPEAT_ROWS] if run.is_repeat else values)


@dataclass(frozen=True)
class Reliance(Removal):
    title: str = "Reliance"
    question = "reliance"
    best_answer = "shap"


@dataclass(frozen=True)
class Evidence(Removal):
    title: str = "Evidence"
    question = "evidence"
    best_answer = "shap-conditional"

    def imputer_for(self, case: Case) -> Imputer | None:
        registry = Registry.installed()
        for name in registry.names("imputer"):
            # One that fails to load is reported with the other broken plugins.
            with suppress(Exception):
                imputer = registry.instance("imputer", name)
                if getattr(imputer, "realistic", False) and takes(imputer, case.modality):
                    return imputer
        return None


def order_areas(margins: Margins, case: Case, values: np.ndarray) -> np.ndarray:
    """For each row, the area of the order from the highest value to the lowest.

    Ties go in a random order and in its reverse, so an explanation that ties everything gains exactly 0.
    """

    def of_rows(rows: np.ndarray) -> np.ndarray:
        tie_noise = 1e-11 * np.random.default_rng([case.seed, rows[0]]).random((len(rows), margins.count))
        first, second = ((sign * tie_noise - values[rows]).argsort(axis=1) for sign in (1, -1))
        areas = margins.along(rows, first).sum(axis=1)
        if (tied := (first != second).any(axis=1)).any():
            areas[tied] = (areas[tied] + margins.along(rows[tied], second[tied]).sum(axis=1)) / 2
        return areas

    points = 2 * margins.count * draws_of(margins.game)
    return in_pieces(of_rows, margins.game, first_rows(case, len(values)), points, "curves")


def best_orders(imputer: Imputer, case: Case, players: np.ndarray) -> Best:
    exact = imputer.game(case)
    game: Any = getattr(exact, "approximate", None) or exact
    margins = Margins(game, players)
    count = margins.count
    is_solved = count <= (MOST_SOLVED if game is exact else MOST_SOLVED_APPROXIMATELY)
    moves = MOVES[getattr(imputer, "realistic", False)] if count > MOST_SEARCHED_FULLY else MOST_MOVES
    # Many orders on a few draws each say more than a few orders on every draw, at the same cost.
    share = -(-draws_of(game) // (2 if is_solved else PARTS))
    games = [game.on_draws(some) for some in slices(game.draws, share)] if hasattr(game, "on_draws") else []
    orders = ORDERS_OF_A_PART if len(games) > 1 or game is exact else ORDERS_OF_A_PART * PARTS
    parts = [replace(margins, game=part) for part in (games if len(games) > 1 else [game, game])]

    def of_rows(rows: np.ndarray) -> np.ndarray:
        rng = np.random.default_rng([case.seed, rows[0], 1])
        estimates = [sampled_shares(part, rows, orders, rng) for part in parts]
        shares = [np.mean(estimates[half::2], axis=0) for half in range(2)]
        if is_solved:
            areas = best_of_all_orders(margins, rows)
        else:
            _, areas = improved(margins, rows, (-shares[0] - shares[1]).argsort(axis=1), moves)
        return np.column_stack([areas, *shares])

    points = (1 << count if is_solved else 2 * count) * draws_of(game)
    table = in_pieces(of_rows, game, case, points, "the best orders")
    areas, shares = table[:, 0], np.stack(np.split(table[:, 1:], 2, axis=1))
    least = NOTHING * count * np.abs(shares).max() + 1e-13 * np.abs(case.model(case.rows)).max()
    return Best(np.where(areas > least, areas, np.nan), shares)
