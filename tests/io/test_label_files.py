"""`read_labels` on the layouts that labelling tools export. Every one holds the same objects."""

import json

import pytest
from PIL import ExifTags, Image

from ait_osd import InputError, read_labels
from ait_osd.io.labels.writers import write_labels
from ait_osd.io.labels.writers.export import Export
from ait_osd.io.ledger import Ledger

SIZE, NAMES = (200, 100), ["bolt", "no"]
OBJECTS = {"a": [("bolt", [20, 10, 60, 50]), ("no", [100, 0, 200, 25])], "b": [("no", [50, 50, 150, 100])], "c": []}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def photos(folder, stems=OBJECTS, prefix="", turned=False):
    folder.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6 if turned else 1
    for stem in stems:
        Image.new("RGB", SIZE[::-1] if turned else SIZE).save(folder / f"{prefix}{stem}.jpg", exif=exif)
    return folder


def coco(path, name="{}.jpg", size=SIZE, edit=lambda content: None):
    content = {
        "categories": [{"id": number, "name": each, "supercategory": "parts"} for number, each in enumerate(NAMES, 1)],
        "images": [
            {"id": stem, "file_name": name.format(stem), "width": size[0], "height": size[1]} for stem in OBJECTS
        ],
        "annotations": [
            {"image_id": stem, "category_id": NAMES.index(each) + 1, "bbox": [x0, y0, x1 - x0, y1 - y0]}
            for stem in OBJECTS
            for each, (x0, y0, x1, y1) in OBJECTS[stem]
        ],
    }
    edit(content)
    return write(path, json.dumps(content))


def yolo(folder, stems=OBJECTS, prefix="", line="{n} {cx} {cy} {w} {h}\n"):
    for stem in stems:
        text = ""
        for name, box in OBJECTS[stem]:
            x0, y0, x1, y1 = (value / side for value, side in zip(box, SIZE * 2, strict=True))
            centre = dict(cx=(x0 + x1) / 2, cy=(y0 + y1) / 2, w=x1 - x0, h=y1 - y0)
            text += line.format(n=NAMES.index(name), x0=x0, y0=y0, x1=x1, y1=y1, **centre)
        write(folder / f"{prefix}{stem}.txt", text)


def voc(folder, stems=OBJECTS, filename="{}.jpg", size=SIZE, difficult=()):
    for stem in stems:
        objects = "".join(
            f"<object><name>{name}</name><difficult>{int(name in difficult)}</difficult><bndbox><xmin>{x0 + 1}</xmin>"
            f"<ymin>{y0 + 1}</ymin><xmax>{x1}</xmax><ymax>{y1}</ymax></bndbox></object>"
            for name, (x0, y0, x1, y1) in OBJECTS[stem]
        )
        head = "<filename>{}</filename><size><width>{}</width><height>{}</height></size>"
        write(folder / f"{stem}.xml", f"<annotation>{head.format(filename.format(stem), *size)}{objects}</annotation>")
    return folder


def objects(labels):
    found = {file.path.stem[-1]: image.detections for file in labels.files for image in file.images}
    assert all(each.size == SIZE and each.extra["ignore"].shape == (len(each),) for each in found.values())
    assert all(labels.root / file.name == file.path for file in labels.files)
    return {stem: list(zip(each.names, each.boxes.tolist(), strict=True)) for stem, each in found.items()}


def cvat_coco(top):
    photos(top / "images/default")
    return coco(top / "annotations/instances_default.json")


def roboflow_coco(top):
    parent = {"id": 0, "name": "parts", "supercategory": "none"}
    return coco(photos(top) / "_annotations.coco.json", edit=lambda content: content["categories"].insert(0, parent))


def label_studio_coco(top):
    photos(top / "images", prefix="0a1b2c3d-")
    name = "..\\..\\label-studio\\media\\upload\\1\\0a1b2c3d-{}.jpg"
    return coco(top / "result.json", name, edit=lambda content: content["images"][2].update(width=None, height=None))


