"""What `diagnose` and `abduce` share: a model, observations and tolerances as they are typed."""

import json
import re
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xaikit.cli.common import add_file_options
from xaikit.core.errors import XaikitError

if TYPE_CHECKING:
    import pandas as pd

    from xaikit.whitebox.reasoning.loading import Model


def add_options(parser: ArgumentParser, dataset_help: str) -> None:
    parser.add_argument("model", metavar="MODEL", help="circuit, a TOML model, whitebox.json or result.json")
    many: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    parser.add_argument("--observe", metavar="NAME=VALUE", help="inputs, outputs or inner variables", **many)
    parser.add_argument(
        "--tolerance",
        metavar="[NAME=]AMOUNT",
        help="the error of a measured value, as in F=0.5 or G=2%%; without a name, of every computed one",
        **many,
    )
    parser.add_argument("--dataset", metavar="NAME|PATH", help=dataset_help)
    add_file_options(parser)
    parser.add_argument(
        "--time", type=float, metavar="SECONDS", help='after this the answer is "unknown" (default: 20)'
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def model_of(options: Namespace) -> "Model":
    """A comparison's result stands for the white box that it holds."""
    path = Path(options.model)
    if path.name != "result.json" and (
        Path(path, "whitebox.json").exists() or not Path(path, "result.json").exists()
    ):
        return str(options.model)
    from xaikit.results.result import load
    from xaikit.whitebox import WhiteBox

    if not (record := load(path).data.get("white_box")):
        raise XaikitError(f"{path} holds no white box; compare with the explainer ge")
    return WhiteBox.from_dict(record.get("model"))


def observed(options: Namespace) -> list[tuple[str, str]]:
    pairs = []
    for text in _items(options.observe):
        name, equals, value = text.partition("=")
        if not (equals and name.strip()):
            raise XaikitError(f"write each observation as NAME=VALUE, as in A=3, not {text!r}")
        pairs.append((name.strip(), value.strip()))
    return pairs


def shared_arguments(options: Namespace) -> dict[str, Any]:
    from xaikit.whitebox.reasoning.observations import EVERY_OUTPUT

    amounts = (text.rpartition("=") for text in _items(options.tolerance))
    tolerance = {name.strip() or EVERY_OUTPUT: amount for name, _, amount in amounts}
    return {"tolerance": tolerance} | ({} if options.time is None else {"time_limit": options.time})


def _items(words: list[str]) -> list[str]:
    """People also type `A = 3` and `A=3, B=2`."""
    joined = re.sub(r"\0=\0", "=", "\0".join(words))
    return [item.removesuffix(",") for item in re.split(r"\0|,\s*(?=[^\W\d][\w.]*=)", joined) if item]


def table_of(options: Namespace) -> "pd.DataFrame":
    """A data set's columns, its target among them."""
    path = Path(options.dataset).expanduser()
    if path.is_file() or path.suffix:
        from xaikit.data.tables.reader import read_table

        return read_table(path, header=options.header, decimal=options.decimal)
    from xaikit.data.sources import load_dataset
    from xaikit.plugins.registry import Registry

    table = load_dataset(options.dataset, Registry.installed())
    return table.X.assign(**{table.target: table.y})


def print_answer(answer: Any, options: Namespace) -> None:
    from dataclasses import asdict

    print(json.dumps(asdict(answer), default=str) if options.json else answer)
