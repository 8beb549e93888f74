"""Turning each column of text, by itself, into numbers, flags, dates or labels."""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from xaikit.core.errors import XaikitError
from xaikit.core.threads import in_threads
from xaikit.data.tables import numbers
from xaikit.data.tables.dates import date_readings
from xaikit.data.tables.numbers import CODE, FEW, PATTERNS

_ROWS_FOR_THREADS = 20_000

_GAPS_AMONG_LABELS = {"NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "?", "#N/A"}
_GAPS = {code.lower() for code in _GAPS_AMONG_LABELS}
_GAPS |= {"none", "nat", "n.a.", "missing", "unknown", "-", "--", "–", "—", "."}
_GAPS |= {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
# Beside these, "NA" is Namibia or North America.
_PLACE = re.compile(r"(?!YES$|NO$)[A-Z]{2,3}|(?i:emea|apac|latam|europe|asia|africa|oceania)")


@dataclass(frozen=True)
class Dialect:
    """What is known about all the cells of a file."""

    separator: str = ""
    """Empty for a workbook, whose numbers always come with a decimal point."""
    decimal: str | None = None
    """The decimal mark, if the user has named it."""
    numbers_expected: bool = False
    """A model takes these columns as numbers, so "007" and "5 kg" are numbers however few there are."""


@dataclass(frozen=True)
class _Column:
    """A column as its distinct texts, so that each is parsed once."""

    name: str
    texts: pd.Series
    codes: np.ndarray  # each row's place in `texts`; -1 for an empty cell
    lines: np.ndarray

    @classmethod
    def of(cls, name: str, text: pa.ChunkedArray, lines: np.ndarray) -> "_Column":
        encoded = text.cast(pa.large_string()).combine_chunks().dictionary_encode()
        return cls(name, numbers.as_text(encoded.dictionary), encoded.indices.fill_null(-1).to_numpy(), lines)

    @cached_property
    def values(self) -> pd.Series:
        return self.texts[~self.texts.str.lower().isin(_GAPS)]

    @cached_property
    def counts(self) -> pd.Series:
        return pd.Series(np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:])

    def rows(self, parsed: pd.Series) -> pd.Series:
        return pd.Series(parsed.reindex(self.texts.index).array.take(self.codes, allow_fill=True))

    def error(self, place: int, problem: str) -> XaikitError:
        line = self.lines[np.argmax(self.codes == place)]
        return XaikitError(f"line {line}, column {self.name!r}: {self.texts[place]!r} {problem}")


def typed(cells: Mapping[str, pa.ChunkedArray], lines: np.ndarray, dialect: Dialect) -> dict[str, pd.Series]:
    """Give each column of stripped text (null where empty) the type that all its cells fit."""
    columns = dict(zip(cells, each_column(_plain_numbers, list(cells.values())), strict=True))
    doubtful = {}
    for name, plain in columns.items():
        if dialect.separator and (plain is None or plain.dtype.kind == "f"):
            for mark in ".,":
                if _may_group_thousands(cells[name], mark):
                    doubtful[name] = mark
        if plain is None or name in doubtful:
            columns[name] = _read(_Column.of(name, cells[name], lines), dialect)
    # Where a file has decimal commas, what its separator suggests is not safe to assume.
    numeric = [name for name, values in columns.items() if values.dtype.kind in "if"]
    assumed = [
        name for name in doubtful if name in numeric and not dialect.decimal and dialect.separator != ";"
    ]
    if assumed and any(_has_decimal_commas(cells[name]) for name in numeric):
        column = _Column.of(assumed[0], cells[assumed[0]], lines)
        raise _ambiguous(column, column.values, doubtful[column.name])
    return columns


def as_labels(text: pa.ChunkedArray, known: Collection[str]) -> pd.Series:
    """Each cell by itself: as the `known` label that it spells, as a gap, or else as it is."""
    spellings = {_spelling_key(label): label for label in sorted(known)}
    gaps = _gaps_beside(known)

    def label_of(cell: str) -> str | None:
        cell = unicodedata.normalize("NFC", cell).replace("\xa0", " ")
        if cell in known:
            return cell
        return None if cell in gaps else spellings.get(_spelling_key(cell), cell)

    column = _Column.of("", text, np.empty(0))
    return column.rows(pd.Series([label_of(cell) for cell in column.texts], dtype=object))


def as_categories(text: pa.ChunkedArray) -> pd.Series:
    """A column that its file declares to hold categories. Those that are numbers stay numbers."""
    plain = _plain_numbers(text)
    return text.to_pandas() if plain is None else plain.astype("category")


def as_dates(text: pa.ChunkedArray) -> pd.Series | None:
    column = _Column.of("", text, np.arange(len(text)))
    return None if (dates := _dates(column)) is None else column.rows(dates)


def each_column(work: Callable[[pa.ChunkedArray], Any], columns: Sequence[pa.ChunkedArray]) -> list[Any]:
    is_long = any(len(column) > _ROWS_FOR_THREADS for column in columns)
    return list(in_threads(work, columns, pa.cpu_count() if is_long else 1))


def is_gap(text: str) -> bool:
    return text.lower() in _GAPS


@np.errstate(invalid="ignore")  # a column may hold infinity
def _plain_numbers(text: pa.ChunkedArray) -> pd.Series | None:
    """The quick way, for a column that holds nothing but numbers as programs write them."""
    try:
        pc.cast(text[:100], pa.float64())
        floats = pc.cast(text, pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
    if any((np.abs(part - np.round(part)) > 0).any() for part in (floats[:100], floats)):
        return pd.Series(floats, copy=False)
    may_be_code = pc.or_(pc.starts_with(text, "0"), pc.greater(pc.binary_length(text), 18))
    if pc.any(pc.match_substring_regex(pc.unique(text.filter(may_be_code)), CODE)).as_py():
        return None
    try:
        return pc.cast(text, pa.int64()).to_pandas()
    except pa.ArrowInvalid:
        return pd.Series(floats, copy=False)


def _may_group_thousands(text: pa.ChunkedArray, mark: str) -> bool:
    """Whether `mark` is the column's only mark, and stands only where it could part thousands."""
    if re.search(r"[.,](?!\d{3}(?!\d))", text[0].as_py() or ""):  # the first cell nearly always decides
        return False
    own, other = f"[{mark}]", "[.]" if mark == "," else "[,]"
    otherwise = rf"{own}\d{{0,2}}(?:\D|$)|{own}\d{{4}}|(?:^|\D)0?{own}|\d{{4}}{own}|{other}"
    return (
        not _occurs(otherwise, text[:100])
        and pc.any(pc.match_substring(text, mark), min_count=0).as_py()
        and not _occurs(otherwise, text)
    )


def _has_decimal_commas(text: pa.ChunkedArray) -> bool:
    """Small numbers on both sides, as in "1,4", may be a list of choices, and do not count."""
    return _occurs(r"^-?(?:(?:[2-9]\d|\d{3,}),\d\d?|\d+,[2-9]\d|0,\d{2,})$", text[:1000])


def _occurs(pattern: str, text: pa.ChunkedArray) -> bool:
    return pc.any(pc.match_substring_regex(text, pattern), min_count=0).as_py()


def _ambiguous(column: _Column, texts: pd.Series, mark: str) -> XaikitError:
    word = "point" if mark == "." else "comma"
    return column.error(
        texts.str.contains(mark, regex=False).idxmax(),
        f"may hold a decimal {word} or a thousands {word}; name the decimal mark with --decimal",
    )


def _normalized(texts: pd.Series, form: Literal["NFC", "NFKC"]) -> pd.Series:
    if pc.all(pc.string_is_ascii(pa.array(texts)), min_count=0).as_py():
        return texts
    return numbers.as_text(pa.array([unicodedata.normalize(form, text) for text in texts]), texts.index)


def _read(column: _Column, dialect: Dialect) -> pd.Series:
    if len(column.values):
        if (measured := _numbers(column, dialect)) is not None:
            return measured
        if column.values.str.lower().isin(["true", "false"]).all():
            flags = column.rows((column.values.str.lower() == "true").astype("boolean"))
            return flags if flags.hasnans else flags.astype(bool)
        if (dates := _dates(column)) is not None:
            return column.rows(dates)
    elif dialect.numbers_expected:
        return pd.Series(np.full(len(column.codes), np.nan))
    is_label = ~column.texts.isin(_gaps_beside(column.values.iloc[:1000].tolist()))
    labels = _one_spelling(_normalized(column.texts[is_label], "NFC").str.replace("\xa0", " "), column.counts)
    plain = pa.array(labels.reindex(column.texts.index), pa.large_string())
    return plain.take(pa.array(column.codes, mask=column.codes < 0)).to_pandas()


def _gaps_beside(labels: Collection[str]) -> set[str]:
    are_places = 2 * sum(bool(_PLACE.fullmatch(label)) for label in labels) >= max(len(labels), 1)
    return _GAPS_AMONG_LABELS - {"NA"} if are_places else _GAPS_AMONG_LABELS


def _numbers(column: _Column, dialect: Dialect) -> pd.Series | None:
    texts, unit = _normalized(column.values, "NFKC"), ""
    if not _occurs(r"\d|^[-+]?(?i:inf|infinity)$", pa.array(texts)):
        return None
    if not dialect.numbers_expected and (_are_codes(column, texts) or texts.str.startswith("(").all()):
        return None
    texts = numbers.bare(texts)
    if not (marks := numbers.decimal_marks(texts)):
        texts, unit = _without_unit(column, texts, dialect)
        marks = numbers.decimal_marks(texts) if unit else []
    if not marks:
        _refuse_stray_text(column, texts)
        return None
    values, are_whole = numbers.parsed(texts, _decimal_mark(column, texts, marks, unit, dialect))
    rows = column.rows(values)
    return rows.astype("int64") if are_whole and not rows.hasnans else rows


def _are_codes(column: _Column, texts: pd.Series) -> bool:
    """Codes such as 007 have one length, or are common. One among ages does not make text of the ages."""
    counts, is_code = column.counts[texts.index], texts.str.contains(CODE).to_numpy(bool)
    return is_code.any() and (texts.str.len().nunique() == 1 or counts[is_code].sum() > 0.1 * counts.sum())


def _without_unit(column: _Column, texts: pd.Series, dialect: Dialect) -> tuple[pd.Series, str]:
    """The texts without the unit that all of them have, and that unit. Different units are refused."""
    if (parts := numbers.split_units(texts)) is None:
        return texts, ""
    digits, units = parts
    first, are_many = units.iloc[0], len(texts) > FEW or dialect.numbers_expected
    if units.nunique() == 1:
        return (digits, first) if are_many or numbers.is_money_or_percent(first) else (texts, "")
    if are_many and all(map(numbers.is_measure, units.unique())):
        raise column.error(
            (units != first).idxmax(),
            f"is not in the unit of {column.values.iloc[0]!r}; convert the column to one unit, or --drop it",
        )
    return texts, ""


def _decimal_mark(column: _Column, texts: pd.Series, marks: list[str], unit: str, dialect: Dialect) -> str:
    """1,234 and 1.234 each have two readings, which the column's other cells or the separator settle."""
    if len(marks) == 1:
        return marks[0]
    written = [mark for mark in ",." if texts.str.contains(mark, regex=False).any()]
    if dialect.decimal or not written:
        return dialect.decimal or "."
    if len(written) == 1 and (written[0] == ",") == (dialect.separator == ";"):
        return written[0]  # the mark that goes with the separator
    if len(written) == 1 and numbers.groups_thousands(texts, written[0]):
        return "." if written[0] == "," else ","
    if unit in ("$", "£") and dialect.separator != ";":
        return "."
    if written == [","] and dialect.separator == "," and (len(texts) > FEW or dialect.numbers_expected):
        return "."
    raise _ambiguous(column, texts, written[0])


def _refuse_stray_text(column: _Column, texts: pd.Series) -> None:
    """A typing slip or a "<0.1" must not turn a column of numbers into labels."""
    parts = numbers.split_units(texts.iloc[:1]) or numbers.split_units(texts.iloc[-1:])
    if parts and (unit := parts[1].iloc[0]) and numbers.is_measure(unit):
        texts = texts.str.replace(f"^{re.escape(unit)} ?| ?{re.escape(unit)}$", "", regex=True)
    is_number = max((texts.str.contains(f"^{pattern}$") for pattern in PATTERNS.values()), key=pd.Series.sum)
    measured = is_number.sum() > FEW or texts[is_number].str.contains("[.,]").sum() > 2
    if measured and _are_strays(column, ~is_number):
        raise column.error(
            is_number.idxmin(), "stands among numbers; correct or empty the cell, or --drop the column"
        )


def _are_strays(column: _Column, differs: pd.Series) -> bool:
    """Whether the texts that differ from the rest are some, and yet few."""
    counts = column.counts[differs.index]
    strays = counts[differs.to_numpy(bool)]
    are_few = strays.sum() <= 0.02 * counts.sum() or (len(strays) <= 3 and strays.sum() < counts.sum() / 2)
    return len(strays) > 0 and are_few


def _dates(column: _Column) -> pd.Series | None:
    if not (readings := date_readings(column.values)):
        return None
    if not (whole := [dates for dates in readings if not dates.hasnans]):
        missed = min((dates.isna() for dates in readings), key=pd.Series.sum)
        is_date = pd.concat(readings, axis=1).notna().any(axis=1)
        if is_date.all() or ((~missed).sum() > FEW and _are_strays(column, missed)):
            raise column.error(
                missed.idxmax(),
                "is not a date like the others; correct or empty the cell, or --drop the column",
            )
        return None
    if len(whole) > 1 and (differ := whole[0] != whole[1]).any():
        raise column.error(differ.idxmax(), "may be day-first or month-first; write dates as 2024-12-31")
    return whole[0]


def _one_spelling(labels: pd.Series, counts: pd.Series) -> pd.Series:
    """Write "Dream", "dream" and "DREAM." as the commonest of them."""
    if not 0 < len(labels) <= 1000:
        return labels
    commonest = counts[labels.index].groupby(labels.map(_word_key)).transform("idxmax")
    return pd.Series(labels[commonest].array, labels.index)


def _word_key(label: str) -> str:
    word = unicodedata.normalize("NFKC", label).removesuffix(".")
    # In short codes and in mixed case ("a" and "A", "AaBb") the case carries meaning.
    is_word = len(word) > 2 or word.lower() == "no"
    usual_case = word in (word.lower(), word.upper(), word.title(), word.capitalize())
    return word.casefold() if is_word and usual_case else label


def _spelling_key(label: str) -> str:
    """The same for the spellings of one word, and for 3 and 3.0."""
    return _word_key(re.sub(r"^(-?\d+)\.0+$", r"\1", label))
