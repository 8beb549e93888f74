"""COCO 2017 (Lin et al., 2014), from a folder or from its public host."""

import os
from functools import partial
from pathlib import Path

from xaikit.data.cache import cache_folder
from xaikit.data.images.annotations import ImageSet
from xaikit.data.images.downloads import Archive, fetch

HOST = "http://images.cocodataset.org"

# COCO publishes no checksums. These are the ones that torchvision's prototype COCO data set pinned.
ARCHIVES = {
    "annotations/annotations_trainval2017.zip": (
        252_907_541,
        "113a836d90195ee1f884e704da6304dfaaecff1f023f49b6ca93c4aaae470268",
    ),
    "zips/val2017.zip": (815_585_330, "4f7e2ccb2866ec5041993c9cf2a952bbed69647b115d0f74da7ce8f4bef82f05"),
    "zips/train2017.zip": (
        19_336_861_798,
        "69a8bb58ea5f8f99d24875f21416de2e9ded3178e903f1f7603e283b9e06d929",
    ),
}


def coco(data_dir: Path | None = None) -> ImageSet:
    if data_dir is not None:
        return ImageSet("coco", Path(data_dir).expanduser())
    folder = cache_folder() / "coco"
    host = os.environ.get("XAIKIT_COCO_MIRROR", HOST).rstrip("/")
    archives = [Archive(f"{host}/{path}", *pinned) for path, pinned in ARCHIVES.items()]
    return ImageSet("coco", folder, provide=partial(fetch, archives, folder))
