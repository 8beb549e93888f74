"""The one error that users are meant to see."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

_NAMES_SHOWN = 12


class XaikitError(ValueError):
    """Bad input. The command line prints the message as one line and exits with status 2."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> XaikitError:
    """The error for a name that does not exist, with the nearest one that does."""
    by_folded = {option.casefold(): option for option in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return XaikitError(f"unknown {kind} {name!r}; did you mean {by_folded[nearest[0]]!r}?")
    return XaikitError(f"unknown {kind} {name!r}; choose from {listed(by_folded.values())}")


def listed(names: Iterable[object]) -> str:
    """Names for a one-line message, cut short when there are many."""
    texts = [str(name) for name in names]
    hidden = len(texts) - _NAMES_SHOWN
    return ", ".join(texts[:_NAMES_SHOWN]) + (f" and {hidden} more" if hidden > 0 else "")


def describe(error: BaseException) -> str:
    """An exception from a plugin or a model, as one line."""
    message = " ".join(str(error).split())
    return message if isinstance(error, XaikitError) else f"{type(error).__name__}: {message}"


@contextmanager
def at(place: object) -> Iterator[None]:
    """Puts the place before the message of any bad input."""
    try:
        yield
    except XaikitError as error:
        raise XaikitError(f"{place}: {error}") from error
