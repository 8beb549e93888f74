"""`xaikit train`"""

import os
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from xaikit.cli.common import progress_bar
from xaikit.cli.outputs import add_force_option, check_checkpoint_folder
from xaikit.core.progress import silent


def add_parser(commands: Any) -> None:
    summary = "train TENet, which names an image's classes and explains itself in words"
    parser = commands.add_parser("train", help=summary, description=summary)
    add = parser.add_argument
    add("--dataset", required=True, metavar="NAME", help="coco or shapes")
    add("--data-dir", type=Path, metavar="DIR", help="images in COCO's layout (default: download, 20 GB)")
    add("--backbone", metavar="NAME", help="dinov2_small (tiny for shapes), resnet50, or any timm name")
    add("--full", action="store_true", help="fine-tune the backbone too, as the paper does")
    add("--epochs", type=int, metavar="N", help="passes over the training images (default: 20)")
    add("--size", type=int, metavar="PIXELS", help="images are resized to this square (default: 224)")
    add("--batch-size", type=int, metavar="N", help="with --full, over all processes (default: 32)")
    add("--no-pretrained", dest="pretrained", action="store_false", help="start from random weights")
    add("--keep-stop-words", action="store_true", help="keep function words such as the and with")
    add("--seed", type=int, metavar="N", help="one seed gives one result (default: 0)")
    add("--out", type=Path, metavar="DIR", help="default: reports/tenet-DATASET-BACKBONE-MODE")
    add_force_option(parser)
    parser.set_defaults(run=run)


def run(options: Namespace) -> None:
    given = {k: v for k, v in vars(options).items() if v is not None and k not in {"run", "command", "force"}}
    speaks = os.environ.get("RANK", "0") == "0"  # torchrun starts several of us
    with progress_bar() if speaks else nullcontext(silent) as progress:
        from xaikit.tenet.checkpoint import FILE_NAME
        from xaikit.tenet.training import train

        # The default folder is named after the job, so only --out can hold a different one.
        if options.out:
            check_checkpoint_folder(options.out.expanduser(), options, *_dataset_and_backbone(options))
        trained = train(**given, progress=progress)
    if speaks:
        print(_scores(trained.metrics))
        print(f"\nCheckpoint: {trained.folder / FILE_NAME}\nScores: {trained.folder / 'metrics.json'}")


def _dataset_and_backbone(options: Namespace) -> tuple[str, str]:
    from xaikit.plugins.registry import Registry
    from xaikit.tenet.backbones import TINY, resolve

    images = Registry.installed().load("dataset", options.dataset)(options.data_dir)
    # A table has no backbone; `train` refuses it.
    return images.name, resolve(options.backbone or getattr(images, "backbone", TINY))


def _scores(metrics: dict[str, Any]) -> str:
    from xaikit.tenet.scores import PAPER

    dataset = metrics["dataset"]
    rows = {
        "this network": metrics,
        "always the most frequent": metrics["most_frequent"],
        "best possible": metrics["best_possible"],
    }
    lines = [
        f"Trained on {dataset['training']:,} images in {metrics['seconds']:.0f} s; "
        f"scored on {dataset['held_out']:,} held-out ones.\n",
        f"{'':26}top-3 classes  top-10 words  overall",
        *(
            f"{name:26}{r['task']:13.3f}{r['explanation']:14.3f}{r['overall']:9.3f}"
            for name, r in rows.items()
        ),
    ]
    if dataset["name"] == "coco":
        figures = " and ".join(f"{overall:.3f} ({name})" for name, (_, _, (_, overall)) in PAPER.items())
        lines.append(
            f"\nThe paper reports {figures} overall, from fine-tuning on 118,287 images."
            " Those are its figures, not measured here."
        )
    return "\n".join(lines)
