"""The explainers that need torch, on a small TENet and on ResNet-18 at 224 pixels, and training."""

import os
import tempfile
from functools import partial

import xaikit
from features.feature import Feature, scaled
from features.inputs import CHECKPOINT

BACKBONE = "resnet18"
COMPARE = "compare --dataset shapes --data-dir {folder}/shapes --model {checkpoint} --rows {images} --jobs 1"
COMPARE += " --out {folder}/out --force --explainers "
TRAIN = f"train --dataset shapes --data-dir {{folder}}/shapes --backbone {BACKBONE} --out {{folder}}/out"


def _tiny(folder):
    """The network, the images, and the peer's best batch size."""
    from xaikit.modalities.image.case import ImageReader

    network = xaikit.load_network(CHECKPOINT)
    return network, ImageReader.of(network).images(folder / "shapes" / "val2017"), 16


def _resnet(folder):
    import timm

    from xaikit.modalities.image.case import ImageReader

    network = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    return network, ImageReader.of(network).images(folder / "shapes" / "val2017"), 4


def _timed(work, explainer, images):
    """Integrated gradients take seconds on each large image, so a few stand for all."""
    is_slow = explainer == "integrated-gradients" and images.shape[-1] > 64
    return partial(scaled, work, images, 2) if is_slow else partial(work, images)


def explain(explainer, load, folder):
    network, images, _ = load(folder)
    return _timed(partial(xaikit.explain, network, explainer=explainer, jobs=1), explainer, images)


def captum(explainer, load, folder, *, pooled):
    """Each image's map for its likeliest class. With `pooled`, also its sums over SLIC's regions."""
    import numpy as np
    import torch
    from captum import attr
    from skimage.segmentation import slic

    network, images, batch_size = load(folder)
    is_tenet = hasattr(network, "design")
    layer = network.backbone.layers if is_tenet else network.layer4

    def logits(batch):
        return network(batch)[:, : len(network.design.classes) if is_tenet else None]

    def likeliest(batch):
        return logits(batch).amax(dim=1)

    def maps_of(batch):
        if explainer == "saliency":
            return attr.Saliency(likeliest).attribute(batch.requires_grad_())
        if explainer == "gradcam":
            coarse = attr.LayerGradCam(likeliest, layer).attribute(batch, relu_attributions=True)
            return attr.LayerAttribution.interpolate(coarse, batch.shape[2:], "bilinear")
        with torch.no_grad():
            targets = logits(batch).argmax(dim=1)
        return attr.IntegratedGradients(logits).attribute(
            batch, target=targets, internal_batch_size=batch_size
        )

    def work(images):
        maps = torch.cat(
            [maps_of(batch).detach().sum(dim=1) for batch in torch.tensor(images).split(batch_size)]
        )
        for image, heat in zip(images, maps.numpy(), strict=True) if pooled else ():
            np.bincount(slic(image, 12, channel_axis=0).ravel(), heat.ravel())

    return _timed(work, explainer, images)


def train(folder):
    def work():
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["XAIKIT_CACHE"] = scratch  # or the second call would find the first one's features
            xaikit.train(xaikit.ImageSet("shapes", folder / "shapes"), backbone=BACKBONE, out=scratch)

    return work


def plain_training(folder):
    from fast_mode import plain_loop

    def work():
        plain_loop(xaikit.ImageSet("shapes", folder / "shapes"), BACKBONE, 1e-3)

    return work


def _against_captum(explainer):
    """xaikit's work is the same in a row with "-maps", where the peer does less."""
    for network, load in ("", _tiny), ("-resnet18", _resnet):
        ours, peer = partial(explain, explainer, load), partial(captum, explainer, load)
        command = "" if network else COMPARE + explainer
        yield explainer + network, Feature(ours, command, "Captum + SLIC", partial(peer, pooled=True))
        yield f"{explainer}{network}-maps", Feature(ours, "", "Captum", partial(peer, pooled=False))


FEATURES = dict(
    row for name in ("saliency", "integrated-gradients", "gradcam") for row in _against_captum(name)
)
FEATURES["tenet"] = Feature(partial(explain, "tenet", _tiny), COMPARE + "tenet")
FEATURES["train"] = Feature(train, TRAIN, "a plain loop", plain_training)
