import json
from pathlib import Path

import pytest
import torch
from PIL import Image
from torchvision.ops import box_iou

from ait_osd import OneShotInferencer
from ait_osd.models.checkpoint import read_checkpoint
from ait_osd.models.propose_match.default.loss import Batch, Episode, matcher_losses
from ait_osd.models.propose_match.default.matcher import LearnedMatcher
from ait_osd.models.propose_match.default.training.collages import Collages
from ait_osd.models.propose_match.default.training.shelves import Shelves
from ait_osd.models.propose_match.detector import ProposeAndMatch
from ait_osd.registry import MODELS, load_config
from tests.scenes import LAYOUTS, thing, write_coco, write_voc
from tests.support import ROOT, command, results


def test_the_inherited_config_fine_tunes_on_cached_features(finder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = write_voc(tmp_path / "mine", "all", [("person", "cup"), ("cup",), ("person",)]) | dict(_delete_=True)
    datasets = f"train_dataloader = test_dataloader = dict(dataset=dict(source={source!r}))"
    Path("mine.py").write_text(f"_base_ = 'ait_osd::default.py'\n{datasets}\ntest_evaluator = dict(rule='voc')")
    assert command("train", "mine.py", "--work-dir", "first", "--cfg-options", "train_cfg.max_epochs=1") == 0
    assert read_checkpoint("first/epoch_1.pth")["meta"]["iter"] >= load_config("mine.py").param_scheduler[0].end
    briefly = "--cfg-options", "train_cfg.max_epochs=2", "train_dataloader.dataset.min_items=0"
    with monkeypatch.context() as patch:
        for step in ("encode_query", "encode_target"):
            patch.setattr(ProposeAndMatch, step, None)
        assert command("train", "mine.py", "--work-dir", "second", *briefly) == 0

    shipped, tuned = finder.model.state_dict(), read_checkpoint("second/epoch_2.pth")["state_dict"]
    assert all(key.startswith("matcher.") for key in tuned)
    changes = {key: (tuned[key] - shipped[key]).abs().max() for key in tuned}
    assert changes.pop("matcher.vocabulary.names") == changes.pop("matcher.vocabulary.probe") == 0
    assert 0 < min(changes.values()) <= max(changes.values()) < 0.01

    assert command("test", "mine.py", "second/epoch_2.pth", "--work-dir", "second") == 0
    assert results(Path("second"))["all_images/mAP"] > 50
    finder.save_queries(finder.encode(thing("cup")), "cup.safetensors")
    assert len(OneShotInferencer("second/epoch_2.pth").load_queries("cup.safetensors")) == 1


def test_the_shipped_vocabulary_is_the_text_sides(finder):
    names = finder.model.proposer.embed_names(["aerosol can", "zucchini"])  # LVIS's first and last
    torch.testing.assert_close(names, finder.model.matcher.vocabulary.names[[0, -1]], atol=1e-3, rtol=0)


@pytest.mark.parametrize("path", sorted((ROOT / "configs/default").glob("*.py")), ids=lambda path: path.stem)
def test_the_other_configs_build_the_same_model(finder, path):
    assert MODELS.build(load_config(path).model).state_dict().keys() == finder.model.state_dict().keys()


def test_collages_are_seeded_and_offer_few_queries(tmp_path):
    photos = write_coco(tmp_path, "train", LAYOUTS)
    first, second = (Collages(photos, num_groups=3, folder=str(tmp_path / name)) for name in "ab")
    assert json.loads(Path(first.ann_file).read_text()) == json.loads(Path(second.ann_file).read_text())
    assert len(first) == 6
    for image in map(first.get_data_info, range(6)):
        assert Image.open(image["img_path"]).size == (image["width"], image["height"])
        assert 0 < sum(item["eligible"] for item in image["instances"]) <= 8


def test_shelves_hold_seen_classes_only_and_offer_no_queries(tmp_path):
    objects = dict(source=write_coco(tmp_path, "train", LAYOUTS * 2), split=dict(unseen=["cat", "person"]))
    shelves = Shelves(objects, num_groups=6, folder=str(tmp_path / "shelves"))
    assert {*shelves.metainfo["classes"]} == {"cup", "motorcycle"}
    for image in map(shelves.get_data_info, range(6)):
        boxes = torch.tensor([item["bbox"] for item in image["instances"] if not item["eligible"]])
        assert torch.equal(box_iou(boxes, boxes), torch.eye(len(image["instances"])))


def test_training_teaches_a_new_matcher_to_find_objects_in_other_images(finder):
    """Made-up descriptors, in which an object's proposal resembles the examples of its class."""

    def episode():
        classes, corners = torch.randn(2, 965), torch.rand(40, 2) * 0.9
        embeddings = torch.cat([classes + 0.7 * torch.randn(2, 965), torch.randn(38, 965)]).abs()
        found = torch.eye(2, 40)
        truth = torch.arange(2), found, found.long(), torch.ones(2, 40).bool()
        return Episode(torch.cat([corners, corners + 0.05], 1), embeddings, classes.abs(), [1, 1], *truth)

    @torch.no_grad()
    def share_answered_right():
        batches = [Batch.of(matcher, [episode()]) for _ in range(10)]
        outputs = [matcher(batch.features, batch.relations_in) for batch in batches]
        pairs = [(output.logits.sigmoid(), output.shortlist == torch.arange(2)[:, None]) for output in outputs]
        return sum(((scores > 0.5) == truth).all(1).sum() for scores, truth in pairs) / 20

    matcher = LearnedMatcher(weights=None)
    matcher.vocabulary = finder.model.matcher.vocabulary
    optimiser, before = torch.optim.AdamW(matcher.parameters(), 5e-3), share_answered_right()
    for _ in range(200):
        optimiser.zero_grad()
        sum(matcher.loss([episode()]).values()).backward()
        optimiser.step()
    assert (before, share_answered_right() >= 0.8) == (0, True)


def test_the_loss_of_a_batch_is_the_mean_of_its_episodes(finder):
    def episode(objects):
        corners, overlap = torch.rand(50, 2) * 0.9, torch.rand(3, 50) * (torch.arange(50) < objects)
        truth = torch.arange(3), overlap, torch.arange(50).expand(3, -1), torch.ones(3, 50).bool()
        return Episode(
            torch.cat([corners, corners + 0.1], 1), torch.rand(50, 965), torch.rand(4, 965), [1, 2, 1], *truth
        )

    episodes, matcher = [episode(3), episode(50)], finder.model.matcher
    for name, together in matcher_losses(matcher, Batch.of(matcher, episodes)).items():
        torch.testing.assert_close(together, matcher.loss(episodes)[name].mean(), rtol=1e-4, atol=1e-4)
