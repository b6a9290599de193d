import json
import random
from collections import Counter
from pathlib import Path

import pytest
import torch
from mmdet.datasets import CocoDataset

from ait_osd import InputError, datasets
from ait_osd.datasets.split import shuffled
from ait_osd.registry import load_config
from tests.scenes import LAYOUTS, voc_xml, write_coco, write_voc

SPLIT = dict(unseen=["cat"])


@pytest.fixture
def coco(tmp_path):
    return write_coco(tmp_path, "val", LAYOUTS)


def drawn(dataset, index, count):
    random.seed(0)
    return Counter(dataset.classes[dataset[index]["query_label"]] for _ in range(count))


def pairs_of(dataset, index, protocol, name=None):
    pairs = dataset.pairs(dataset.get_data_info(index))
    return [pair for pair in pairs if pair.protocol == protocol and name in (None, dataset.classes[pair.label])]


def images_of(pairs):
    return [Path(pair.example.path).stem for pair in pairs]


@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_a_coco_split_holds_out_every_fourth_class(number):
    config = load_config(f"ait_osd::ait_coco_split{number}.py")
    for loader in (config.train_dataloader, config.val_dataloader, config.test_dataloader):
        assert tuple(loader.dataset.split.unseen) == CocoDataset.METAINFO["classes"][number - 1 :: 4]


def test_training_keeps_other_seen_objects_and_no_unseen_one(coco):
    dataset = datasets.TrainPairs(source=coco, split=SPLIT)
    names = [[dataset.classes[item["bbox_label"]] for item in dataset[i]["instances"]] for i in range(len(dataset))]
    assert names == [[name for name in layout if name != "cat"] for layout in LAYOUTS]


def test_strict_mode_drops_images_with_unseen_objects_as_targets_and_as_queries(coco):
    dataset = datasets.TrainPairs(source=coco, split=SPLIT, strict=True)
    assert [dataset[i]["img_id"] for i in range(len(dataset))] == [139, 140, 142]
    assert {Path(example.path).stem for pool in dataset.pools.values() for example in pool} == {"0", "1", "3"}


def test_a_class_is_drawn_in_inverse_proportion_to_its_objects(tmp_path):
    dataset = datasets.TrainPairs(source=write_coco(tmp_path, "val", [("person", "cup"), ("person", "person")]))
    assert drawn(dataset, 0, 2000)["cup"] / 2000 == pytest.approx(3 / 4, abs=0.03)


def test_absent_pairs_are_optional_and_of_seen_classes(coco):
    assert set(drawn(datasets.TrainPairs(source=coco, split=SPLIT), 0, 200)) == {"person", "cup"}
    counts = drawn(datasets.TrainPairs(source=coco, split=SPLIT, absent_fraction=0.25), 0, 2000)
    assert (counts["cat"], counts["motorcycle"] / 2000) == (0, pytest.approx(0.25, abs=0.03))


def test_a_training_query_is_the_crop_that_inference_would_take(coco):
    [example] = datasets.TrainPairs(source=coco).pools[0].sample(1, "seed")
    for flip in (0, 1):
        query = datasets.LoadQuery(flip)({"query_example": example})["query"]
        assert torch.equal(query.flip(-1) if flip else query, example.load().crop())


def test_the_published_shuffle():
    assert shuffled(10, seed=0)[:5] == [7, 8, 1, 5, 3]
    assert shuffled(100, seed=139)[:5] == [60, 97, 54, 10, 55]


def test_voc_seeds_by_position_within_the_group(tmp_path):
    source = write_voc(tmp_path, "v", [("person",)] * 3 + [("cat",)] * 10)
    pairs = pairs_of(datasets.TestPairs(source=source, split=SPLIT), 3, "published")
    assert images_of(pairs) == [f"v{3 + index}" for index in (7, 8, 1, 5, 3)]


