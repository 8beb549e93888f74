import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsRegressor

from xaikit.data.sources import from_memory
from xaikit.data.tables.table import Table
from xaikit.modalities.table.sampling import MOST_ROWS, sampled_split


def test_a_large_table_is_sampled_says_so_and_keeps_its_rare_class():
    frame = pd.DataFrame({"x": np.random.default_rng(0).random(200_000), "fraud": np.arange(200_000) < 10})
    table, training, held_out = sampled_split(Table.of(frame, "fraud", name="cards"), seed=0)
    assert training.y.sum() == 7
    assert MOST_ROWS <= len(training.y) <= MOST_ROWS + 7
    assert held_out.y[:30].sum() == 3
    assert held_out.y.mean() == frame.fraud.mean()
    assert training.X.index.intersection(held_out.X.index).empty
    assert "were sampled" in table.notes[-2]


@pytest.mark.parametrize("rare_classes", [1, 3, 12])
def test_rare_classes_come_early_and_leave_the_score_and_the_background_alone(rare_classes):
    y = np.concatenate([np.zeros(9000, int), np.repeat(np.arange(1, rare_classes + 1), 40)])
    whole = Table.of(
        pd.DataFrame({"x": np.linspace(1, 2, len(y)), "y": y}), "y", name="t", task="classification"
    )
    table, training, held_out = sampled_split(whole, seed=0)
    plain_training, plain_held_out = whole.split(seed=0)
    assert set(held_out.y[: 2 * rare_classes]) == set(y)
    assert np.bincount(held_out.y[:100]).min() >= min(10, 50 // rare_classes)
    assert (held_out.y[:100] == 0).sum() >= 45
    assert sorted(held_out.X.index) == sorted(plain_held_out.X.index)
    assert training.X.index.equals(plain_training.X.index)
    assert "more than their share" in table.notes[-1]


DAYS = pd.Series(pd.date_range("2020-01-01", periods=600))
WAYS_TO_DATE = {
    "dates": lambda rows: rows.assign(when=DAYS),
    "with a zone": lambda rows: rows.assign(when=DAYS.dt.tz_localize("Europe/Rome")),
    "date objects": lambda rows: rows.assign(when=DAYS.dt.date),
    "text": lambda rows: rows.assign(when=DAYS.dt.strftime("%d/%m/%Y")),
    "months as text": lambda rows: rows.assign(when=DAYS.dt.strftime("%Y-%m")),
    "periods": lambda rows: rows.assign(when=DAYS.dt.to_period("W")),
    "digits": lambda rows: rows.assign(sale_date=DAYS.dt.strftime("%Y%m%d").astype(int)),
    "parts": lambda rows: rows.assign(Year=DAYS.dt.year, Month=DAYS.dt.month),
    "index": lambda rows: rows.set_axis(DAYS),
    "index that repeats": lambda rows: rows.set_axis(DAYS.dt.floor("3D")),
    "level": lambda rows: rows.set_axis(pd.MultiIndex.from_arrays([["shop"] * 600, DAYS])),
}


@pytest.mark.parametrize("way", WAYS_TO_DATE)
def test_the_latest_rows_are_held_out_however_they_are_dated(way):
    rows = WAYS_TO_DATE[way](pd.DataFrame({"x": np.arange(600) / 7, "y": np.arange(600.0)}))
    table = from_memory(rows.sample(frac=1, random_state=0), None, target="y", task=None).table()
    training, held_out = table.split(seed=0)
    assert training.y.max() < held_out.y.min()
    assert 160 <= len(held_out.y) <= 200
    assert np.ptp(training.y[:100]) > 350  # the background spans the training rows
    assert any("latest rows" in note for note in table.notes)


def test_unrelated_walks_do_not_predict_each_other_even_with_the_date_left_out():
    walks = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 4)).cumsum(0), columns=list("uvwy"))

    def score(frame, drop):
        training, held_out = Table.of(frame, "y", name="t", drop=drop).split(seed=0)
        return KNeighborsRegressor().fit(training.X, training.y).score(held_out.X, held_out.y)

    assert score(walks.assign(when=DAYS), ["when"]) < 0.2
    assert score(walks.assign(birth_date=DAYS), ["birth_date"]) > 0.8


def test_a_class_that_occurs_only_early_is_both_learned_and_scored():
    y = np.where(np.arange(600) < 20, "early", np.tile(["a", "b"], 300))
    training, held_out = Table.of(pd.DataFrame({"when": DAYS, "y": y}), "y", name="t").split(seed=0)
    assert training.X.index[training.y == "early"].sort_values().tolist() == list(range(14))
    assert (held_out.y == "early").sum() == 6
