import json
from itertools import product
from pathlib import Path

import pytest
from PIL import Image

from ait_osd import InputError
from ait_osd.datasets import SplitDataset
from ait_osd.datasets.pools import build_pools
from tests.scenes import LAYOUTS, voc_xml, write_coco, write_voc


def objects(source, **options):
    """Each image's (name, box) pairs."""
    dataset = SplitDataset(source, **options)
    images = map(dataset.get_data_info, range(len(dataset)))
    return [[(dataset.classes[item["bbox_label"]], item["bbox"]) for item in image["instances"]] for image in images]


def edit_json(source, edit):
    content = json.loads(Path(source["ann_file"]).read_text())
    edit(content)
    Path(source["ann_file"]).write_text(json.dumps(content))


def test_coco_labels_follow_names_in_any_order(tmp_path):
    source = write_coco(tmp_path, "val", LAYOUTS)
    clean = objects(source)
    assert [tuple(name for name, _ in image) for image in clean] == LAYOUTS
    assert objects(source | dict(metainfo=dict(classes=["cup", "cat", "person", "motorcycle"]))) == clean
    edit_json(source, lambda content: content["categories"].reverse())
    assert objects(source) == clean


def test_a_placeholder_area_drops_no_object(tmp_path):
    clean = objects(source := write_coco(tmp_path, "val", LAYOUTS))
    edit_json(source, lambda content: [annotation.update(area=0) for annotation in content["annotations"]])
    assert objects(source) == clean


def test_sources_are_joined_by_class_name(tmp_path):
    voc, coco = write_voc(tmp_path / "voc", "val", LAYOUTS), write_coco(tmp_path / "coco", "val", LAYOUTS)
    assert objects([voc, coco]) == objects(voc) + objects(coco)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_coco_as_windows_saves_it(tmp_path, encoding):
    source = write_coco(tmp_path, "val", LAYOUTS)
    clean, file = objects(source), Path(source["ann_file"])
    file.write_text(file.read_text(), encoding=encoding)
    assert objects(source) == clean


def test_voc_with_other_image_formats_and_an_untidy_list(tmp_path):
    source = write_voc(tmp_path, "val", LAYOUTS[:2])
    clean = objects(source)
    Image.open(tmp_path / "JPEGImages/val0.jpg").save(tmp_path / "JPEGImages/val0.PNG")
    (tmp_path / "JPEGImages/val0.jpg").unlink()
    (tmp_path / "ImageSets/Main/val.txt").write_bytes(b"\xef\xbb\xbfval0 \r\n\r\nval1\r\n")
    assert objects(source) == clean


def test_an_unknown_voc_name_is_refused_not_dropped(tmp_path):
    source = write_voc(tmp_path, "val", LAYOUTS[:1])
    (tmp_path / "Annotations/val0.xml").write_text(voc_xml([("screw", (1, 1, 50, 50)), ("screw", (7, 7, 7, 7))]))
    with pytest.raises(InputError, match=r"val0\.xml.*'screw'"):
        objects(source)
    assert objects(source | dict(metainfo=dict(classes=["screw"]))) == [[("screw", [1, 1, 50, 50])]]


@pytest.mark.parametrize("missing", ["JPEGImages", "Annotations", "ImageSets/Main/val.txt", "Annotations/val0.xml"])
def test_what_is_missing_is_named(tmp_path, missing):
    source = write_voc(tmp_path, "val", LAYOUTS[:1])
    (tmp_path / missing).rename(tmp_path / "elsewhere")
    with pytest.raises(InputError, match=f"{missing} does not exist"):
        objects(source)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda content: content["images"][1].update(file_name="gone.jpg"), "gone.jpg"),
        (lambda content: content["images"].pop(), r"annotations\[8\] \(id 8589934600\).*lacks that image"),
        (lambda content: content["images"][0].pop("width"), r"images\[0\] \(id 139\) has no 'width'"),
        (lambda content: content["images"][2].update(height="128"), r"images\[2\].*'128' for height"),
        (lambda content: content["images"].insert(1, None), r"images\[1\] is not"),
        (lambda content: content["categories"][3].update(name=7), r"categories\[3\].*7 for name"),
        (lambda content: content["categories"][3].update(id=1), r"categories\[3\].*repeats the id of 'person'"),
        (lambda content: content["annotations"][3].update(iscrowd=7), r"annotations\[3\].*7 for iscrowd"),
        (lambda content: content["annotations"][3].update(image_id=[139]), r"annotations\[3\].*for image_id"),
        (lambda content: content["annotations"][0].update(category_id=2), r"annotations\[0\].*category 2"),
        (lambda content: content.pop("categories"), "categories"),
        (
            lambda content: content["annotations"][0].update(bbox=["1", "2", "3", "4"]),
            r"annotations\[0\].*four numbers",
        ),
        (lambda content: content["annotations"][0].update(bbox=[50, 50, -20, 9]), "no x, y, width, height"),
        (lambda content: content["images"].append(content["images"][0]), r"images\[5\] \(id 139\) repeats"),
        (lambda content: content.update(images=[], annotations=[]), "lists no images"),
    ],
)
def test_a_broken_coco_file_says_why(tmp_path, edit, message):
    edit_json(source := write_coco(tmp_path, "val", LAYOUTS), edit)
    with pytest.raises(InputError, match=message):
        objects(source)


