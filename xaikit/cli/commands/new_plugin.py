"""`xaikit new-plugin`"""

import shlex
from argparse import Namespace
from pathlib import Path
from typing import Any


def add_parser(commands: Any) -> None:
    summary = "write an installable plugin with a test: an explainer, a check, an imputer or a modality"
    parser = commands.add_parser("new-plugin", help=summary, description=summary)
    parser.add_argument("name", metavar="NAME", help="its name, such as my-explainer")
    parser.add_argument("--out", type=Path, metavar="DIR", help="the folder to create (default: NAME)")
    kinds = ["explainer", "check", "imputer", "modality"]
    parser.add_argument("--kind", choices=kinds, default=kinds[0], help="what it offers (default: explainer)")
    parser.set_defaults(run=run)


def run(options: Namespace) -> None:
    from xaikit.plugins.scaffold import write_plugin

    folder = options.out or Path(options.name)
    name, trial = write_plugin(options.name, folder, options.kind)
    print(f"Wrote {folder}. Install it, edit its {options.kind}.py, and try it:\n")
    print(f"  pip install -e {shlex.quote(str(folder) if folder.is_absolute() else f'./{folder}')}")
    print(f"  xaikit check-plugin {name}")
    print(f"  {trial}")
