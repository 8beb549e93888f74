"""Dates in a model's text. A model reads a date as its days since 1970, in UTC where it has a time zone."""

from datetime import UTC, datetime, timedelta

from xaikit.core.errors import XaikitError

_EPOCH, _DAY = datetime(1970, 1, 1), timedelta(days=1)
FIRST_DAY, LAST_DAY = (datetime.min - _EPOCH) / _DAY + 1, (datetime.max - _EPOCH) / _DAY - 1


def show_days(days: float) -> str:
    moment = _EPOCH + timedelta(milliseconds=round(days * 86_400_000))
    return str(moment).removesuffix(" 00:00:00")


def read_days(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text)
        days = (moment - _EPOCH.replace(tzinfo=UTC if moment.tzinfo else None)) / _DAY
    except ValueError as error:
        raise XaikitError(f"{text!r} is no date; write it as 2024-03-01 or 2024-03-01 14:30") from error
    if not FIRST_DAY <= days <= LAST_DAY:
        raise XaikitError(f"the date {text!r} is out of range")
    return days
