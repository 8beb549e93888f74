"""The values that a user's model is given: as they came or, failing that, as it was fitted on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError, listed
from xaikit.models.adapters.predictor import Levels, Predictor, respelled
from xaikit.models.adapters.rows import text_columns

Step = Callable[[pd.DataFrame, pd.DataFrame], pd.DataFrame]

# A model that was fitted on `pandas.read_csv` has met these labels only as gaps.
_GAPS_TO_PANDAS = {"None", "NA", "N/A", "n/a", "NULL", "null", "NaN", "nan", "#N/A", "<NA>", ""}


@dataclass(frozen=True)
class Spelling:
    """Changes to the user's own values, each of which may also look at the cleaned ones."""

    steps: tuple[Step, ...]

    def __call__(self, own: pd.DataFrame, cleaned: pd.DataFrame) -> pd.DataFrame:
        for step in self.steps:
            own = step(own, cleaned.reset_index(drop=True))
        return own


def spellings(
    predictor: Predictor, own: pd.DataFrame, cleaned: pd.DataFrame, *, from_file: bool
) -> list[Spelling]:
    """The ways to try, from the least changed. A later one is used only if the model refuses the earlier."""
    as_fitted = partial(
        _as_fitted, predictor, _better_known_cleaned(predictor, own, cleaned) if from_file else []
    )
    cleaning = [partial(_cleaned, predictor, kinds) for kinds in ("iuf", "iufMm", "iufMmb")]
    steps: list[Step] = [as_fitted, *(cleaning if from_file else []), _numpy_dtypes, _text_as_categories]
    return [Spelling(tuple(steps[:count])) for count in range(from_file, len(steps) + 1)]


def changes(predictor: Predictor, own: pd.DataFrame, spelled: pd.DataFrame) -> list[str]:
    """Notes on the values that the model is given in another form than the user's."""
    notes = []
    for name in [] if spelled is own else own.columns:
        if own[name].equals(spelled[name]):
            continue
        pairs = pd.DataFrame({"old": own[name], "new": spelled[name]}).drop_duplicates("old")
        changed = (f"{old!r} as {new!r}" for old, new in pairs.astype(object).to_numpy() if _differ(old, new))
        if examples := listed(islice(changed, 3)):
            notes.append(
                f"In {name}, {predictor.name} is given values in the form that it takes: {examples}."
            )
    return notes


def _differ(old: Any, new: Any) -> bool:
    return pd.isna(old) != pd.isna(new) if pd.isna(old) or pd.isna(new) else old != new


def unseen_values(predictor: Predictor, spelled: pd.DataFrame, *, is_accepted: bool) -> list[str]:
    """Notes on the values that the model never saw. `is_accepted` says that it takes the untouched rows."""
    inputs, notes = predictor.inputs, []
    distinct = _distinct(predictor, spelled)
    hidden = inputs.unseen(distinct) if inputs.unseen is not None and any(distinct.values()) else {}
    for place, known in inputs.levels.items():
        name, met, values = spelled.columns[place], set(known), distinct[place]
        unseen = [value for value in values if value not in met] if known else hidden.get(place, [])
        is_misspelled = not met.isdisjoint(respelled(unseen, known))
        if known and values and len(unseen) == len(values) and (is_misspelled or not is_accepted):
            raise XaikitError(
                f"the model {predictor.name} knows the values {listed(map(repr, known))} in column {name!r}, "
                f"but the table has {listed(map(repr, values))}"
            )
        if known and spelled[name].hasnans and not pd.isna(list(known)).any():
            unseen = [*unseen, np.nan]
        if unseen:
            notes.append(f"{predictor.name} never saw these values of {name}: {listed(map(repr, unseen))}.")
    return notes


def _distinct(predictor: Predictor, frame: pd.DataFrame) -> Levels:
    return {place: frame.iloc[:, place].dropna().unique().tolist() for place in predictor.inputs.levels}


