"""`xaikit train` from an empty cache, beside a plain 20-epoch loop over the same frozen backbone.

    python benchmarks/images/fast_mode.py COCO_FOLDER [--backbone NAME] [--images N] [--rate R]

The plain loop is float32, with batches of 32 and Adam at 0.001. It passes each image through the backbone
once, and keeps the features for the later epochs.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import torch

from xaikit.data.images.annotations import ImageSet
from xaikit.data.images.pixels import read_pixels
from xaikit.tenet.network import Design, TENet, loss
from xaikit.tenet.recipe import Recipe
from xaikit.tenet.scores import Accuracy, score
from xaikit.tenet.training import train
from xaikit.tenet.vocabulary import Labels, build_vocabulary

EPOCHS = 20


def plain_loop(images: ImageSet, backbone: str, rate: float) -> tuple[float, Accuracy]:
    started = time.perf_counter()
    torch.manual_seed(0)
    recipe, words, count = Recipe.of(backbone), build_vocabulary(images.training), len(images.classes)
    design = Design(recipe.backbone, recipe.size, images.classes, words)
    network = TENet(design, pretrained=True, mixed=False).eval()
    network.backbone.requires_grad_(False)
    optimiser = torch.optim.Adam([p for p in network.parameters() if p.requires_grad], rate)

    def features(photos):
        pixels = read_pixels([photo.path for photo in photos], recipe.size)
        return network.look(torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255)[0]

    labels = Labels(images.training, count, words)
    kept = torch.empty(len(labels), network.backbone.width)
    for epoch in range(EPOCHS):
        for batch in torch.randperm(len(labels)).split(32):
            if epoch == 0:
                kept[batch] = features([images.training[place] for place in batch])
            optimiser.zero_grad()
            loss(network.heads(kept[batch]), labels.of(batch.tolist()), count).mean().backward()
            optimiser.step()
    truth = Labels(images.held_out, count, words)
    batches = (
        (network.heads(features([images.held_out[place] for place in batch])), truth.of(batch.tolist()))
        for batch in torch.arange(len(truth)).split(32)
    )
    scores = score(batches, count)
    return time.perf_counter() - started, scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--backbone", default="dinov2_small")
    parser.add_argument("--images", type=int, help="train on the first N only")
    parser.add_argument("--rate", type=float, default=1e-3, help="Adam's, in the plain loop")
    options = parser.parse_args()
    images = ImageSet("coco", options.folder)
    vars(images)["training"] = images.training[: options.images]
    # Imports and the download of the weights are charged to neither.
    build_vocabulary(images.training)
    TENet(Design(options.backbone, Recipe.of(options.backbone).size, ("a",), ("b",)), pretrained=True)

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XAIKIT_CACHE"] = scratch
        ours = train(images, backbone=options.backbone, out=scratch).metrics
    print(
        f"fast mode   {ours['seconds']:7.1f} s  classes {ours['task']:.3f}  words {ours['explanation']:.3f}",
        flush=True,
    )
    seconds, theirs = plain_loop(images, options.backbone, options.rate)
    print(f"plain loop  {seconds:7.1f} s  classes {theirs.task:.3f}  words {theirs.explanation:.3f}")
    print(f"{seconds / ours['seconds']:.1f} times sooner")


if __name__ == "__main__":
    main()
