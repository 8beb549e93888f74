"""Turning columns of text into numbers, flags, dates and labels."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from xaikit.core.errors import XaikitError
from xaikit.core.threads import in_threads

_ROWS_FOR_THREADS = 20_000

# Among labels these may be real values ("NA" is Namibia), so they count as gaps
# only where the same file also uses them among numbers.
_GAP_CODES = {"na", "n/a", "nan", "null", "<na>", "?", "#n/a"}
_GAPS = _GAP_CODES | {"none", "nat", "n.a.", "missing", "unknown", "-", "--", "–", "—", "."}
_GAPS |= {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}

_ENDING = r"(?:[eE][+-]?\d+)?|[+-]?(?i:inf|infinity)"
_NUMBERS = {  # by decimal mark
    ".": rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[, '’]\d{{3}})+|\d+)(?:\.\d*)?|\.\d+){_ENDING}",
    ",": rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[. '’]\d{{3}})+|\d+)(?:,\d*)?|,\d+){_ENDING}",
}
_CODE = r"^(?:0\d{2,}|\d{19,})$"  # 007, or more digits than a number keeps
_UNIT = re.compile(
    r"[-+]?(?P<before>[$€£¥] ?)?[-+]?[\d.,]*\d(?P<after> ?[%$€£¥]| ?[^\W\d][^\d\s]{0,7}[23]?)?"
)
_FEW = 12  # so few distinct values may be labels, such as "1 star" or "3+"

_DAYS = ["%d.%m.%Y", "%d.%m.%y", "%Y/%m/%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y"]
_DAYS += ["%b %d, %Y", "%B %d, %Y"]
_DAYS += [
    f"{a}{mark}{b}{mark}{year}"
    for a, b in [("%d", "%m"), ("%m", "%d")]
    for mark in "/-"
    for year in ("%Y", "%y")
]
_DATE_FORMATS = [
    day + time for day in _DAYS for time in ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
]


@dataclass(frozen=True)
class _Column:
    """A column as its distinct texts, so that each is parsed once."""

    name: str
    texts: pd.Series
    codes: np.ndarray  # each row's place in `texts`; -1 for an empty cell
    lines: np.ndarray

    @property
    def values(self) -> pd.Series:
        return self.texts[~self.texts.str.lower().isin(_GAPS)]

    def rows(self, parsed: pd.Series) -> pd.Series:
        return pd.Series(parsed.reindex(self.texts.index).array.take(self.codes, allow_fill=True))

    def counts(self) -> pd.Series:
        return pd.Series(np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:])

    def error(self, place: int, problem: str) -> XaikitError:
        line = self.lines[np.argmax(self.codes == place)]
        return XaikitError(f"line {line}, column {self.name!r}: {self.texts[place]!r} {problem}")


def typed(cells: Mapping[str, pa.ChunkedArray], lines: np.ndarray, separator: str) -> dict[str, pd.Series]:
    """Give each column of stripped text (null where empty) the type that all its cells fit."""
    plain = zip(cells, each_column(_plain_numbers, list(cells.values())), strict=True)
    done = {name: numbers for name, numbers in plain if numbers is not None}
    rest = [_distinct(name, text, lines) for name, text in cells.items() if name not in done]
    digits = {column.name: _digits(column.values) for column in rest}
    marks = {name: _decimal_marks(texts) for name, texts in digits.items()}

    # 1,234 and 1.234 each have two readings, which the file's other numbers settle.
    seen = {found[0] for found in marks.values() if len(found) == 1}
    either = (
        [name for name in done if _all_match(cells[name], _NUMBERS[","])] if rest or separator == ";" else []
    )
    if len(either) < len(done):
        seen.add(".")
    for name in either if "." not in seen else []:
        if seen:
            done[name] = _plain_numbers(pc.replace_substring(cells[name], ".", ""))
        elif separator == ";" and done[name].dtype.kind == "f":
            column = _distinct(name, cells[name], lines)
            if (points := column.texts.str.contains(".", regex=False)).any():
                raise column.error(
                    points.idxmax(), "may hold a decimal point or a thousands point; write 1234 or 1,234"
                )
    usual = seen.pop() if len(seen) == 1 else "," if separator == ";" and not seen else None

    gaps: set[str] = set()
    for column in rest:
        if marks[column.name]:
            done[column.name] = _numbers(column, digits[column.name], marks[column.name], usual)
            gaps |= set(column.texts[column.texts.str.lower().isin(_GAP_CODES)])
    for column in rest:
        if column.name not in done:
            _refuse_stray_text(column, digits[column.name])
            done[column.name] = _flags_dates_or_labels(column, gaps)
    return {name: done[name] for name in cells}


def each_column(work: Callable[[pa.ChunkedArray], Any], columns: Sequence[pa.ChunkedArray]) -> list[Any]:
    is_long = any(len(column) > _ROWS_FOR_THREADS for column in columns)
    return list(in_threads(work, columns, pa.cpu_count() if is_long else 1))


def _all_match(text: pa.ChunkedArray, pattern: str) -> bool:
    # The first cells nearly always decide.
    return all(
        pc.all(pc.match_substring_regex(part, f"^(?:{pattern})$"), min_count=0).as_py()
        for part in (text[:100], text)
    )


@np.errstate(invalid="ignore")  # a column may hold infinity
def _plain_numbers(text: pa.ChunkedArray) -> pd.Series | None:
    try:
        pc.cast(text[:100], pa.float64())
        numbers = pc.cast(text, pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
    if any((np.abs(part - np.round(part)) > 0).any() for part in (numbers[:100], numbers)):
        return pd.Series(numbers, copy=False)
    may_be_code = pc.or_(pc.starts_with(text, "0"), pc.greater(pc.binary_length(text), 18))
    if pc.any(pc.match_substring_regex(pc.unique(text.filter(may_be_code)), _CODE)).as_py():
        return None
    try:
        return pc.cast(text, pa.int64()).to_pandas()
    except pa.ArrowInvalid:
        return pd.Series(numbers, copy=False)


def _distinct(name: str, text: pa.ChunkedArray, lines: np.ndarray) -> _Column:
    codes, texts = pd.factorize(text.to_pandas())
    return _Column(name, pd.Series(texts, dtype="str"), codes, lines)


def _normalized(texts: pd.Series, form: str) -> pd.Series:
    return texts if texts.str.isascii().all() else texts.str.normalize(form)


def _digits(values: pd.Series) -> pd.Series:
    """The texts in plain digits, with accountants' (5) and 5- as -5, and without a unit that all share."""
    texts = _normalized(values, "NFKC").str.replace("−", "-")
    if not texts.str.startswith("(").all():
        texts = texts.str.replace(r"^\(([$€£¥]?[\d.,]+)\)$", r"-\1", regex=True)
    texts = texts.str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)
    if found := len(texts) and _UNIT.fullmatch(texts.iloc[0]):
        unit = found["before"] or found["after"]
        if (
            unit
            and (len(texts) > _FEW or unit.strip() in "%$€£¥")
            and texts.str.contains(unit, regex=False).all()
        ):
            return texts.str.replace(unit, "")
    return texts