def test_a_misspelt_class_is_named_with_the_nearest(tmp_path):
    with pytest.raises(InputError, match=r"'shep'.*'sheep'"):
        objects(write_voc(tmp_path, "val", LAYOUTS), split=dict(unseen=["shep"]))


def test_parts_divide_the_images(tmp_path):
    source = write_coco(tmp_path, "val", LAYOUTS)
    first, second = objects(source, part=(0, 0.6)), objects(source, part=(0.6, 1))
    assert (len(first), sorted(first + second)) == (3, sorted(objects(source)))


def test_an_image_of_another_size_than_annotated_is_refused(tmp_path):
    edit_json(source := write_coco(tmp_path, "val", LAYOUTS), lambda content: content["images"][0].update(width=400))
    with pytest.raises(InputError, match="annotated as 400x128"):
        SplitDataset(source)


def test_untidy_coco_gives_the_clean_files_objects(tmp_path):
    source = write_coco(tmp_path, "val", [*LAYOUTS, ()])
    edit_json(source, lambda content: content["annotations"][0].update(bbox=[0, 30.5, 50, 97.5]))
    clean = objects(source)

    def untidy(content):
        first = content["annotations"][0]
        content["annotations"] += [first | dict(bbox=[9, 9, 0, 5]), first | dict(bbox=[500, 9, 20, 20])]
        first.update(
            bbox=[-20, 30.5, 70, 300], iscrowd="0", segmentation=[[1, 2], [1, 2, 3, 4], *first["segmentation"]]
        )
        for entry, key in [
            *product(content["annotations"], ["category_id", "image_id"]),
            *product(content["categories"] + content["images"], ["id"]),
        ]:
            entry[key] += 2**40

    edit_json(source, untidy)
    assert objects(source) == clean
    assert clean[-1] == []
    item = SplitDataset(source, pipeline=[dict(type="LoadRGBImage"), dict(type="LoadBoxesAndMasks")])[0]
    assert item["gt_masks"].areas.min() > 1000
    assert not item["gt_ignore_flags"].any()


def test_crowds_and_objects_without_a_polygon_are_not_trained_on_as_masks(tmp_path):
    def edit(content):
        content["annotations"][0].update(iscrowd=1, segmentation=dict(size=[128, 192], counts=[5, 10, 128 * 192 - 15]))
        content["annotations"][1].update(segmentation=[[1, 2, 3, 4]])
        content["annotations"][2].update(segmentation=[])

    edit_json(source := write_coco(tmp_path, "val", LAYOUTS), edit)
    dataset = SplitDataset(source, pipeline=[dict(type="LoadRGBImage"), dict(type="LoadBoxesAndMasks")])
    assert (dataset[0]["gt_ignore_flags"].tolist(), dataset[0]["gt_masks"].areas[0]) == ([True, True], 10)
    with pytest.raises(InputError, match=r"1\.jpg has no mask"):
        dataset[1]


@pytest.mark.parametrize(
    ("text", "flag"), [("", 0), ("Unspecified", 0), (" False", 0), ("1.0", 1), ("true", 1), ("7", None)]
)
def test_voc_as_labelling_tools_write_it(tmp_path, text, flag):
    source = write_voc(tmp_path, "val", LAYOUTS[:1])
    xml = voc_xml([("cat", (-4.0, 10.0, 250.0, 60.0))]).replace("<difficult>0", f"<difficult>{text}")
    (tmp_path / "Annotations/val0.xml").write_text(xml, encoding="utf-8-sig")
    if flag is None:
        with pytest.raises(InputError, match=r"val0\.xml.*object 1 has '7' for difficult"):
            objects(source)
    else:
        [item] = SplitDataset(source).get_data_info(0)["instances"]
        assert (item["bbox"], item["ignore_flag"]) == ([0, 10, 192, 60], flag)