def _better_known_cleaned(predictor: Predictor, own: pd.DataFrame, cleaned: pd.DataFrame) -> list[str]:
    """The columns of which the model knows more values once they are cleaned, if it cannot list them."""
    raw, clean = _distinct(predictor, own), _distinct(predictor, cleaned)
    if (unseen := predictor.inputs.unseen) is None or raw == clean:
        return []
    before, after = unseen(raw), unseen(clean)
    return [own.columns[j] for j in before if len(after.get(j, ())) < len(before[j])]


def _as_fitted(
    predictor: Predictor, known_cleaned: list[str], own: pd.DataFrame, cleaned: pd.DataFrame
) -> pd.DataFrame:
    """Each category in the spelling that the model knows, where it knows one."""
    own = own.assign(**{name: cleaned[name] for name in known_cleaned})
    for place, known in predictor.inputs.levels.items():
        values = own.iloc[:, place]
        if not known or (not values.hasnans and set(values.unique()) <= set(known)):
            continue
        both = [pd.factorize(one, use_na_sentinel=False) for one in (values, cleaned.iloc[:, place])]
        (raw_codes, raw), (clean_codes, clean) = both
        _, first, codes = np.unique(
            raw_codes * len(clean) + clean_codes, return_index=True, return_inverse=True
        )
        fitted = _fitted_values(list(raw[raw_codes[first]]), list(clean[clean_codes[first]]), known)
        own.isetitem(place, pd.Series(pd.Series(fitted, dtype=object).to_numpy()[codes], dtype=object))
        if not any(isinstance(value, str) for value in fitted):
            own.isetitem(place, own.iloc[:, place].infer_objects())
    return own


def _fitted_values(raw: Sequence[Any], cleaned: Sequence[Any], known: Sequence[Any]) -> list[Any]:
    met = {level: level for level in known if pd.notna(level)}
    # A model that has met a word which pandas reads as a gap was fitted on a table that kept such words.
    words = (_GAPS_TO_PANDAS & set(met)) - {value for value in cleaned if isinstance(value, str)}
    gap = words.pop() if len(words) == 1 else np.nan
    fitted = []
    for options in zip(raw, cleaned, respelled(raw, list(met)), respelled(cleaned, list(met)), strict=True):
        matches = [met[option] for option in options[:2] if pd.notna(option) and option in met]
        matches += [
            met[new] for old, new in zip(options, options[2:], strict=False) if pd.notna(old) and new in met
        ]
        is_gap = pd.isna(options[0]) or pd.isna(options[1]) or options[0] in _GAPS_TO_PANDAS
        fitted.append(matches[0] if matches else gap if is_gap else options[0])
    return fitted


def _cleaned(predictor: Predictor, kinds: str, own: pd.DataFrame, cleaned: pd.DataFrame) -> pd.DataFrame:
    """Text that is no category to the model, as the numbers, dates or flags that it stands for."""
    categories = own.columns[list(predictor.inputs.levels)]
    names = [
        name for name in text_columns(own) if name not in categories and cleaned[name].dtype.kind in kinds
    ]
    return own.assign(**{name: cleaned[name] for name in names})


def _numpy_dtypes(own: pd.DataFrame, cleaned: pd.DataFrame) -> pd.DataFrame:
    """Few models take pandas' nullable dtypes, or numbers that are held as objects."""
    plain = {}
    for name, dtype in own.dtypes.items():
        if dtype == np.dtype(object):
            plain[name] = cleaned[name] if cleaned[name].dtype.kind in "iufMm" else own[name]
        elif not isinstance(dtype, np.dtype) and dtype.kind in "iufb":
            plain[name] = own[name].to_numpy(float, na_value=np.nan)
    return own.assign(**plain)


def _text_as_categories(own: pd.DataFrame, cleaned: pd.DataFrame) -> pd.DataFrame:
    return own.astype({name: "category" for name in text_columns(own) if own[name].dtype.kind not in "Mm"})