def _decimal_marks(texts: pd.Series) -> list[str]:
    """The decimal marks with which every text is a number."""
    if texts.empty or texts.str.contains(_CODE).any():
        return []
    return [mark for mark, number in _NUMBERS.items() if texts.str.fullmatch(number).all()]


def _numbers(column: _Column, texts: pd.Series, marks: list[str], usual: str | None) -> pd.Series:
    mark = usual if usual in marks else marks[0]
    if len(marks) > 1 and usual is None and (commas := texts.str.contains(",")).any():
        raise column.error(
            commas.idxmax(), "may hold a decimal comma or a thousands comma; write 1234 or 1.234"
        )
    grouping = "[, '’]" if mark == "." else "[. '’]"
    plain = texts.str.replace(grouping, "", regex=True).str.replace(",", ".")
    numbers = column.rows(pd.Series(pc.cast(pa.array(plain), pa.float64()).to_numpy(False), texts.index))
    return (
        numbers.astype("int64") if numbers.notna().all() and plain.str.fullmatch(r"-?\d+").all() else numbers
    )


def _refuse_stray_text(column: _Column, texts: pd.Series) -> None:
    """A typing slip or a "<0.1" must not turn a column of numbers into labels."""
    is_number = max((texts.str.fullmatch(number) for number in _NUMBERS.values()), key=pd.Series.sum)
    counts = column.counts()[texts.index]
    strays = counts[~is_number]
    mostly = strays.sum() <= 0.02 * counts.sum() or (len(strays) <= 3 and strays.sum() < counts.sum() / 2)
    measured = is_number.sum() > _FEW or texts[is_number].str.contains("[.,]").sum() > 2
    if mostly and measured and not is_number.all() and not texts.str.contains(_CODE).any():
        raise column.error(
            is_number.idxmin(), "stands among numbers; correct or empty the cell, or --drop the column"
        )


def _flags_dates_or_labels(column: _Column, gaps: set[str]) -> pd.Series:
    values = column.values
    if len(values) and values.str.lower().isin(["true", "false"]).all():
        flags = column.rows((values.str.lower() == "true").astype("boolean"))
        return flags if flags.hasnans else flags.astype(bool)
    if len(values) and (dates := _dates(column, values)) is not None:
        return column.rows(dates)
    labels = _normalized(column.texts[~column.texts.isin(gaps)], "NFC").str.replace("\xa0", " ")
    return column.rows(_one_spelling(labels, column.counts()))


def _dates(column: _Column, values: pd.Series) -> pd.Series | None:
    first = values.iloc[0]
    if not re.search(r"\d[-/. ,]+\w+[-/. ,]+\d\d|^[A-Za-z]{3,9} \d\d?, \d{4}", first):
        return None
    readings = []
    for form in ["ISO8601"] if re.match(r"\d{4}-\d\d?-\d", first) else _DATE_FORMATS:
        try:
            pd.to_datetime(first, format=form)
            readings.append(pd.to_datetime(values, format=form, utc=True).dt.tz_localize(None))
        except ValueError:
            continue
    if len(readings) > 1 and (differ := readings[0] != readings[1]).any():
        raise column.error(differ.idxmax(), "may be day-first or month-first; write dates as 2024-12-31")
    return readings[0] if readings else None


def _one_spelling(labels: pd.Series, counts: pd.Series) -> pd.Series:
    """Write "Dream", "dream" and "DREAM." as the commonest of them."""
    if len(labels) > 1000:
        return labels
    keys = labels.map(_word_key)
    commonest = counts[labels.index].groupby(keys).transform("idxmax")
    return pd.Series(labels[commonest].array, labels.index)


def _word_key(label: str) -> str:
    word = unicodedata.normalize("NFKC", label).removesuffix(".")
    # In short codes and in mixed case ("a" and "A", "AaBb") the case carries meaning.
    is_word = len(word) > 2 or word.lower() == "no"
    usual_case = word in (word.lower(), word.upper(), word.title(), word.capitalize())
    return word.casefold() if is_word and usual_case else label
