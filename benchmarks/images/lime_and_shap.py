"""Image `lime` plus `shap` beside the stock libraries, at equal error.

    python benchmarks/images/lime_and_shap.py MODEL IMAGE_FOLDER [--images N] [--tables DIR]

All sides get the same network at the same precision, the same regions and the same colour for hidden ones.
The truth comes from all 4,096 coalitions of each image: exact Shapley values, and LIME with unlimited
samples. Each stock library is given the most samples at which its mean error is still above xaikit's, and
both are then timed on the network.
"""

import argparse
import logging
import time
from contextlib import redirect_stderr
from dataclasses import replace
from io import StringIO
from pathlib import Path

import numpy as np
from lime.lime_image import LimeImageExplainer
from shap import KernelExplainer

from xaikit.core.modality import RunConfig
from xaikit.data.images.pixels import image_files
from xaikit.data.images.regions import REGIONS
from xaikit.explainers.neural.lime import ImageLime
from xaikit.explainers.neural.shap import ImageShap
from xaikit.modalities.image.case import ImageReader, image_case
from xaikit.models.image.coalitions import every_coalition, numbered, value_weights
from xaikit.models.image.image_model import ImageModel
from xaikit.models.image.region_game import RegionGame

SEEDS = range(3)
BUDGETS = (64, 96, 128, 192, 256, 384, 512, 768, 1000, 1500, 2000, 3000, 4000)
EVERY = every_coalition(REGIONS)


def stock_lime(image, regions, fill, predict, samples, seed):
    with redirect_stderr(StringIO()):
        found = LimeImageExplainer(random_state=seed, feature_selection="none").explain_instance(
            image, predict, hide_color=fill, num_samples=samples, segmentation_fn=lambda _: regions
        )
    return [weight for _, weight in sorted(found.local_exp[0])]


def stock_shap(worth, samples, seed):
    np.random.seed(seed)  # noqa: NPY002
    library = KernelExplainer(worth, np.zeros((1, REGIONS)))
    return library.shap_values(np.ones(REGIONS), nsamples=samples, l1_reg=False, silent=True)


def looked_up(table):
    return lambda shown: table[numbered(shown)]


def stock_on_table(name, table, samples, seed):
    """The library's answer with no network: the image is one pixel for each region."""
    if name == "shap":
        return stock_shap(looked_up(table), samples, seed)
    strip, regions = np.ones((1, REGIONS, 3)), np.arange(REGIONS)[None]
    return stock_lime(strip, regions, 0, lambda b: looked_up(table)(b[:, 0, :, 0])[:, None], samples, seed)


def stock_on_network(case, row, samples):
    image, regions, fill = case.rows[row], case.regions[row], case.background[0]

    def predict(batch):
        return case.model.evaluate(batch)[:, case.outputs[row]]

    def worth(shown):
        parts = np.array_split(shown > 0.5, -(-len(shown) // 64))
        return np.concatenate([predict(np.where(part[:, regions][:, None], image, fill)) for part in parts])

    def channels_last(batch):
        return predict(batch.transpose(0, 3, 1, 2))[:, None]

    stock_lime(image.transpose(1, 2, 0), regions, fill[:, 0, 0], channels_last, samples["lime"], 0)
    stock_shap(worth, samples["shap"], 0)


def error(found, truth):
    return np.mean(np.linalg.norm(np.array(found) - truth, axis=-1) / np.linalg.norm(truth, axis=-1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=3)
    parser.add_argument("--tables", type=Path, help="keep each image's 4,096 outputs here between runs")
    options = parser.parse_args()
    logging.getLogger("shap").setLevel(logging.ERROR)
    reader, files = ImageReader.of(options.model), image_files(options.folder)
    images = reader.images(files[: options.images])
    case = image_case(reader, images, reader.images(files[:4]), RunConfig())

    tables = []
    for row in range(len(images)):
        kept = options.tables and options.tables / f"{Path(options.model).name}-{row}.npy"
        tables.append(np.load(kept) if kept and kept.exists() else RegionGame.of(case, row).explained(EVERY))
        if kept:
            np.save(kept, tables[-1])
    truth = dict(zip(("lime", "shap"), np.split(tables @ value_weights(REGIONS), 2, axis=1), strict=True))

    ours, seconds = {"lime": [], "shap": []}, []
    for seed in SEEDS:
        fresh = replace(case, model=ImageModel.of(reader.model, images[0]), seed=seed)
        started = time.process_time()
        for name, explainer in ("lime", ImageLime()), ("shap", ImageShap()):
            ours[name].append((explanation := explainer.explain(fresh)).values)
            print(f"{name}, seed {seed}: {explanation.method}")
        seconds.append(time.process_time() - started)

    samples = {}
    for name, exact in truth.items():
        samples[name], reached = BUDGETS[0], float("nan")
        for budget in BUDGETS:
            found = error([[stock_on_table(name, t, budget, seed) for t in tables] for seed in SEEDS], exact)
            if found <= error(ours[name], exact):
                break
            samples[name], reached = budget, found
        print(
            f"{name}: error {error(ours[name], exact):.4f}; stock {reached:.4f} with {samples[name]} samples"
        )

    started = time.process_time()
    for row in range(len(images)):
        stock_on_network(case, row, samples)
    theirs, own = (time.process_time() - started) / len(images), np.median(seconds) / len(images)
    print(f"CPU seconds an image: xaikit {own:.3f}, stock {theirs:.3f}; {theirs / own:.1f} times faster")


if __name__ == "__main__":
    main()
