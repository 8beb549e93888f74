"""Requests typed as "name:option=value:option=value", and lists of them parted by commas."""

import re
from pathlib import Path

from xaikit.core.errors import XaikitError

COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zip")

# A colon starts an option only before "word=", so the colon of a Windows drive stays in its value.
_OPTION_START = r":(?=\s*[\w-]+\s*=)"


def split_list(text: str) -> list[str]:
    """The requests in a list. A comma within double quotes parts nothing."""
    return [item.strip() for item in _split_outside_quotes(text, ",") if item.strip()]


def split_options(request: str) -> tuple[str, list[tuple[str, str]]]:
    """The name or path that a request begins with, and its options with their values, without quotes."""
    name, *settings = _split_outside_quotes(request, _OPTION_START)
    pairs = (setting.partition("=") for setting in settings)
    return _unquoted(name), [(key.strip().replace("-", "_"), _unquoted(value)) for key, _, value in pairs]


def flag_value(option: str, text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise XaikitError(f"the option {option} must be true or false, not {text!r}")
    return text.lower() == "true"


def dataset_name(dataset: str | Path) -> str:
    """A data set's name from its file's: "cars" for cars.csv and for cars.csv.gz."""
    path = Path(split_options(str(dataset))[0])
    return Path(path.stem).stem if path.suffix.lower() in COMPRESSED else path.stem


def _split_outside_quotes(text: str, separator: str) -> list[str]:
    cuts = [match.start() for match in re.finditer(f'"[^"]*"|({separator})', text) if match[1]]
    return [text[start + 1 : end] for start, end in zip([-1, *cuts], [*cuts, len(text)], strict=True)]


def _unquoted(text: str) -> str:
    return re.sub(r'^"([^"]*)"$', r"\1", text.strip())
