"""Numbers as people write them: with either decimal mark, with thousands grouped, and with a unit."""

import re

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

FEW = 12  # so few distinct values may be labels, such as "1 star" or "3+"

_ENDING = r"(?:[eE][+-]?\d+)?|[+-]?(?i:inf|infinity)"
PATTERNS = {  # by decimal mark
    ".": rf"(?:[+-]?(?:(?:[1-9]\d{{0,2}}(?:[, '’]\d{{3}})+|\d+)(?:\.\d*)?|\.\d+){_ENDING})",
    ",": rf"(?:[+-]?(?:(?:[1-9]\d{{0,2}}(?:[. '’]\d{{3}})+|\d+)(?:,\d*)?|,\d+){_ENDING})",
}
CODE = r"^(?:0\d{2,}|\d{19,})$"  # 007, or more digits than a number keeps

_MONEY = "[A-Z]{0,2}[$]|[€£¥₹]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD"
_QUANTITY = (
    rf"^(?P<sign>[-+]?)(?P<before>(?:{_MONEY})?) ?(?P<number>[-+]?(?:[\d.,]|\d[ '’]\d)*\d(?:[eE][-+]?\d+)?)"
    rf" ?(?P<after>(?:{_MONEY}|%|[°\pL][^\d\s]{{0,11}}[23]?)?)$"
)
# Only these show that a column mixes units. Other endings, as in "12A" and "3rd", belong to labels.
_MEASURES = re.compile(
    rf"|{_MONEY}|%|°[CF]|[KM]|(?i:[kcdmμnu]?(?:m[23]?|g|l|s)|lbs?|oz|t|in|ft|yd|mi|mph|km/h|m/s|k|bn"
    r"|(?:kilo|centi|milli)?(?:gram|meter|metre|liter|litre)s?|(?:mile|pound|ounce|dollar|euro|ton)s?"
    r"|inch(?:es)?|feet"
    r"|h|hrs?|min|sec|(?:second|minute|hour|day|week|month|year)s?|[kmgt]i?b|[kmg]?(?:wh?|hz|pa|j|cal))"
)


def bare(values: pd.Series) -> pd.Series:
    """The texts with a plain minus sign, and with accountants' (5) and 5- as -5."""
    texts = values.str.replace("−", "-")
    texts = texts.str.replace(r"^\(([$€£¥]?[\d.,]+)\)$", r"-\1", regex=True)
    return texts.str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)


def split_units(texts: pd.Series) -> tuple[pd.Series, pd.Series] | None:
    """Each text's number and its unit (empty if it has none). None unless all are quantities."""
    stored = pa.array(texts).cast(pa.string())
    # The first text nearly always decides.
    if texts.empty or pc.extract_regex(stored[:1], _QUANTITY).null_count:
        return None
    if (parts := pc.extract_regex(stored, _QUANTITY)).null_count:
        return None
    sign, before, number, after = parts.flatten()
    joined = (pc.binary_join_element_wise(*pair, "") for pair in ((sign, number), (before, after)))
    digits, units = (as_text(part, texts.index) for part in joined)
    return digits, units


def as_text(texts: pa.Array, index: pd.Index | None = None) -> pd.Series:
    """Held by Arrow, whose text functions are quick on every version of pandas."""
    return pd.Series(pd.arrays.ArrowStringArray(texts.cast(pa.large_string())), index)


def is_measure(unit: str) -> bool:
    return bool(_MEASURES.fullmatch(unit) or _MEASURES.fullmatch(re.sub(f"^(?:{_MONEY})", "", unit)))


def is_money_or_percent(unit: str) -> bool:
    return bool(re.fullmatch(f"{_MONEY}|%", unit))


def decimal_marks(texts: pd.Series) -> list[str]:
    """The decimal marks with which every text is a number."""
    return [mark for mark, pattern in PATTERNS.items() if texts.str.contains(f"^{pattern}$").all()]


def groups_thousands(texts: pd.Series, mark: str) -> bool:
    """Whether `mark`, always before three digits, is shown to part thousands, as by "980" beside "3,750".

    Decimals would have been written either as 980,000 or as 3,75.
    """
    marked = texts.str.contains(mark, regex=False)
    return bool(not marked.all() and texts[marked].str.endswith("0").any())


def parsed(texts: pd.Series, mark: str) -> tuple[pd.Series, bool]:
    """The numbers, and whether all are written as whole ones."""
    plain = texts.str.replace("[, '’]" if mark == "." else "[. '’]", "", regex=True).str.replace(",", ".")
    numbers = pc.cast(pa.array(plain), pa.float64()).to_numpy(zero_copy_only=False)
    return pd.Series(numbers, texts.index), bool(plain.str.contains(r"^-?\d{1,18}$").all())