def test_voc_coordinates_keep_their_fractions(tmp_path):
    source = write_voc(tmp_path, "val", LAYOUTS[:1])
    boxes = [[10.75, 20.5, 60.25, 70.5], [10, 20, 60, 70]]
    (tmp_path / "Annotations/val0.xml").write_text(voc_xml([("cat", box) for box in boxes]))
    assert objects(source) == [[("cat", box) for box in boxes]]


@pytest.mark.parametrize("text", ["", "nan", "61,5", "3"])
def test_a_wrong_voc_coordinate_names_its_object(tmp_path, text):
    source = write_voc(tmp_path, "val", LAYOUTS[:1])
    xml = voc_xml([("cat", (1, 1, 9, 9)), ("cat", (10, 20, 60, 70))]).replace("<xmax>61", f"<xmax>{text}")
    (tmp_path / "Annotations/val0.xml").write_text(xml)
    with pytest.raises(InputError, match=r"val0\.xml.*object 2 .*xmax"):
        objects(source)


def test_coco_file_names_may_have_backslashes(tmp_path):
    clean = objects(source := write_coco(tmp_path, "val", LAYOUTS))
    (tmp_path / "val/day 1").mkdir()
    (tmp_path / "val/0.jpg").rename(tmp_path / "val/day 1/0.jpg")
    edit_json(source, lambda content: content["images"][0].update(file_name=".\\day 1\\0.jpg"))
    assert objects(source) == clean


def test_a_flat_polygon_is_one_polygon(tmp_path):
    clean = SplitDataset(source := write_coco(tmp_path, "val", LAYOUTS)).get_data_info(0)
    edit_json(source, lambda content: [a.update(segmentation=a["segmentation"][0]) for a in content["annotations"]])
    assert SplitDataset(source).get_data_info(0) == clean


def pooled_boxes(tmp_path, **second):
    """The boxes of a pool file whose second entry has these fields."""
    dataset = SplitDataset(write_coco(tmp_path, "val", LAYOUTS[:1]))
    entry = dict(image_id=139, category_id=5, bbox=[20, 20, 40, 40])
    pool = dict(categories=[dict(id=5, name="cup")], annotations=[entry, entry | second])
    (file := tmp_path / "pool.json").write_text(json.dumps(pool))
    [examples] = build_pools([dataset.get_data_info(0)], dataset.classes, file=str(file)).values()
    return [example.box for example in examples]


def test_a_pools_box_is_clipped_to_its_image(tmp_path):
    assert pooled_boxes(tmp_path, bbox=[-5, 100.5, 40, 40]) == [(20, 20, 60, 60), (0, 100.5, 35, 128)]


def test_a_pool_may_spell_ids_and_accents_another_way(tmp_path):
    entry = dict(image_id=139.0, category_id=5.0, bbox=[20, 20, 40, 40])
    pool = dict(categories=[dict(id=5, name="cafe\u0301")], annotations=[entry])
    (file := tmp_path / "pool.json").write_text(json.dumps(pool))
    pools = build_pools([dict(img_id=139, img_path="a.jpg", width=99, height=99)], ["cup", "café"], file=str(file))
    assert list(pools[1]) == [("a.jpg", (20, 20, 60, 60))]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (dict(bbox=["20", "20", "40", "40"]), "not four numbers"),
        (dict(bbox=[20, 20, 40]), "not four numbers"),
        (dict(bbox=[20, 20, float("nan"), 40]), "not four numbers"),
        (dict(bbox=[60, 60, -40, -40]), "no x, y, width, height"),
        (dict(bbox=[20, 20, 0, 40]), "no pixel"),
        (dict(bbox=[0.1, 0.1, 0.3, 0.3]), "no pixel"),
        (dict(bbox=[200, 20, 40, 40]), "no pixel of its 192x128 image"),
        (dict(category_id=6), "category 6"),
    ],
)
def test_a_wrong_entry_of_a_pool_is_named(tmp_path, fields, message):
    with pytest.raises(InputError, match=rf"pool\.json: annotations\[1\] .*{message}"):
        pooled_boxes(tmp_path, **fields)
