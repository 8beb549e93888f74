import re
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from xaikit import XaikitError
from xaikit.data.images.annotations import ImageSet, Photo
from xaikit.data.images.coco import coco
from xaikit.data.images.masks import class_mask
from xaikit.data.images.pixels import read_image, read_pixels
from xaikit.data.images.regions import median_colour, region_sums, superpixels
from xaikit.data.images.shapes import generate

ORIENTATION = 0x0112


def half_dark():
    """24 wide and 16 high, dark on the left."""
    pixels = np.full((16, 24, 3), 200, np.uint8)
    pixels[:, :8] = 40
    return Image.fromarray(pixels)


def save_on_its_side(path):
    exif = Image.Exif()
    exif[ORIENTATION] = 6
    half_dark().transpose(Image.Transpose.ROTATE_90).save(path, exif=exif)
    return path


@pytest.mark.parametrize(
    ("mode", "suffix"), [("L", "jpg"), ("CMYK", "jpg"), ("CMYK", "tif"), ("RGBA", "png"), ("LA", "png")]
)
def test_every_colour_mode_gives_the_same_picture(tmp_path, mode, suffix):
    half_dark().convert(mode).save(path := tmp_path / f"a.{suffix}")
    assert np.asarray(read_image(path), float) == pytest.approx(np.asarray(half_dark(), float), abs=3)


def test_sixteen_bit_grey_is_scaled_and_not_clipped(tmp_path):
    Image.fromarray(np.asarray(half_dark().convert("L"), np.uint16) * 257).save(path := tmp_path / "a.png")
    assert read_image(path) == half_dark()


def test_what_is_transparent_is_white():
    assert (read_pixels([Image.new("RGBA", (4, 4), (9, 9, 9, 0))], 4) == 255).all()


def test_a_photograph_stored_on_its_side_is_turned_upright(tmp_path):
    assert np.array_equal(read_image(save_on_its_side(tmp_path / "a.png")), half_dark())


@pytest.mark.parametrize(("size", "box"), [((24, 16), [0, 0, 8, 16]), ((16, 24), [0, 16, 16, 8])])
def test_a_mask_follows_the_turn_whichever_way_it_was_annotated(tmp_path, size, box):
    photo = Photo(save_on_its_side(tmp_path / "a.png"), size, (1,), (), ({"category_id": 1, "bbox": box},))
    assert np.array_equal(class_mask(photo, 1, 24), read_pixels([photo.path], 24)[0, ..., 0] < 120)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("size", [(24, 16), (16, 16)])
def test_a_mask_follows_every_turn_and_mirroring(tmp_path, orientation, size):
    stored, exif = Image.new("RGB", size, "white"), Image.Exif()
    stored.paste("black", (0, 0, 8, 4))
    exif[ORIENTATION] = orientation
    stored.save(path := tmp_path / "a.png", exif=exif)
    photo = Photo(path, size, (1,), (), ({"category_id": 1, "bbox": [0, 0, 8, 4]},))
    assert np.mean(class_mask(photo, 1, 48) != (read_pixels([path], 48)[0, ..., 0] < 128)) < 0.01


@pytest.mark.parametrize("counts", [[3, 40, 2, 1, 18], "3X12iN`0"])
def test_run_lengths_go_down_the_columns_plain_or_compressed(tmp_path, counts):
    Image.new("RGB", (8, 8)).save(path := tmp_path / "a.png")
    outline = {"category_id": 1, "segmentation": {"counts": counts, "size": [8, 8]}}
    mask = class_mask(Photo(path, (8, 8), (1,), (), (outline,)), 1, 8)
    assert np.flatnonzero(mask.T).tolist() == [*range(3, 43), 45]


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b"<html>"])
def test_a_corrupt_image_is_named(tmp_path, damage):
    Image.effect_noise((64, 64), 50).save(path := tmp_path / "broken.jpg")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(XaikitError, match=r"cannot read the image .*broken\.jpg"):
        read_image(path)


@pytest.mark.parametrize("name", ["instances_train2017", "captions_train2017", "instances_val2017"])
@pytest.mark.parametrize("text", ['{"images": [', "[]", "{}", '{"annotations": [{}], "images": 3}', None])
def test_a_corrupt_or_missing_annotation_file_is_named(few_shapes, tmp_path, name, text):
    path = shutil.copytree(few_shapes.folder / "annotations", tmp_path / "annotations") / f"{name}.json"
    path.unlink() if text is None else path.write_text(text)
    with pytest.raises(XaikitError, match=name):
        _ = ImageSet("mine", tmp_path).training


