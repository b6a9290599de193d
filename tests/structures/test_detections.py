import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.ops import box_iou

from ait_osd import Detections, OneShotInferencer
from ait_osd.io.labels.readers.coco import read_coco
from ait_osd.io.labels.writers import Export, write_labels
from ait_osd.io.ledger import Ledger
from ait_osd.structures.boxes import box_overlaps
from tests.blobs import BLUE, CONFIG, RED, painted, swatch
from tests.scenes import LAYOUTS, write_coco


@pytest.fixture
def found():
    finder, boxes = OneShotInferencer(CONFIG), [(10, 10, 40, 40), (50, 10, 90, 50), (120, 20, 180, 80)]
    picture = painted((200, 200), boxes, [RED, BLUE, RED])
    return finder.detect(
        picture, [finder.encode(picture, boxes[2], "red"), finder.encode(swatch(BLUE), name="blue")], masks=True
    )


@pytest.mark.parametrize("index", [2, -1, slice(2, None), [2], np.array([False, False, True])])
def test_an_index_chooses_the_same_rows_of_every_field(found, index):
    found.extra["track"] = np.array([7, 8, 9])
    assert (found.names, found.given.tolist()) == (["red", "red", "blue"], [True, False, False])
    blue = found[index]
    assert (blue.names, blue.class_ids.tolist(), blue.extra["track"].tolist()) == (["blue"], [1], [9])
    assert blue.boxes.tolist() == [[50, 10, 90, 50]]
    np.testing.assert_array_equal(blue.masks, found.masks[2:])
    assert blue.plot().size == (200, 200)


def test_choosing_nothing_leaves_empty_arrays(found):
    nothing = found[found.scores > 1]
    assert (nothing.boxes.shape, nothing.masks.shape, list(nothing)) == ((0, 4), (0, 200, 200), [])


def test_plot_draws_on_a_copy_of_a_given_image():
    labelled, image = Detections.labelled([(5, 20, 30, 40)], [0], ["a"], (50, 50)), Image.new("RGB", (50, 50))
    assert (image.getbbox(), labelled.plot(image).getbbox()[3]) == (None, 41)
    with pytest.raises(ValueError, match="no image"):
        labelled.plot()


@pytest.mark.parametrize("kind", [np.asarray, torch.as_tensor])
def test_overlaps_are_torchvisions(kind):
    boxes = torch.rand(20, 2, 2).cumsum(1).flatten(1)
    iou, covered, covering = box_overlaps(kind(boxes)[:, None], kind(boxes))
    np.testing.assert_allclose(iou, box_iou(boxes, boxes), atol=1e-6)
    np.testing.assert_allclose(covered, covering.T)
    assert box_overlaps(kind([0.0, 0, 2, 2]), kind([1.0, 0, 5, 2]))[1:] == (0.5, 0.25)


def test_what_a_reader_makes_a_writer_takes(tmp_path):
    def content(labels):
        return [
            (file.name, image.detections.names, image.detections.boxes.tolist())
            for file in labels.files
            for image in file.images
        ]

    labels = read_coco(write_coco(tmp_path, "val", LAYOUTS)["ann_file"], tmp_path / "val")
    write_labels(Export(labels, Ledger(tmp_path)), ["coco", "yolo"])
    assert content(read_coco(tmp_path / "detections.json", tmp_path / "val")) == content(labels)
    assert len(list(tmp_path.glob("yolo/labels/*.txt"))) == len(LAYOUTS)
