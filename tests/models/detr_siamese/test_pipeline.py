from itertools import product

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from pycocotools.coco import COCO
from skimage import data
from torch.nn.functional import normalize
from torch.testing import assert_close

from ait_osd import InputError, OneShotInferencer
from ait_osd.io.images.tensors import read_image
from ait_osd.models import Patch, Query
from ait_osd.models.propose_match.cosine_matcher import CosineMatcher
from ait_osd.models.propose_match.detector import ProposeAndMatch
from ait_osd.models.propose_match.detr_siamese.triplet_loss import CosineTripletLoss
from ait_osd.models.propose_match.parts import Proposals
from ait_osd.registry import MODELS, load_config
from tests.scenes import thing
from tests.support import command, results

PHOTO = Image.fromarray(np.hstack([data.chelsea(), np.array(Image.fromarray(data.astronaut()).resize((300, 300)))]))
SMALL = "proposer=dict(test_cfg=dict(scale=(752, 300)))"


def config(folder, model):
    (folder / "mine.py").write_text(f"_base_ = 'ait_osd::detr_siamese.py'\nmodel = dict({model})")
    return folder / "mine.py"


@pytest.fixture(scope="module")
def finder(tmp_path_factory):
    return OneShotInferencer(config(tmp_path_factory.mktemp("hub"), SMALL))


def test_hub_weights_alone_find_the_class_that_is_asked_for(finder):
    cat, person = finder.encode(thing("cat"), name="cat"), finder.encode(data.astronaut(), (20, 10, 370, 512), "person")
    for query, on_the_left in ((cat, True), (person, False)):
        found = finder.detect(PHOTO, query)
        assert len(found)
        assert ((found.boxes[:, [0, 2]].mean(1) < 451) == on_the_left).all()
    assert len(finder.detect(PHOTO, finder.encode(data.brick()))) == 0


def test_the_shipped_embedder_finds_the_class_that_is_asked_for(tmp_path):
    (tmp_path / "mine.py").write_text(f"_base_ = 'ait_osd::detr_siamese_dino.py'\nmodel = dict({SMALL})")
    finder = OneShotInferencer(tmp_path / "mine.py")
    assert not torch.equal(finder.model.embedder.projection.weight, torch.eye(384))
    found = finder.detect(PHOTO, finder.encode(thing("cat")))
    assert len(found)
    assert (found.boxes[:, [0, 2]].mean(1) < 451).all()
    assert len(finder.detect(PHOTO, finder.encode(data.brick()))) == 0


def test_a_further_query_costs_one_embedding(finder):
    model, batches = finder.model, []
    with torch.no_grad():
        [target] = model.encode_target([read_image(PHOTO)])
        backbones = model.proposer.backbone, model.embedder.backbone
        with torch.nn.modules.module.register_module_forward_pre_hook(
            lambda module, inputs: batches.append(tuple(inputs[0].shape)) if module in backbones else None
        ):
            model.match(target, [Query("cat", tuple(model.encode_query([Patch(read_image(thing("cat")))])))])
    assert batches == [(1, 3, 224, 224)]


@torch.no_grad()
def test_the_embedding_is_the_hub_resnets(finder, monkeypatch):
    square = read_image(thing("cat").resize((224, 224)))
    reference = timm.create_model("resnet50.tv_in1k", pretrained=True, num_classes=0).eval()
    mean, std = (torch.tensor(reference.pretrained_cfg[key])[:, None, None] for key in ("mean", "std"))
    expected = normalize(reference(((square / 255 - mean) / std)[None]))
    assert_close(finder.model.embedder.embed_examples([Patch(square)]), expected, atol=3e-3, rtol=0)
    monkeypatch.setattr(finder.model.embedder, "reduced_precision", False)
    assert_close(finder.model.embedder.embed_examples([Patch(square)]), expected, atol=1e-5, rtol=0)


def test_the_cosine_rule():
    cosines = torch.tensor([0.71, 0.69, 0.9, 0.8])
    embeddings = torch.stack([cosines, (1 - cosines**2).sqrt()], 1)
    proposals = Proposals(None, None, objectness=torch.tensor([1, 1, 0.4, 0.9]), size=(9, 9))
    example, far = torch.tensor([[1.0, 0], [-1, 0]])
    scores, accepted = CosineMatcher().match(proposals, embeddings, Query("", (far, example)))
    assert_close(scores, proposals.objectness * (1 + cosines) / 2)
    assert accepted.tolist() == [True, False, False, True]
    scores, accepted = CosineMatcher().match(proposals, embeddings, Query("", (example,), (torch.tensor([0.0, 1]),)))
    assert (scores > 0).tolist() == [True, False, True, True]
    scores, _ = CosineMatcher(sharpness=10).match(proposals, embeddings, Query("", (example,)))
    assert_close(scores, proposals.objectness / (1 + (7 - 10 * cosines).exp()))


@pytest.mark.parametrize(("margin", "mining"), [(2.0, False), (0.3, False), (0.3, True)])
def test_the_triplet_loss(margin, mining):
    x, labels = normalize(torch.randn(9, 5)), [0, 1, 0, 0, 1, 0, 1, 2, 2]
    triplets = product(range(9), repeat=3) if mining else [(i, 3 + i, 6 + i) for i in range(3)]
    losses = [
        max(0, (1 - x[a] @ x[p]) - (1 - x[a] @ x[n]) + margin)
        for a, p, n in triplets
        if a != p and labels[a] == labels[p] != labels[n]
    ]
    losses = [float(loss) for loss in losses if loss or not mining]
    ours = CosineTripletLoss(margin, mining)(x.view(3, 3, 5), torch.tensor(labels).view(3, 3))
    assert ours.item() == pytest.approx(np.mean(losses), abs=1e-6)


