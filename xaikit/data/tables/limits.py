"""The largest tables that xaikit takes. docs/your-data.md lists the same figures."""

from xaikit.core.errors import XaikitError

MAX_ROWS = 5_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 100_000_000
MAX_CLASSES = 100
MAX_TEXT_BYTES = 1_000_000_000
MAX_WORKBOOK_BYTES = 100_000_000


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise XaikitError(f"the table has {columns:,} columns; the limit is {MAX_COLUMNS:,}")
    if rows > MAX_ROWS:
        raise XaikitError(f"the table has {rows:,} rows; the limit is {MAX_ROWS:,}, so pass a sample")
    if rows * columns > MAX_CELLS:
        raise XaikitError(
            f"the table has {rows * columns:,} cells; the limit is {MAX_CELLS:,}, so pass a sample"
        )


def check_bytes(size: int, limit: int) -> None:
    if size > limit:
        raise XaikitError(f"the file holds {size / 1e6:,.0f} MB; the limit is {limit / 1e6:,.0f} MB")
