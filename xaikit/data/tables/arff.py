"""Reading Weka's ARFF files, dense or sparse."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from xaikit.core.errors import XaikitError
from xaikit.data.tables import limits
from xaikit.data.tables.grid import Grid, in_columns

_READ_AS = {"date": "string", "integer": "numeric"}
_NAME = r"""(?:"[^"]*"|'[^']*'|[^\s{]+)"""


def arff_grid(path: Path) -> Grid:
    # scikit-learn keeps up a copy of liac-arff. SciPy's reader takes neither sparse rows nor text.
    from sklearn.externals import _arff

    limits.check_bytes(path.stat().st_size, limits.MAX_TEXT_BYTES)
    with path.open(encoding="utf-8-sig") as file:
        lines = _Lines(file)
        try:
            stored = _arff.load(iter(lines), return_type=_arff.DENSE_GEN)
            names = [name for name, _ in stored["attributes"]]
            limits.check_size(0, len(names))
            rows = ((lines.number, [_cell_text(value) for value in row]) for row in stored["data"])
            table, numbers = in_columns(rows, len(names))
        except (XaikitError, UnicodeError):
            raise
        except (_arff.ArffException, ValueError) as error:
            raise XaikitError(f"line {lines.number} is not valid ARFF: {lines.text[:60]!r}") from error
    labels = frozenset(
        place for place, (_, kind) in enumerate(stored["attributes"]) if isinstance(kind, list)
    )
    return Grid(names, None, table.columns, numbers, ",", label_columns=labels)


class _Lines:
    """A file's lines in the form that the parser takes, with the number and the text of the latest."""

    def __init__(self, file: Iterable[str]) -> None:
        self._file, self.number, self.text = file, 0, ""

    def __iter__(self) -> Iterator[str]:
        for number, line in enumerate(self._file, 1):
            self.number, self.text = number, line.strip()
            yield _plain_declaration(self.text) if self.text.startswith("@") else self.text


def _plain_declaration(line: str) -> str:
    """The parser knows no dates and cuts the fraction off an integer, so those are declared anew."""
    if line.lower().startswith("@relation"):
        return "@relation table"
    if attribute := re.fullmatch(rf"(?i)@attribute\s+({_NAME})\s*(\{{.*\}}|\w+).*", line):
        name, kind = attribute.groups()
        return f"@attribute {name} {_READ_AS.get(kind.lower(), kind)}"
    return line


def _cell_text(value: object) -> str | None:
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return None if value is None else str(value)
