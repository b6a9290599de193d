"""Each export, as its real consumers read it."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import supervision as sv
import yaml
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from mmdet.datasets import CocoDataset, XMLDataset
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from shapely import Polygon, clip_by_rect

from ait_osd import OneShotInferencer, label
from ait_osd.datasets import SplitDataset
from ait_osd.io.labels.writers.polygons import outline, pieces
from ait_osd.structures.masks import CroppedMask
from tests.blobs import BLUE, CONFIG, RED, assert_same_boxes, painted, swatch
from tests.scenes import LAYOUTS, scene, thing
from tests.support import ROOT, TOY, command

BOXES = [(20, 30, 80, 70), (120, 10, 190, 90)]
PICTURE = painted((200, 100), BOXES, [RED, BLUE])
FILES = ["a/same.png", "a/same.TIFF", "b/same.png", "a_same.bmp", "Été @ 1=2.JPG", "turned.jpg", "phone.heic"]
EVERY_FORMAT = "--format", "yolo", "--format", "voc", "--format", "csv"


@pytest.fixture
def photos(call):
    for name in FILES[:-1]:
        Path("photos", name).parent.mkdir(exist_ok=True)
        PICTURE.save(f"photos/{name}", quality=98) if name.endswith("JPG") else PICTURE.save(f"photos/{name}")
    shutil.copy(ROOT / "tests/io/heic/blobs.heic", "photos/phone.heic")
    exif = Image.Exif()
    exif[0x0112] = 6
    PICTURE.transpose(Image.Transpose.ROTATE_90).save("photos/turned.jpg", exif=exif, quality=98)
    painted((200, 100), []).save("photos/empty.png")


def read_yolo(**options):
    return sv.DetectionDataset.from_yolo("out/yolo/images", "out/yolo/labels", "out/yolo/data.yaml", **options)


def read_voc():
    return sv.DetectionDataset.from_pascal_voc("out/voc/JPEGImages", "out/voc/Annotations")


def test_supervision_sees_the_boxes_on_the_objects(photos, detect):
    assert detect(*EVERY_FORMAT) == 0
    coco = sv.DetectionDataset.from_coco("photos", "out/detections.json")
    for dataset in (read_yolo(), read_voc(), coco):
        assert sorted(map(len, dataset.annotations.values())) == [0] + [2] * len(FILES)
        for path, found in dataset.annotations.items():
            if len(found):
                order = found.xyxy[:, 0].argsort()
                assert [dataset.classes[i] for i in found.class_id[order]] == ["red", "blue"]
                assert_same_boxes(found.xyxy, BOXES, tolerance=2)
                if dataset is not coco:  # the copies need neither EXIF nor a plugin
                    assert Image.open(path).getpixel((50, 50)) == pytest.approx(RED, abs=12)


def test_mmdetection_reads_coco_and_voc(photos, detect):
    assert detect("--format", "voc") == 0
    classes = dict(classes=("red", "blue"))
    coco = CocoDataset(ann_file="out/detections.json", data_prefix=dict(img="photos"), metainfo=classes)
    voc = XMLDataset(
        ann_file="out/voc/ImageSets/Main/all.txt", data_prefix=dict(sub_data_root="out/voc"), metainfo=classes
    )
    for dataset in (coco, voc):
        images = list(map(dataset.get_data_info, range(len(dataset))))
        assert all(Path(image["img_path"]).exists() for image in images)
        assert sum(len(image["instances"]) for image in images) == 2 * len(FILES)
        assert_same_boxes([item["bbox"] for item in images[0]["instances"]], BOXES, tolerance=2)


def test_masks_as_run_lengths_and_polygons(call, detect):
    PICTURE.save("photos/one.png")
    assert detect("--masks", "--format", "yolo") == 0
    coco, [polygons] = COCO("out/detections.json"), read_yolo(force_masks=True).annotations.values()
    [runs] = sv.DetectionDataset.from_coco("photos", "out/detections.json", force_masks=True).annotations.values()
    for index, colour in enumerate([RED, BLUE]):
        truth = (np.array(PICTURE) == colour).all(2)
        np.testing.assert_array_equal(coco.annToMask(coco.anns[index + 1]), truth)
        np.testing.assert_array_equal(np.asarray(runs.mask[index]), truth)
        assert (np.asarray(polygons.mask[index]) != truth).sum() < 0.03 * truth.sum()


@given(arrays(bool, st.tuples(st.integers(1, 7), st.integers(1, 7))))
def test_a_cropped_mask_encodes_as_the_whole_one_does(mask):
    cropped = CroppedMask.from_json(CroppedMask.of(mask).to_json())
    assert cropped.rle(*mask.shape)["counts"].encode() == coco_mask.encode(np.asfortranarray(mask, np.uint8))["counts"]


def test_a_mask_in_pieces_is_one_polygon():
    mask = np.zeros((60, 90), bool)
    mask[5:30, 5:30] = mask[20:55, 50:85] = True
    filled = sv.polygon_to_mask(outline(CroppedMask.of(mask)), (90, 60)) > 0
    assert filled[mask].all()
    assert (filled & ~mask).sum() <= 21  # the bridge


@given(
    size=st.tuples(st.integers(40, 900), st.integers(40, 900)), place=st.tuples(st.floats(0, 0.7), st.floats(0, 0.7))
)
def test_a_box_comes_through_resizing_and_every_export(tmp_path_factory, size, place):
    x, y = (round(share * side) for share, side in zip(place, size, strict=True))
    box, finder = (x, y, x + round(0.3 * size[0]), y + round(0.3 * size[1])), OneShotInferencer(CONFIG)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("export"))
        painted(size, [box]).save("photo.bmp")
        label(
            finder, "photo.bmp", finder.encode(swatch(RED)), "out", formats=["yolo", "voc", "csv"], draw=False, tile=0
        )
        [row] = csv.DictReader(Path("out/detections.csv").read_text().splitlines())
        found = [[float(row[key]) for key in ("x0", "y0", "x1", "y1")]]
        assert_same_boxes(found, [box], tolerance=max(size) / 200 + 1)
        coco = sv.DetectionDataset.from_coco(".", "out/detections.json")
        for dataset, tolerance in ((coco, 0.01), (read_yolo(), 0.01), (read_voc(), 1.5)):
            assert_same_boxes(next(iter(dataset.annotations.values())).xyxy, found, tolerance)


def test_the_polygon_file_is_what_labelling_tools_import(call, detect):
    """Label Studio pairs up the numbers of each item of `segmentation`. CVAT needs that key, and `licenses`."""
    PICTURE.save("photos/one.png")
    assert detect("--masks") == 0
    runs, polygons = COCO("out/detections.json"), COCO("out/detections_polygons.json")
    assert runs.dataset["licenses"] == polygons.dataset["licenses"] == []
    assert len(polygons.anns) == 2
    for key, annotation in polygons.anns.items():
        [points] = annotation["segmentation"]
        assert 3 <= len(np.reshape(points, (-1, 2))) < 60  # few enough to edit
        truth = runs.annToMask(runs.anns[key])
        assert (polygons.annToMask(annotation) != truth).sum() < 0.03 * truth.sum()
        assert annotation | {"segmentation": None} == runs.anns[key] | {"segmentation": None}
    assert detect("--overwrite") == 0
    assert [annotation["segmentation"] for annotation in COCO("out/detections.json").anns.values()] == [[], []]
    assert not Path("out/detections_polygons.json").exists()


def test_even_one_pixel_or_a_line_is_a_polygon():
    mask = np.zeros((20, 30), bool)
    mask[2, 3] = mask[10, 5:25] = mask[13:17, 20:25] = True
    polygons = [piece.ravel().tolist() for piece in pieces(CroppedMask.of(mask))]
    np.testing.assert_array_equal(coco_mask.decode(coco_mask.merge(coco_mask.frPyObjects(polygons, 20, 30))), mask)


@pytest.mark.parametrize("masks", [False, True])
@pytest.mark.parametrize("box", [(10, 20, 95, 80), (30.125, 35.4321, 70.1, 88.007)], ids=["loose", "cutting"])
def test_a_given_box_keeps_its_coordinates_in_every_export(call, monkeypatch, box, masks):
    painted((200, 100), BOXES[:1]).save("photos/one.png")
    finder = OneShotInferencer(CONFIG)
    given = dict(boxes=np.array([box], float), scores=np.ones(1), given=np.ones(1, bool))
    monkeypatch.setattr(finder, "detect", lambda *a, search=finder.detect, **k: replace(search(*a, **k), **given))
    label(finder, "photos", finder.encode(swatch(RED)), "out", formats=["yolo", "voc", "csv"], masks=masks)

    [row] = csv.DictReader(Path("out/detections.csv").read_text().splitlines())
    assert tuple(float(row[key]) for key in ("x0", "y0", "x1", "y1")) == box
    [annotation] = json.loads(Path("out/detections.json").read_text())["annotations"]
    assert annotation["bbox"] == [*box[:2], round(box[2] - box[0], 4), round(box[3] - box[1], 4)]
    corners = [int(corner.text) for corner in ElementTree.parse("out/voc/Annotations/one.xml").find(".//bndbox")]
    assert np.subtract(corners, [1, 1, 0, 0]).tolist() == list(map(round, box))
    points = np.loadtxt("out/yolo/labels/one.txt")[1:].reshape(-1, 2) * (200, 100)
    if masks:
        ellipse = Polygon(
            outline(finder.detect("photos/one.png", finder.encode(swatch(RED)), masks=True).cropped_masks[0])
        )
        assert Polygon(points).area == pytest.approx(clip_by_rect(ellipse, *box).area, rel=0.01)
    else:
        points = points[0] + [[-0.5], [0.5]] * points[1]
    np.testing.assert_allclose([*points.min(0), *points.max(0)], box, rtol=0, atol=1e-9)


def test_names_stay_text(call):
    names = ['=1+2,"x"', "<b>&amp; ../é: no"]
    PICTURE.save("photos/=cmd.png")
    saved = "--query", f"{names[0]}=red.png", "--query", f"{names[1]}=blue.png"
    assert command(*call[:4], *saved, "--out", "out", *EVERY_FORMAT) == 0
    assert yaml.safe_load(Path("out/yolo/data.yaml").read_text())["names"] == names
    assert sorted(read_voc().classes) == sorted(names)
    rows = list(csv.DictReader(Path("out/detections.csv").read_text(encoding="utf-8").splitlines()))
    assert [(row["file_name"], row["name"]) for row in rows] == [("'=cmd.png", f"'{names[0]}"), ("'=cmd.png", names[1])]
    assert command(*call[:4], "--query", "a\x07=red.png", "--format", "voc") == 2


def test_our_export_trains_our_models(checkpoint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for seed in range(2):
        scene(LAYOUTS[seed], 30 + seed)[0].save(f"photos/{seed}.png")
    thing("cup").save("cup.png")
    assert command("detect", "photos", "--query", "cup.png", "--model", checkpoint, "--out", "out") == 0
    source = dict(type="NamedCocoDataset", ann_file="out/detections.json", data_prefix=dict(img="photos"))
    assert SplitDataset(source).classes == ("cup",)
    dataset = dict(source=source | dict(_delete_=True), split=None)
    rest = "val_cfg = val_dataloader = val_evaluator = None\ntrain_cfg = dict(max_iters=1)"
    Path("mine.py").write_text(f"_base_ = {TOY!r}\ntrain_dataloader = dict(dataset={dataset!r})\n{rest}")
    assert command("train", "mine.py", "--work-dir", "trained") == 0
    assert Path("trained/iter_1.pth").exists()