def label_studio_coco_of_turned_photos(top):
    def edit(content):
        content["info"] = {"contributor": "Label Studio"}
        content["annotations"][0].update(bbox=[10, 20, 20, 80], segmentation=[[10, 20, 30, 20, 30, 100]])

    photos(top / "images", turned=True)
    return coco(top / "result.json", "images/{}.jpg", SIZE[::-1], edit)


def cvat_yolo(top):
    photos(top / "images/Train"), yolo(top / "labels/Train", line="{n} {cx} {cy} {w} {h} 17\n")
    write(top / "Train.txt", "".join(f"data/images/Train/{stem}.jpg\n" for stem in OBJECTS))
    return write(top / "data.yaml", "Train: Train.txt\nnames:\n  1: no\n  0: bolt\npath: .\n")


def cvat_darknet(top):
    yolo(photos(top / "obj_train_data"))
    write(top / "obj.names", "bolt\nno\n"), write(top / "train.txt", "data/obj_train_data/a.jpg\n")
    return top


def roboflow_yolo_polygons(top):
    photos(top.parent / "train/images", "x")  # another data set's
    for subset, stems in (("train", "ac"), ("valid", "b")):
        photos(top / subset / "images", stems, turned=True)
        yolo(top / subset / "labels", stems, line="{n} {x0} {y0} {x1} {cy} {cx} {y1}\n")
    return write(
        top / "data.yaml", "train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnames: [bolt, no]"
    )


def label_studio_yolo(top):
    photos(top / "images"), yolo(top / "labels", line="{n} {cx} {cy} {w} {h}\r\n\r\n")
    write(top / "labels/._a.txt", "\0\5"), write(top / "classes.txt", "\ufeffbolt\r\nno\r\n")
    return top


def yolo_poses_from_another_machine(top):
    photos(top / "images/all"), yolo(top / "labels/all", line="{n} {cx} {cy} {w} {h} 0 0 0 0.9 0.9 2\n")
    return write(
        top / "d.yml", "\ufeffpath: /no/where\ntrain: images/all\nval: images/all\nkpt_shape: [2, 3]\nnames: [bolt, no]"
    )


def cvat_voc(top):
    photos(top / "JPEGImages/day 1"), voc(top / "Annotations/day 1", filename="day 1/{}.jpg")
    return top


def label_studio_voc(top):
    photos(top / "images", turned=True)
    return voc(top / "Annotations")


def roboflow_voc_renamed(top):
    voc(photos(top / "train", "ac"), "ac", filename="c.jpg"), voc(photos(top / "valid", "b"), "b")
    return top


