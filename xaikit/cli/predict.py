"""`xaikit predict`"""

import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xaikit.cli.common import progress_bar
from xaikit.core.errors import XaikitError
from xaikit.core.files import as_csv, write_text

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
    parser.set_defaults(run=run)


def run(options: Namespace) -> None:
    out = options.out
    if (
        out
        and out.exists()
        and any(path.exists() and out.samefile(path) for path in (options.model, options.data))
    ):
        raise XaikitError(f"--out would overwrite {out}, which is an input; name another file")
    predict = _tenet_predictions if _is_checkpoint(options.model) else _white_box_predictions
    text = as_csv(predict(options.model, options.data))
    if out:
        write_text(out, text)
    else:
        sys.stdout.write(text)


def _is_checkpoint(path: Path) -> bool:
    return path.suffix == ".safetensors" or (path / "tenet.safetensors").exists()


def _tenet_predictions(model_path: Path, images: Path) -> "pd.DataFrame":
    with progress_bar() as progress:
        from xaikit.tenet.checkpoint import load_network
        from xaikit.tenet.prediction import describe_images

        return describe_images(load_network(model_path), images, progress).round(4)


def _white_box_predictions(model_path: Path, table: Path) -> "pd.DataFrame":
    from xaikit.pipeline.prediction import predict_file
    from xaikit.whitebox import WhiteBox

    return predict_file(WhiteBox.load(model_path), table)
