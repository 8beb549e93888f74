"""The image explainers on a GPU, beside bare Captum and bare forward passes.

    python benchmarks/images/gpu.py [--model resnet50] [--images 32] [--pretrained]

Both sides start from a NumPy batch and end with NumPy values, under torch's default precision. "explainer"
is the explainer's own time, which a comparison reports. "explain" is the whole of `xaikit.explain`, which
also tries the model out, finds each image's class and cuts the regions. Captum's LIME and KernelSHAP get
the same regions, large batches, and the samples that the stock libraries need for xaikit's error.
"""

import argparse
import time
from functools import partial

import numpy as np
import timm
import torch
from captum import attr

import xaikit
from xaikit.plugins.registry import Registry

CAPTUM_SAMPLES = {"lime": 256, "shap": 1000}
BATCH = 256


def median_seconds(work, repeats):
    work()
    times = []
    for _ in range(repeats):
        torch.cuda.synchronize()
        started = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - started)
    return np.median(times)


class Timed:
    """An explainer that notes its own seconds."""

    def __init__(self, name):
        explainer = Registry.installed().load("explainer", name)()
        self.explainer = explainer.for_images() if hasattr(explainer, "for_images") else explainer
        self.traits, self.seconds = self.explainer.traits, []
        self.finds_the_class = getattr(self.explainer, "finds_the_class", False)

    def explain(self, case):
        started = time.perf_counter()
        explanation = self.explainer.explain(case)
        self.seconds.append(time.perf_counter() - started)
        return explanation


def captum_maps(name, model, images, targets):
    inputs = torch.from_numpy(images).cuda()
    if name == "saliency":
        maps = attr.Saliency(model).attribute(inputs.requires_grad_(), targets)
    elif name == "gradcam":
        coarse = attr.LayerGradCam(model, model.layer4).attribute(inputs, targets, relu_attributions=True)
        maps = attr.LayerAttribution.interpolate(coarse, inputs.shape[2:], "bilinear")
    else:
        maps = attr.IntegratedGradients(model).attribute(inputs, target=targets, internal_batch_size=BATCH)
    return maps.detach().sum(dim=1).cpu().numpy()


def captum_regions(name, model, images, targets, regions):
    method = (attr.Lime if name == "lime" else attr.KernelShap)(lambda batch: model(batch).softmax(dim=1))
    for image, target, labels in zip(images, targets, regions, strict=True):
        method.attribute(
            torch.from_numpy(image[None]).cuda(),
            target=target,
            feature_mask=torch.from_numpy(labels[None, None]).long().cuda(),
            n_samples=CAPTUM_SAMPLES[name],
            perturbations_per_eval=BATCH,
        )


@torch.no_grad()
def forward_passes(model, batch, count):
    for start in range(0, count, len(batch)):
        model(batch[: count - start])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="resnet50")
    parser.add_argument("--images", type=int, default=32)
    parser.add_argument("--pretrained", action="store_true")
    options = parser.parse_args()
    torch.manual_seed(0)
    model = timm.create_model(options.model, pretrained=options.pretrained).cuda().eval()
    images = torch.nn.functional.interpolate(
        torch.randn(options.images, 3, 12, 12), 224, mode="bicubic"
    ).numpy()
    with torch.no_grad():
        targets = model(torch.from_numpy(images).cuda()).argmax(dim=1)
    print(torch.cuda.get_device_name(), "and torch", torch.__version__)

    for name in ("saliency", "gradcam", "integrated-gradients", "lime", "shap"):
        repeats, timed = 15 if name in ("saliency", "gradcam") else 3, Timed(name)
        whole = median_seconds(partial(xaikit.explain, model, images, explainer=timed), repeats)
        own = np.median(timed.seconds[1:])
        if name in CAPTUM_SAMPLES:
            calls = []
            with model.register_forward_hook(lambda _, inputs, __, to=calls: to.append(len(inputs[0]))):
                regions = xaikit.explain(model, images, explainer=name).regions
            batch = torch.randn(BATCH, *images.shape[1:], device="cuda")
            bare = median_seconds(partial(forward_passes, model, batch, sum(calls)), repeats)
            few = max(len(images) // 8, 1)
            peer = partial(captum_regions, name, model, images[:few], targets[:few], regions[:few])
            theirs = median_seconds(peer, 1) * len(images) / few
            beside = f"{sum(calls):,} bare passes {bare:.3f} s; Captum {theirs:.2f} s ({theirs / whole:.1f}x)"
        else:
            bare = median_seconds(partial(captum_maps, name, model, images, targets), repeats)
            beside = f"Captum {bare:.4f} s"
        print(f"{name}: explainer {own:.4f} s ({own / bare:.2f}x),", end=" ")
        print(f"explain {whole:.4f} s ({whole / bare:.2f}x); {beside}")


if __name__ == "__main__":
    main()
