"""From a data set to a trained and scored network."""

import json
import logging
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from xaikit.core.errors import XaikitError
from xaikit.core.files import check_writable, replacing_all
from xaikit.core.progress import Progress, silent
from xaikit.data.cache import cache_folder, filling
from xaikit.data.images.annotations import ImageSet
from xaikit.tenet.checkpoint import FILE_NAME, load_network, network_bytes
from xaikit.tenet.features import ALONE, FeatureStore, chunks_of, fingerprint
from xaikit.tenet.finetune import finetune
from xaikit.tenet.hardware import (
    ProcessGroup,
    best_device,
    joined_processes,
    repeatable_training,
    seed_generators,
    using_threads,
)
from xaikit.tenet.heads import fit_heads
from xaikit.tenet.network import Design, TENet
from xaikit.tenet.recipe import Recipe
from xaikit.tenet.scores import score
from xaikit.tenet.vocabulary import Labels, build_vocabulary

METRICS_VERSION = 1
PROTOTYPES = 1024

STATE_SINCE = "0.3.0"
"""The release that last changed what a run saves. Later ones resume its runs."""


@dataclass(frozen=True)
class Trained:
    network: TENet
    metrics: dict[str, Any]
    """The content of metrics.json."""
    folder: Path


def train(
    dataset: str | ImageSet,
    *,
    data_dir: str | Path | None = None,
    backbone: str | None = None,
    out: str | Path | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Trained:
    """Train TENet, and write `tenet.safetensors` and `metrics.json` into the folder `out`.

    Run it again after a kill, and it resumes to the same weights.

    Parameters
    ----------
    dataset, data_dir
        "coco" or "shapes", and the folder that holds images in COCO's layout.
    backbone
        A timm name, or a short one such as "resnet50". By default, the one that suits the data set.
    **options
        `full`, `pretrained`, `epochs`, `batch_size`, `size`, `keep_stop_words` and `seed`, as for
        `xaikit train`; and `paper`, for the recipe of `xaikit reproduce tenet`.

    Returns
    -------
    Trained
        The network, its held-out scores and the folder.

    Examples
    --------
    >>> xaikit.train("shapes", out="tenet/").metrics["overall"]
    """
    images = dataset if isinstance(dataset, ImageSet) else _image_set(dataset, data_dir)
    recipe = Recipe.of(backbone or images.backbone, **options)
    if out is None:
        mode = "full" if recipe.full else "fast"
        out = Path("reports") / f"tenet-{images.name}-{backbone or images.backbone}-{mode}"
    images.provide(progress)
    with joined_processes() as processes:
        return _train(images, recipe, Path(out).expanduser(), processes, progress)


def default_network(images: ImageSet, backbone: str | None = None, progress: Progress = silent) -> TENet:
    """The network that `train` gives with no other option, kept in the cache."""
    recipe = Recipe.of(backbone or images.backbone)
    images.provide(progress)
    with filling(cache_folder() / "networks" / _run_name(images, recipe)) as folder:
        if not (folder / FILE_NAME).exists():
            _train(images, recipe, folder, ALONE, progress)
    return load_network(folder)


def evaluate(
    network: TENet, images: ImageSet, processes: ProcessGroup = ALONE, progress: Progress = silent
) -> dict[str, Any]:
    """Held-out scores, beside those of always guessing the commonest labels and of knowing the answer."""
    count, words, paper = len(images.classes), network.design.words, network.design.paper
    labels, chunks = Labels(images.held_out, count, words, paper=paper), chunks_of(len(images.held_out))
    commonest = Labels(images.training, count, words, paper=paper).frequencies()
    store = FeatureStore(network, images.held_out)
    store.fill(chunks, processes, progress)
    guesses = ((commonest.expand(len(chunk), -1), labels.of(chunk)) for chunk in chunks)
    return {
        **score(((logits, labels.of(chunk)) for chunk, logits in logits_of(store, chunks)), count).to_dict(),
        "most_frequent": score(guesses, count).to_dict(),
        "best_possible": score(((labels.of(chunk),) * 2 for chunk in chunks), count).to_dict(),
    }


@torch.no_grad()
def logits_of(store: FeatureStore, chunks: list[range]) -> Iterator[tuple[range, torch.Tensor]]:
    for chunk, features in store.read(chunks):
        yield chunk, store.network.heads(features.to(store.network.device)).cpu()


def _image_set(name: str, data_dir: str | Path | None) -> ImageSet:
    from xaikit.plugins.registry import Registry

    images = Registry.installed().load("dataset", name)(None if data_dir is None else Path(data_dir))
    if not isinstance(images, ImageSet):
        raise XaikitError(f"{name} is a table; TENet trains on images, such as coco or shapes")
    return images


def _run_name(images: ImageSet, recipe: Recipe) -> str:
    annotations = fingerprint([(photo.classes, photo.captions) for photo in images.training])
    return fingerprint((STATE_SINCE, recipe, images.classes, annotations), images.training)


def _train(
    images: ImageSet, recipe: Recipe, folder: Path, processes: ProcessGroup, progress: Progress
) -> Trained:
    started = time.perf_counter()
    # Whatever can be found wrong at once is found before hours of training.
    state_file = folder / f"resume-{_run_name(images, recipe)}.safetensors"
    fingerprint("", images.held_out)
    files = [folder / FILE_NAME, folder / "metrics.json"]
    for path in files:
        check_writable(path)
    if not recipe.pretrained and processes.leads:
        logging.getLogger("xaikit").warning(f"Training the {recipe.backbone} backbone from random weights.")

    words = build_vocabulary(images.training, keep_stop_words=recipe.keep_stop_words, paper=recipe.paper)
    labels = Labels(images.training, len(images.classes), words, paper=recipe.paper)
    design = Design(
        recipe.backbone, recipe.size, images.classes, words, 0 if recipe.full else PROTOTYPES, recipe.paper
    )
    with repeatable_training(device := best_device()):
        seed_generators(recipe.seed, device)
        network = TENet(design, pretrained=recipe.pretrained).to(device).eval()
        network.check_backbone()
        if recipe.full:
            with using_threads(network.threads):
                finetune(
                    network,
                    images.training,
                    labels,
                    recipe,
                    state_file=state_file,
                    processes=processes,
                    progress=progress,
                )
        else:
            store = FeatureStore(network, images.training)
            store.learn_prototypes(processes, progress)
            store.fill(chunks_of(len(labels)), processes, progress)
            fit_heads(store, labels, recipe.epochs, progress)
    metrics = {
        "format_version": METRICS_VERSION,
        **evaluate(network, images, processes, progress),
        "dataset": {"name": images.name, "training": len(labels), "held_out": len(images.held_out)},
        "vocabulary": len(words),
        "recipe": asdict(recipe),
        "seconds": time.perf_counter() - started,
    }
    if processes.leads:
        with replacing_all(files) as (checkpoint, scores):
            checkpoint.write_bytes(network_bytes(network))
            scores.write_text(json.dumps(metrics, indent=2), encoding="utf-8")
        state_file.unlink(missing_ok=True)
    return Trained(network, metrics, folder)
