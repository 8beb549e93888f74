"""Dated rows: finding what dates them, and which of them are the latest."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from xaikit.core.errors import XaikitError
from xaikit.data.tables.dates import date_readings

FEWEST_DATES = 4
_LATEST_SHARES = (0.1, 0.5)

_BIRTH = re.compile(r"birth|born|(^|[\W_])dob($|[\W_])", re.IGNORECASE)
_DATE_NAME = re.compile(r"(?i:(^|[\W_])(date|datetime|timestamp)$)|[a-z](Date|Timestamp)$")
_PERIOD = r"\d{4}-(?:\d\d|W\d\d)|\d{4}-?Q[1-4]"
_LEAST_DATE_NUMBER = 100_000  # 202401, 20240131 and Unix times all lie above it


def row_times(frame: pd.DataFrame, target: str, share: float) -> pd.Series | None:
    """Each row's place in time (NaN if unknown), under the name of what dates it. None if nothing does.

    Of several dates, the one by which the rows are sorted is taken, or else the first.
    """
    usable = [times for times in _candidates(frame, target) if latest_rows(times.to_numpy(), share).any()]
    in_order = [times for times in usable if times.is_monotonic_increasing or times.is_monotonic_decreasing]
    return next(iter(in_order or usable), None)


def latest_rows(times: np.ndarray, share: float) -> np.ndarray:
    """A mask of about that share of the rows, with no date on both sides. Empty if the dates allow none."""
    dates, counts = np.unique(times[~np.isnan(times)], return_counts=True)
    if len(dates) >= FEWEST_DATES:
        shares = counts[::-1].cumsum()[::-1] / len(times)
        nearest = np.abs(shares - share).argmin()
        if nearest and _LATEST_SHARES[0] <= shares[nearest] <= _LATEST_SHARES[1]:
            return times >= dates[nearest]
    return np.zeros(len(times), dtype=bool)


def _candidates(frame: pd.DataFrame, target: str) -> Iterator[pd.Series]:
    """The ranks of every column, and every level of the index, that holds dates."""
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    dated = [
        (level.name or "the index", pd.Series(level)) for level in levels if level.dtype.kind not in "iuf"
    ]
    for name, values in (*frame.items(), *dated):
        # A birth date describes a person. It does not say when the row was recorded.
        if (
            name != target
            and not _BIRTH.search(str(name))
            and (dates := _dates(str(name), values)) is not None
        ):
            codes, _ = pd.factorize(dates, sort=True)
            yield pd.Series(np.where(codes < 0, np.nan, codes), name=name)
    parts = {
        name.lower(): name for name, dtype in frame.dtypes.items() if dtype.kind in "iuf" and name != target
    }
    if "year" in parts and (within := [parts[part] for part in ("month", "week") if part in parts]):
        names = [parts["year"], within[0], *([parts["day"]] if "day" in parts and "month" in parts else [])]
        ranks = frame.groupby(names).ngroup().to_numpy(dtype=float, na_value=np.nan)
        yield pd.Series(ranks, name=" and ".join(names))


def _dates(name: str, values: pd.Series) -> pd.Series | None:
    """Values that sort as the dates do, or None if these are no dates."""
    if values.dtype.kind == "M" or isinstance(values.dtype, pd.PeriodDtype):
        return values
    if values.dtype.kind in "iuf":
        return values if _DATE_NAME.search(name) and (values.dropna() > _LEAST_DATE_NUMBER).all() else None
    examples = values.iloc[:100].dropna().iloc[:5].astype("string")
    if any(re.fullmatch(_PERIOD, text) for text in examples):
        texts = values.astype("string")
        return texts if texts.str.fullmatch(_PERIOD).all() else None
    if not date_readings(examples):
        return None
    import pyarrow as pa

    from xaikit.data.tables.cells import as_dates

    texts = values.astype("string")
    try:
        return as_dates(pa.chunked_array([pa.array(texts.to_numpy(object, na_value=None), pa.string())]))
    except XaikitError:
        return None