def test_hub_weights_alone_give_masks(finder):
    found = finder.detect(PHOTO, finder.encode(thing("cat")), masks=True, max_detections=1)
    assert found.masks[0, :, :451].mean() > 0.5
    assert found.masks[0, :, 460:].mean() < 0.01


def test_masks_without_a_trained_head_are_an_error(tmp_path):
    finder = OneShotInferencer(config(tmp_path, "fallback_mask_head=None"))
    with pytest.raises(InputError, match="no mask head"):
        finder.detect(PHOTO, finder.encode(thing("cat")), masks=True)
    untrained = OneShotInferencer(config(tmp_path, "proposer=dict(mask_head=dict(type='DETRMaskHead'))"))
    with pytest.raises(InputError, match="untrained"):
        untrained.detect(PHOTO, untrained.encode(thing("cat")), masks=True)


def test_the_mask_head_runs_for_accepted_instances_only_and_no_pixel_has_two_owners(segmenter_folder, tmp_path):
    parts = f"pretrained={segmenter_folder!r}, mask_head=dict(type='DETRMaskHead'), test_cfg=dict(scale=(752, 300))"
    finder, counts = OneShotInferencer(config(tmp_path, f"proposer=dict({parts})")), []
    head = finder.model.proposer.mask_head
    head.output.bias.data += 100  # every mask covers the whole image
    head.register_forward_hook(lambda *call: counts.append(len(call[-1])))
    cat = finder.encode(thing("cat"))
    found = finder.detect(PHOTO, cat, threshold=0, max_detections=2, masks=True)
    assert (counts, found.masks.shape) == ([2], (2, 300, 751))
    assert (found.masks.sum(0) == 1).all()
    assert finder.detect(PHOTO, cat, threshold=1, masks=True).masks.shape == (0, 300, 751)
    [mask] = finder.detect(PHOTO, finder.encode(PHOTO, (10, 10, 440, 290)), threshold=1, masks=True).masks
    assert counts == [2, 1]
    assert mask.sum() == mask[10:290, 10:440].sum() == 280 * 430


def test_a_mask_head_is_a_part_of_its_own():
    @MODELS.register_module(force=True)
    class LeftHalf(torch.nn.Module):
        def check_trained(self):
            pass

        def segment(self, proposals, indices):
            return torch.tensor([[1.0, -1]]).expand(len(indices), 1, 2)

    parts = load_config("ait_osd::detr_siamese.py", ["model.proposer.test_cfg.scale=(256,256)"]).model
    model = ProposeAndMatch(parts.proposer, parts.embedder, parts.matcher, dict(type="LeftHalf")).eval()
    model.init_pretrained()
    with torch.no_grad():
        [target] = model.encode_target([read_image(thing("cat"))])
        [found] = model.match(target, [Query("", (target.embeddings[0],))])
    assert model.segment(target, found[:1])[0].float().mean(0).tolist() == [1] * 150 + [0] * 150


def test_parts_trained_by_the_tools_plug_in_by_config(in_project, tmp_path):
    once = "--cfg-options", "train_cfg.max_iters=1", "train_dataloader.batch_size=1", "train_dataloader.num_workers=0"
    masks = "model.test_cfg.scale=(288,192)", "train_dataloader.dataset.pipeline.2.scales=[(288,192)]"
    assert command("train", "ait_osd::detr_coco21_masks_quick.py", "--work-dir", tmp_path / "a", *once, *masks) == 0
    crops = "model.crop_size=64", "val_dataloader.dataset.part=(0,1)"
    assert command("train", "ait_osd::siamese_coco21_mining.py", "--work-dir", tmp_path / "b", *once, *crops) == 0
    assert list(tmp_path.glob("b/*/roc.png"))

    proposer, embedder = (repr(str(tmp_path / part / "iter_1.pth")) for part in "ab")
    mine = config(tmp_path, f"proposer={proposer}, embedder={embedder}")
    assert command("test", mine, "--work-dir", tmp_path, "--cfg-options", "test_cfg.masks=True") == 0
    assert results(tmp_path)["seen_mAP"] > 0
    assert "unseen_mask_mAP" in results(tmp_path)

    PHOTO.save(photo := tmp_path / "photo.png")
    examples = "--query", f"cat={photo}@0,0,451,300", "--not", f"{photo}@451,0,751,300"
    assert command("detect", photo, *examples, "--model", mine, "--masks", "--out", tmp_path / "out") == 0
    coco = COCO(tmp_path / "out/detections.json")
    assert coco.anns
    for annotation in coco.anns.values():
        assert annotation["bbox"][0] < 400
        assert coco.annToMask(annotation).sum() == annotation["area"]

    with pytest.raises(InputError, match="cannot be the proposer"):
        OneShotInferencer(config(tmp_path, f"proposer={embedder}"))
    with pytest.raises(InputError, match="only a part"):
        OneShotInferencer(tmp_path / "a/iter_1.pth")
