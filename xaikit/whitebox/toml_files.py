"""Opening the TOML files that people write: knowledge, and models to reason with."""

import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from xaikit.core.errors import XaikitError, unknown_name
from xaikit.core.files import read_text


def read_toml(path: Path, most_characters: int) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, most_characters))
    except RecursionError as error:
        raise XaikitError(f"{path}: its lists are nested too deep") from error
    except tomllib.TOMLDecodeError as error:
        raise XaikitError(f"{path}: {error}") from error


def check_keys(table: dict[str, Any], known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            raise unknown_name("key", key, known)