def test_coco_seeds_by_image_id(tmp_path):
    source = write_coco(tmp_path, "val", [("cup", "cup")] * 50)
    pairs = pairs_of(datasets.TestPairs(source=source, seed_by="id"), 0, "published")
    assert images_of(pairs) == [str(index // 2) for index in (60, 97, 54, 10, 55)]


def test_a_difficult_object_makes_a_pair_and_a_crowd_does_not(tmp_path, coco):
    voc = write_voc(tmp_path / "voc", "v", [("cat",)])
    (tmp_path / "voc/Annotations/v0.xml").write_text(voc_xml([("cat", (1, 1, 50, 50), True)]))
    assert len(pairs_of(datasets.TestPairs(source=voc), 0, "published", "cat")) == 5

    file = Path(coco["ann_file"])
    file.write_text(file.read_text().replace('"iscrowd": 0', '"iscrowd": 1', 1))
    dataset = datasets.TestPairs(source=coco, absent_classes="all")
    assert pairs_of(dataset, 0, "published", "person") == pairs_of(dataset, 0, "all_images", "person") == []


def test_all_images_asks_every_class_and_never_with_the_target_itself(coco):
    dataset = datasets.TestPairs(source=coco, absent_classes="all")
    for index in range(len(dataset)):
        pairs = pairs_of(dataset, index, "all_images")
        assert len({(pair.label, pair.run) for pair in pairs}) == len(pairs) == 4 * 5
        assert str(index) not in images_of(pairs)
    sampled = datasets.TestPairs(source=coco, absent_classes=1)
    assert len(pairs_of(sampled, 0, "all_images")) == 3 * 5


def test_a_wrong_query_is_of_an_absent_class(coco):
    dataset = datasets.TestPairs(source=coco, wrong_query=True)
    class_of = {example: dataset.classes[label] for label, pool in dataset.pools.items() for example in pool}
    for index, layout in enumerate(LAYOUTS):
        pairs = pairs_of(dataset, index, "wrong_query")
        assert Counter(dataset.classes[pair.label] for pair in pairs) == dict.fromkeys(layout, 5)
        assert not {class_of[pair.example] for pair in pairs} & {*layout}


def test_a_supplied_pool_is_used_and_classes_without_a_query_are_listed(coco, tmp_path, monkeypatch):
    logged = []
    monkeypatch.setattr("ait_osd.datasets.split.print_log", lambda message, *_: logged.append(message))
    pool = dict(
        categories=[dict(id=5, name="cup")], annotations=[dict(image_id=142, category_id=5, bbox=[1, 2, 30, 40])]
    )
    (tmp_path / "pool.json").write_text(json.dumps(pool))
    options = dict(split=dict(seen=["cup"], unseen=["cat"]), query_pool=dict(file=str(tmp_path / "pool.json")))
    datasets.TestPairs(source=coco, runs=1, **options).save(tmp_path / "pairs.jsonl")

    saved = [json.loads(line) for line in (tmp_path / "pairs.jsonl").read_text().splitlines()]
    assert [Path(pair["target"]).stem for pair in saved] == ["0", "1", "3"]
    assert all((pair["class"], Path(pair["query"]).stem, pair["box"]) == ("cup", "3", [1, 2, 31, 42]) for pair in saved)
    assert logged == ["Left out, for want of a usable query: cat"]


def test_a_triplet_is_two_images_of_a_seen_class_and_another_class(coco, monkeypatch):
    monkeypatch.setattr(datasets.Triplets, "_crop", lambda self, example: example)
    dataset = datasets.Triplets(source=coco, split=SPLIT)
    for _ in range(50):
        (anchor, positive, _), labels = (triplet := dataset[0])["crops"], triplet["labels"]
        assert anchor.path != positive.path
        assert labels[0] == labels[1] != labels[2]
        assert all(example in dataset.examples[label] for example, label in zip(triplet["crops"], labels, strict=True))
        assert "cat" not in [dataset.classes[label] for label in labels]


def test_several_examples_apply_to_the_published_protocol_too(tmp_path):
    source = write_coco(tmp_path, "val", LAYOUTS * 2)
    dataset = datasets.TestPairs(source=source, several=[(3, 0), (3, 1)])
    for protocol, wrong in (("published_3_examples", 0), ("published_3_examples_1_wrong", 1)):
        for single, several in zip(pairs_of(dataset, 0, "published"), pairs_of(dataset, 0, protocol), strict=True):
            examples = {several.example, *several.further}
            assert (several.example, len(examples)) == (single.example, 3)
            assert len(examples - {*dataset.pools[single.label]}) == wrong
    for several in ([3], [(2, 2)]):
        with pytest.raises(InputError, match="several"):
            datasets.TestPairs(source=source, several=several)


def test_a_list_of_ids_chooses_a_sources_images(coco, tmp_path):
    (listing := tmp_path / "ids.txt").write_text("142\r\n139\r\n\r\n")
    dataset = datasets.SplitDataset(coco | dict(image_ids=str(listing)))
    assert [image["img_id"] for image in map(dataset.get_data_info, range(len(dataset)))] == [142, 139]
    listing.write_text("7")
    with pytest.raises(InputError, match="lists the image '7'"):
        datasets.SplitDataset(coco | dict(image_ids=str(listing)))


def test_renamed_classes_of_two_sources_are_one(coco, tmp_path):
    voc = write_voc(tmp_path / "voc", "train", LAYOUTS)
    joint = datasets.TrainPairs(source=[voc, dict(coco, rename=dict(motorcycle="motorbike"))])
    assert "motorcycle" not in joint.classes
    assert len(joint.pools[joint.classes.index("motorbike")]) == 4
    with pytest.raises(InputError, match="motorcicle"):
        datasets.TrainPairs(source=dict(coco, rename=dict(motorcicle="motorbike")))


def test_a_pasted_object_is_labelled_where_it_is_and_hides_little(coco):
    steps = [dict(type=name) for name in ("LoadRGBImage", "LoadAnnotations", "PasteObjects")]
    plain, pasted = (datasets.TrainPairs(source=coco, split=SPLIT, pipeline=each) for each in (steps[:2], steps))
    random.seed(0)
    before, added = plain[0], 0
    for after in (pasted[0] for _ in range(20)):
        changed = torch.from_numpy(after["img"] != before["img"]).any(2)
        for x0, y0, x1, y1 in before["gt_bboxes"].tensor.int().tolist():
            assert changed[y0:y1, x0:x1].float().mean() <= 0.6
        for x0, y0, x1, y1 in after["gt_bboxes"].tensor[2:].int().tolist():
            assert changed[y0:y1, x0:x1].any()
            changed[y0:y1, x0:x1], added = False, added + 1
        assert not changed.any()
        assert len(after["gt_bboxes_labels"]) == len(after["gt_bboxes"])
        assert pasted.classes.index("cat") not in after["gt_bboxes_labels"]
    assert added
