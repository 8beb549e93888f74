"""From what the user typed after `--dataset` to a data set."""

from pathlib import Path

from xaikit.data.table import Table, Task, find_column
from xaikit.errors import XaikitError, listed
from xaikit.registry import Registry


def load_dataset(
    dataset: str | Path,
    registry: Registry,
    *,
    target: str | None = None,
    task: Task | None = None,
    data_dir: Path | None = None,
) -> Table:
    """A registered data set by name, or a table file by path."""
    path = Path(dataset).expanduser()
    if path.is_file() or path.suffix or len(path.parts) > 1:
        from xaikit.data.reader import read_table

        frame = read_table(path)
        if target is None:
            raise XaikitError(f"name the column to predict with --target: one of {listed(frame.columns)}")
        return Table.of(frame, target, name=path.stem, task=task)
    table = registry.load("dataset", str(dataset))(data_dir)
    if target is None and task is None:
        return table
    frame = table.X.assign(**{table.target: table.y})
    return Table.of(frame, find_column(frame, target or table.target, "target"), name=table.name, task=task)
