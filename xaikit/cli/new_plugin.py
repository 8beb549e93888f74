"""`xaikit new-plugin`"""

import shlex
from argparse import Namespace
from pathlib import Path
from typing import Any


def add_parser(commands: Any) -> None:
    summary = "write an installable plugin with one explainer and a test"
    parser = commands.add_parser("new-plugin", help=summary, description=summary)
    parser.add_argument("name", metavar="NAME", help="the explainer's name, such as my-explainer")
    parser.add_argument("--out", type=Path, metavar="DIR", help="the folder to create (default: NAME)")
    parser.set_defaults(run=run)


def run(options: Namespace) -> None:
    from xaikit.plugins.scaffold import write_plugin

    folder = options.out or Path(options.name)
    name = write_plugin(options.name, folder)
    print(f"Wrote {folder}. Install it, edit its explainer.py, and try it:\n")
    print(f"  pip install -e {shlex.quote(str(folder) if folder.is_absolute() else f'./{folder}')}")
    print(f"  xaikit check-plugin {name}")
    print(f"  xaikit compare --dataset iris --explainers {name},shap")