LAYOUTS = [
    *(cvat_coco, roboflow_coco, label_studio_coco, label_studio_coco_of_turned_photos),
    *(cvat_yolo, cvat_darknet, roboflow_yolo_polygons, label_studio_yolo, yolo_poses_from_another_machine),
    *(cvat_voc, label_studio_voc, roboflow_voc_renamed),
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_tools_export(tmp_path, layout):
    labels = read_labels(layout(tmp_path / "export"))
    assert (list(labels.classes), objects(labels)) == (NAMES, OBJECTS)


@pytest.mark.parametrize("layout", [cvat_coco, label_studio_coco, cvat_yolo, label_studio_yolo, label_studio_voc])
def test_an_export_without_images_finds_them_in_the_folders(tmp_path, layout):
    path = layout(tmp_path / "export")
    for image in tmp_path.rglob("*.jpg"):
        image.unlink()
    with pytest.raises(InputError, match=r"export.* names the image .*a\.(jpg|\*), which is missing"):
        read_labels(path)
    assert objects(read_labels(path, [photos(tmp_path / "mine")])) == OBJECTS


@pytest.mark.parametrize(
    "name", ["/data/local-files/?d=my%20photos/{}.jpg", "s3://bucket/my%20photos/{}.JPG", "my photos/{}.jpg"]
)
def test_a_link_leads_to_the_local_file(tmp_path, name):
    assert objects(read_labels(coco(tmp_path / "x/r.json", name), photos(tmp_path / "my photos"))) == OBJECTS


def test_another_folders_image_of_the_same_name_is_not_taken(tmp_path):
    with pytest.raises(InputError, match=r"day2/a\.jpg, which is missing"):
        read_labels(coco(tmp_path / "r.json", "day2/{}.jpg"), [photos(tmp_path / "day1")])


@pytest.mark.parametrize(("form", "place"), [("coco", "detections.json"), ("yolo", "yolo/data.yaml"), ("voc", "voc")])
def test_our_own_exports_come_back_unchanged(tmp_path, form, place):
    labels = read_labels(roboflow_coco(tmp_path / "photos"))
    (tmp_path / "out").mkdir()
    write_labels(Export(labels, Ledger(tmp_path / "out")), [form])
    assert objects(read_labels(tmp_path / "out" / place, [labels.root])) == OBJECTS


def test_crowds_and_difficult_objects_are_marked(tmp_path):
    def edit(content):
        content["annotations"][1]["iscrowd"] = content["annotations"][2]["ignore"] = 1

    for path in (coco(photos(tmp_path) / "r.json", edit=edit), voc(tmp_path, difficult=["no"])):
        flags = [image.detections.extra["ignore"].tolist() for file in read_labels(path).files for image in file.images]
        assert flags == [[False, True], [True], []]


def test_a_yolo_image_without_a_text_file_is_not_taken_as_empty(tmp_path, caplog):
    path = label_studio_yolo(tmp_path)
    photos(tmp_path / "images", "d")
    assert objects(read_labels(path)) == OBJECTS
    assert "left out" in caplog.text


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda top: top / "r.json", r"Cannot read .*r\.json"),
        (lambda top: write(top / "r.json", ""), r"r\.json is empty"),
        (lambda top: write(top / "r.csv", "a"), r"r\.csv is no label file"),
        (lambda top: coco(top / "r.json").parent, r"Did you mean .*r\.json"),
        (lambda top: coco(top / "r.json", edit=lambda c: c.update(annotations=[])), r"r\.json is empty"),
        (lambda top: coco(top / "r.json", edit=lambda c: c.update(annotations=[], images=[])), r"r\.json is empty"),
        (lambda top: coco(top / "r.json", "a.jpg"), r"r\.json has two sets of labels for .*a\.jpg"),
        (lambda top: coco(top / "r.json", size=(400, 200)), r"r\.json has labels for 400x200 .*a\.jpg is 200x100"),
        (lambda top: coco(photos(top, turned=True) / "r.json", size=(100, 200)), r"r\.json .*EXIF"),
        (lambda top: voc(top, size=(100, 200)), r"a\.xml has labels for 100x200 .* that was labelled"),
        (lambda top: write(top / "annotations.xml", "<annotations/>").parent, r"annotations\.xml is not a VOC"),
        (lambda top: write(top / "data.yaml", "names: [a"), r"data\.yaml is not valid YAML"),
        (lambda top: write(top / "data.yaml", "train: ."), r"data\.yaml .*`names`"),
        (lambda top: write(top / "data.yaml", "train: gone\nnames: [a]"), r"data\.yaml leads to no images"),
        (lambda top: write(top / "data.yaml", "train: .\nnames: [a]"), r"data\.yaml is empty"),
    ],
)
def test_a_wrong_file_is_named(tmp_path, make, message):
    with pytest.raises(InputError, match=message):
        read_labels(make(photos(tmp_path)))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 0,5 0,5 0,1 0,1", "at least four numbers"),
        ("0 .5 .5 .1", "at least four numbers"),
        ("0 .5 .5 nan .1", "at least four numbers"),
        ("2 .5 .5 .1 .1", "class 2"),
        ("0 40 30 40 40", "fraction"),
        ("0 .5 .5 -.1 .1", "below 0"),
    ],
)
def test_a_wrong_yolo_line_is_named(tmp_path, line, message):
    path = label_studio_yolo(tmp_path)
    write(tmp_path / "labels/b.txt", f"0 .5 .5 .1 .1\n{line}")
    with pytest.raises(InputError, match=rf"b\.txt: line 2 .*{message}"):
        read_labels(path)
