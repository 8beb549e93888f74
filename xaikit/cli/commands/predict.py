"""`xaikit predict`"""

import re
import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xaikit.cli.common import add_file_options, progress_bar
from xaikit.cli.outputs import add_force_option, check_outputs, refuse_unless_forced
from xaikit.core.files import as_csv, write_text
from xaikit.results.jobs import first_line

if TYPE_CHECKING:
    import pandas as pd


def add_parser(commands: Any) -> None:
    summary = "apply a saved model to new data"
    parser = commands.add_parser("predict", help=summary, description=summary)
    parser.add_argument(
        "model", type=Path, metavar="MODEL", help="a whitebox.json or tenet.safetensors, or its folder"
    )
    parser.add_argument(
        "data",
        type=Path,
        metavar="DATA",
        help="a table with the model's columns; or an image or a folder of them",
    )
    parser.add_argument("--out", type=Path, metavar="FILE.csv", help="where to write (default: the terminal)")
    add_file_options(parser)
    add_force_option(parser)
    parser.set_defaults(run=run)


def run(options: Namespace) -> None:
    out = options.out and options.out.expanduser()
    if out:
        check_outputs([out], options)
        if _holds_other_work(out):
            refuse_unless_forced(f"{out} holds something other than predictions", options)
    if _is_checkpoint(options.model):
        text = as_csv(_tenet_predictions(options.model, options.data))
    else:
        text = as_csv(_white_box_predictions(options))
    if out:
        write_text(out, text)
    else:
        sys.stdout.write(text)


def _holds_other_work(path: Path) -> bool:
    """Whether the file is a table, JSON, a page or binary, and does not begin as predictions do."""
    line = first_line(path)
    return not line.startswith("image,prediction,") and bool(re.search(r"^[{<]|[,;\t\0\ufffd]", line))


def _is_checkpoint(path: Path) -> bool:
    return path.suffix == ".safetensors" or (path / "tenet.safetensors").exists()


def _tenet_predictions(model_path: Path, images: Path) -> "pd.DataFrame":
    with progress_bar() as progress:
        from xaikit.tenet.checkpoint import load_network
        from xaikit.tenet.prediction import describe_images

        return describe_images(load_network(model_path), images, progress).round(4)


def _white_box_predictions(options: Namespace) -> "pd.DataFrame":
    from xaikit.pipeline.prediction import predict_file
    from xaikit.whitebox import WhiteBox

    return predict_file(
        WhiteBox.load(options.model), options.data, header=options.header, decimal=options.decimal
    )
