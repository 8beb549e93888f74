"""The explainers that need torch, on a small TENet, and training."""

import os
import tempfile
import time
from functools import partial

import xaikit
from features.feature import Feature, Seconds
from features.inputs import CHECKPOINT

BACKBONE = "resnet18"
COMPARE = "compare --dataset shapes --data-dir {folder}/shapes --model {checkpoint} --rows {images} --jobs 1"
TRAIN = f"train --dataset shapes --data-dir {{folder}}/shapes --backbone {BACKBONE} --out {{folder}}/out"


def _network_and_images(folder):
    from xaikit.data.pixels import image_files
    from xaikit.harness.images.case import as_images

    network = xaikit.load_network(CHECKPOINT)
    return network, as_images(image_files(folder / "shapes" / "val2017"), network)


def explain(explainer, folder):
    return partial(xaikit.explain, *_network_and_images(folder), explainer=explainer, jobs=1)


def captum(explainer, folder):
    """Maps alone, without the regions that xaikit finds and pools them into."""
    import torch
    from captum import attr

    network, images = _network_and_images(folder)
    layer = [module for module in network.backbone.modules() if isinstance(module, torch.nn.Conv2d)][-1]
    attribute = {
        "saliency": attr.Saliency(network).attribute,
        "integrated-gradients": partial(attr.IntegratedGradients(network).attribute, internal_batch_size=64),
        "gradcam": attr.LayerGradCam(network, layer).attribute,
    }[explainer]
    return lambda: [attribute(batch.requires_grad_(), target=0) for batch in torch.tensor(images).split(16)]


def train(folder):
    def work():
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["XAIKIT_CACHE"] = scratch  # or the second call would find the first one's features
            xaikit.train(xaikit.ImageSet("shapes", folder / "shapes"), backbone=BACKBONE, out=scratch)

    return work


def plain_training(folder):
    from fast_mode import plain_loop

    def work():
        wall, cpu = time.perf_counter(), time.process_time()
        charged, _ = plain_loop(xaikit.ImageSet("shapes", folder / "shapes"), BACKBONE, 1e-3, replay=True)
        return Seconds(charged * (time.process_time() - cpu) / (time.perf_counter() - wall))  # from wall time

    return work


def _explainer(name):
    ours, command = partial(explain, name), f"{COMPARE} --out {{folder}}/out --explainers {name}"
    return (
        Feature(ours, command) if name == "tenet" else Feature(ours, command, "Captum", partial(captum, name))
    )


FEATURES = {name: _explainer(name) for name in ("saliency", "integrated-gradients", "gradcam", "tenet")}
FEATURES["train"] = Feature(train, TRAIN, "a plain loop", plain_training)
