"""Dates as people write them."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import product

import pandas as pd

_DAYS = ["%d.%m.%Y", "%d.%m.%y", "%Y/%m/%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y"]
_DAYS += ["%b %d, %Y", "%B %d, %Y"]
_DAYS += [
    f"{a}{mark}{b}{mark}{year}"
    for a, b in [("%d", "%m"), ("%m", "%d")]
    for mark in "/-"
    for year in ("%Y", "%y")
]
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_DATE = r"\d[-/. ,]+\w+[-/. ,]+\d\d|^[A-Za-z]{3,9} \d\d?, \d{4}"


def date_readings(texts: pd.Series) -> list[pd.Series]:
    """The texts as dates, once for each way of writing a day that fits one of the first of them."""
    examples = [text for text in texts.iloc[:5] if re.search(_DATE, text)]
    return [_dates_in(texts, forms) for forms in _formats_of(examples)]


def _formats_of(examples: Sequence[str]) -> list[list[str]]:
    """For each way to write a day that fits an example, its formats with and without a time."""
    others = [text for text in examples if not re.match(r"\d{4}-\d\d?-\d", text)]
    iso = [["ISO8601"]] if len(others) < len(examples) else []

    def fits(form: str) -> bool:
        return any(_is_date(text, form) for text in others)

    return iso + [
        [day + time for time in _TIMES] for day in _DAYS if any(fits(day + time) for time in _TIMES)
    ]


def _is_date(text: str, form: str) -> bool:
    try:
        datetime.strptime(text, form)
    except ValueError:
        return False
    return True


def _dates_in(values: pd.Series, forms: Sequence[str]) -> pd.Series:
    """In UTC, and with a gap for each value that is in none of the formats."""
    dates = pd.Series(pd.NaT, values.index, "datetime64[us]")
    # pandas 2 lends one value's offset from UTC to later ones that have none, so the two are read apart.
    has_offset = values.str.contains(r":\d\d.*(?:Z|[-+]\d\d:?\d?\d?)$").to_numpy(bool)
    for form, part in product(forms, (has_offset, ~has_offset)):
        if len(left := values[part & dates.isna().to_numpy()]):
            read = pd.to_datetime(left, format=form, utc=True, errors="coerce")
            dates[left.index] = read.dt.tz_localize(None).dt.as_unit("us")
    return dates
