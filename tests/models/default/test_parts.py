"""The pretrained parts against transformers' own calls, and the matcher's shortcuts against plain computations."""

import shutil

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from skimage import data
from torch.testing import assert_close
from torchvision.ops import box_iou, nms

from ait_osd import InputError, OneShotInferencer
from ait_osd.io.images.tensors import read_image
from ait_osd.models import Patch, Query
from ait_osd.models.baseline import OwlImageGuided
from ait_osd.models.propose_match.default.descriptors import Descriptors
from ait_osd.models.propose_match.default.embedder import pool
from ait_osd.models.propose_match.default.mask_head import SamMaskHead
from ait_osd.models.propose_match.default.matcher import SHIPPED, LearnedMatcher, MatcherOutput
from ait_osd.models.propose_match.default.proposer import OwlProposer
from ait_osd.models.propose_match.default.vocabulary import Vocabulary
from ait_osd.models.propose_match.parts import Proposals
from ait_osd.models.utils import hub
from tests.scenes import thing

OWL, SAM = "google/owlvit-base-patch32", "facebook/sam2.1-hiera-tiny"
PHOTO, CUP = read_image(data.coffee()), read_image(thing("cup"))


@pytest.fixture(autouse=True)
def _no_gradients():
    with torch.no_grad():
        yield


def test_the_proposer_and_the_peer_are_transformers_owlvit(finder):
    processor = transformers.OwlViTImageProcessor.from_pretrained(OWL)
    pixels = [processor(images=image, return_tensors="pt").pixel_values for image in (PHOTO, CUP)]
    theirs = transformers.OwlViTForObjectDetection.from_pretrained(OWL).image_guided_detection(*pixels)
    [expected] = processor.post_process_image_guided_detection(theirs, target_sizes=torch.tensor([PHOTO.shape[1:]]))

    peer = OwlImageGuided("rescaled", reduced_precision=False)
    query, [target] = Query("", tuple(peer.encode_query([Patch(CUP)]))), peer.encode_target([PHOTO])
    [found], order = peer.match(target, [query]), expected["scores"].argsort(descending=True)
    assert_close(found.scores, expected["scores"][order], atol=1e-3, rtol=0)
    assert_close(found.bboxes, expected["boxes"][order], atol=0.05, rtol=0)

    exact, fast = OwlProposer(OWL, reduced_precision=False).propose(PHOTO), finder.model.proposer.propose(PHOTO)
    assert_close(exact.boxes, target.boxes.clamp(min=0).minimum(torch.tensor([600, 400] * 2)), atol=0.05, rtol=0)
    assert_close(exact.features.embeddings, theirs.class_embeds[0], atol=1e-4, rtol=0)
    objects = exact.objectness.topk(20).indices
    assert box_iou(exact.boxes, fast.boxes).diag()[objects].mean() > 0.97


def test_the_masks_are_transformers_sam():
    boxes = torch.tensor([[170.0, 15, 410, 305], [320, 60, 425, 330]])
    inputs = transformers.Sam2Processor(transformers.Sam2ImageProcessor())(
        PHOTO, input_boxes=[boxes.tolist()], return_tensors="pt"
    )
    theirs = transformers.Sam2Model.from_pretrained(SAM)(**inputs, multimask_output=False).pred_masks[0, :, 0] > 0
    ours = SamMaskHead(SAM, reduced_precision=False).segment(Proposals(PHOTO, boxes, torch.ones(2)), [0, 1]) > 0
    assert ((ours & theirs).sum((1, 2)) / (ours | theirs).sum((1, 2))).min() > 0.99


def test_pooling_is_a_weighted_mean_inside_the_box():
    grid = torch.rand(4, 8, 3)
    pooled = pool(grid, torch.tensor([[0.25, 0.5, 0.375, 0.75], [0, 0, 0.5, 0.25]]))
    assert_close(pooled, torch.stack([grid[2, 2], torch.tensor([5.0, 11, 11, 5]) / 32 @ grid[0, :4]]))


def test_the_probe_recovers_an_affine_map():
    dino, vocabulary = torch.randn(2000, 6), Vocabulary(names=1, dino_width=6)
    owl = dino @ torch.randn(6, 512) + torch.randn(512)
    vocabulary.fit_probe(Descriptors(*torch.rand(5, 2000, 1), torch.rand(2000, 64), owl, dino).pack())
    assert torch.cosine_similarity(vocabulary.project_dino(dino), owl).min() > 0.999


def test_suppression_for_all_queries_at_once_is_torchvisions():
    corners = 60 * torch.rand(3, 80, 2)
    boxes, logits = torch.cat([corners, corners + 30], -1), torch.randn(3, 80)
    output = MatcherOutput(
        None, None, torch.ones(3, 80, dtype=torch.bool), logits, torch.stack([box_iou(b, b) for b in boxes])
    )
    for kept, own, scores in zip(LearnedMatcher().nms(output), boxes, logits, strict=True):
        assert kept.nonzero()[:, 0].tolist() == sorted(nms(own, scores, 0.5).tolist())


def test_a_query_is_answered_as_if_it_were_the_only_one(finder):
    [target] = finder.model.encode_target([read_image(data.coins())])
    queries = [
        Query("", tuple(target.embeddings[rows]))
        for rows in ([int(target.proposals.objectness.argmax())], [0, 9, 300], [575])
    ]
    for query, together in zip(queries, finder.model.match(target, queries), strict=True):
        np.testing.assert_allclose(finder.model.match(target, [query])[0].scores, together.scores, atol=1e-4)


def test_the_networks_load_offline_and_from_a_folder_but_not_from_the_wrong_one(finder, monkeypatch):
    assert finder.model.proposer.network

    def no_network(*arguments, **options):
        raise ConnectionError

    monkeypatch.setattr(hub, "hf_hub_download", no_network)
    folder = hub.model_file(OWL, "model.safetensors").parent
    assert OwlProposer(str(folder)).input_size == 768
    with pytest.raises(InputError, match="network"):
        OwlProposer("nobody/never-downloaded").load()
    with pytest.raises(InputError, match="does not hold a whole Sam2Model"):
        SamMaskHead(str(folder)).load()
    assert len(SHIPPED.read_bytes()) < 10**7


def test_other_weights_under_the_same_name_do_not_pass_unnoticed(finder, tmp_path):
    (folder := tmp_path / "dinov2-small").mkdir()
    for name in ("config.json", hub.WEIGHTS):
        shutil.copyfile(hub.model_file("facebook/dinov2-small", name), folder / name)
    (config := tmp_path / "mine.py").write_text(
        f"_base_ = 'ait_osd::default.py'\nmodel = dict(embedder=dict(source={str(folder)!r}))"
    )
    finder.save_queries(finder.encode(CUP), saved := tmp_path / "cup.safetensors")
    same = OneShotInferencer(config)
    assert len(same.load_queries(saved)) == 1
    fingerprint = same.model.encoder_fingerprint()

    tensors = load_file(folder / hub.WEIGHTS)
    (folder / hub.WEIGHTS).unlink()
    save_file(tensors | {"layernorm.bias": tensors["layernorm.bias"] + 1}, folder / hub.WEIGHTS)
    other = OneShotInferencer(config)
    with pytest.raises(InputError, match="was encoded by"):
        other.load_queries(saved)
    assert other.identity != same.identity
    assert other.model.encoder_fingerprint() != fingerprint