def test_a_byte_order_mark_and_ids_as_text_change_nothing(few_shapes, tmp_path):
    for path in shutil.copytree(few_shapes.folder / "annotations", tmp_path / "annotations").iterdir():
        path.write_text(re.sub(r'_id": (\d+)', r'_id": "\1"', path.read_text()), encoding="utf-8-sig")
    for found, clean in zip(ImageSet("mine", tmp_path).held_out, few_shapes.held_out, strict=True):
        assert (found.classes, found.captions) == (clean.classes, clean.captions)


def test_splits_that_name_a_class_differently_are_refused(few_shapes, tmp_path):
    path = (
        shutil.copytree(few_shapes.folder / "annotations", tmp_path / "annotations")
        / "instances_train2017.json"
    )
    path.write_text(path.read_text().replace("star", "sun"))
    with pytest.raises(XaikitError, match=r"instances_train2017.*category 4"):
        _ = ImageSet("mine", tmp_path).training


def test_a_shapes_masks_cover_exactly_its_bright_pixels(few_shapes):
    assert any(not photo.classes for photo in few_shapes.training)
    for photo in few_shapes.held_out:
        masks = [class_mask(photo, label, 64) for label in range(len(few_shapes.classes))]
        assert tuple(np.flatnonzero(np.any(masks, axis=(1, 2)))) == photo.classes
        assert np.array_equal(np.any(masks, axis=0), read_pixels([photo.path], 64)[0].max(axis=2) > 150)


def test_generating_never_overwrites_a_users_annotations(tmp_path):
    (tmp_path / "annotations").mkdir()
    generate(tmp_path, {"train2017": 2})
    assert [path.name for path in tmp_path.rglob("*")] == ["annotations"]


def test_real_coco_masks_have_the_annotated_areas(shared_data):
    images = coco(shared_data / "coco")
    assert (len(images.classes), len(images.training), len(images.held_out)) == (91, 1186, 150)
    ratios = [
        class_mask(photo, one["category_id"], 400).mean() * np.prod(photo.size) / one["area"]
        for photo in images.held_out[:60]
        for one in photo.outlines
        if one["area"] > 5000 and sum(o["category_id"] == one["category_id"] for o in photo.outlines) == 1
    ]
    assert len(ratios) > 20
    assert ratios == pytest.approx(np.ones(len(ratios)), abs=0.2)


@given(st.integers(8, 40), st.integers(8, 40), st.sampled_from([1, 3, 4]), st.integers(2, 12), st.booleans())
def test_any_image_is_cut_into_exactly_the_regions_asked_for(height, width, channels, count, blank):
    image = np.random.default_rng(height).normal(size=(channels, height, width)) * (not blank)
    regions = superpixels(image, count)
    assert [ndimage.label(regions == region)[1] for region in range(regions.max() + 1)] == [1] * count
    assert region_sums(image[:1], regions[None]).sum() == pytest.approx(image[0].sum())


@pytest.mark.parametrize(("height", "width"), [(3, 4), (1, 200), (200, 1), (2, 7)])
def test_the_thinnest_images_are_cut_too(height, width):
    assert len(np.unique(superpixels(np.random.default_rng(0).random((3, height, width))))) == 12
    with pytest.raises(XaikitError, match="too small"):
        superpixels(np.ones((3, height, width)), height * width + 1)


def test_regions_follow_the_edges_of_objects(few_shapes):
    for photo in few_shapes.held_out[:20]:
        regions = superpixels(np.moveaxis(read_pixels([photo.path], 64)[0], 2, 0))
        for label in photo.classes:
            mask = class_mask(photo, label, 64)
            inside = (ndimage.mean(mask, regions, range(12)) > 0.5)[regions]
            assert (inside & mask).sum() > 0.9 * (inside | mask).sum()


@given(st.integers(1, 3), st.integers(1, 3), st.integers(1, 5))
def test_the_median_colour_equals_numpys(count, channels, side):
    images = np.random.default_rng(side).normal(size=(count, channels, side, side))
    assert median_colour(images) == pytest.approx(np.median(images, axis=(0, 2, 3)))
    assert np.array_equal(images, np.random.default_rng(side).normal(size=images.shape))
