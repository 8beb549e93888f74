"""`xaikit reproduce`"""

from argparse import Namespace
from pathlib import Path
from typing import Any

from xaikit.cli.common import progress_bar
from xaikit.cli.outputs import add_force_option, check_checkpoint_folder
from xaikit.core.errors import XaikitError

_TENET_OPTIONS = ("data_dir", "backbone", "epochs", "size", "out")


def add_parser(commands: Any) -> None:
    summary = "rerun one of the two papers, and set its figures beside ours"
    parser = commands.add_parser("reproduce", help=summary, description=summary)
    parser.add_argument("paper", metavar="md-xai|tenet")
    parser.add_argument(
        "--seeds", type=int, metavar="N", help="runs to make (default: 20 for md-xai, 1 for tenet)"
    )
    tenet = parser.add_argument_group("for tenet")
    tenet.add_argument("--data-dir", type=Path, metavar="DIR", help="COCO's folder (default: download it)")
    tenet.add_argument("--backbone", metavar="NAME", help="default: resnet50")
    tenet.add_argument("--epochs", type=int, metavar="N", help="default: the paper's 20")
    tenet.add_argument("--size", type=int, metavar="PIXELS", help="default: the paper's 400")
    tenet.add_argument(
        "--out", type=Path, metavar="DIR", help="for checkpoints (default: reports/reproduce-tenet)"
    )
    add_force_option(parser)
    parser.set_defaults(run=run)


def run(options: Namespace) -> None:
    given = {name: getattr(options, name) for name in _TENET_OPTIONS if getattr(options, name) is not None}
    if given and options.paper.casefold() == "md-xai":
        raise XaikitError(f"--{next(iter(given)).replace('_', '-')} is an option of tenet, not of md-xai")
    if options.paper.casefold() == "tenet":
        _check_checkpoints(options)
    with progress_bar() as progress:
        from xaikit.papers import reproduce
        from xaikit.report.terminal import print_reproduction

        figures = reproduce(options.paper, seeds=options.seeds, progress=progress, **given)
    print_reproduction(figures.to_dict("records"))


def _check_checkpoints(options: Namespace) -> None:
    from xaikit.tenet.backbones import resolve

    folder, backbone = options.out or Path("reports/reproduce-tenet"), resolve(options.backbone or "resnet50")
    for seed in range(options.seeds or 1):
        check_checkpoint_folder(folder.expanduser() / f"seed-{seed}", options, "coco", backbone)
