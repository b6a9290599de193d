"""AIT+: its skips, and its head."""

import pytest
import timm
import torch
from mmdet.structures import DetDataSample
from mmengine import init_default_scope
from mmengine.structures import InstanceData
from skimage import data
from torch.testing import assert_close
from torchvision.ops import roi_align

from ait_osd import InputError
from ait_osd.io.images.tensors import read_image
from ait_osd.models import Patch
from ait_osd.registry import MODELS, load_config

ROIS = torch.tensor([[[0.0, 0, 100, 120], [90, 10, 190, 100], [40, 60, 80, 128]]] * 2)


def untrained(name="ait_plus_voc07_tiny"):
    init_default_scope("mmdet")
    model = MODELS.build(load_config(f"ait_osd::{name}.py").model | {"reduced_precision": False})
    model.init_weights()
    return model


@pytest.fixture
def model():
    return untrained().eval()


@torch.no_grad()
def test_the_new_layers_start_as_the_identity(model):
    target, query, head = torch.randn(2, 256, 8, 12), torch.randn(2, 256, 7, 7), model.roi_head
    assert_close(model.neck(target, query), (target, query))
    assert_close(head.translate(target, query, ROIS)[0], roi_align(target, list(ROIS), 7, 1 / 16, aligned=True))
    assert_close(head.proposal_attention(query), query)
    with pytest.raises(InputError, match="query_size"):
        head.translate(target, query[..., :6, :6], ROIS)


@torch.no_grad()
def test_the_cosine_is_that_of_the_pretrained_networks_centred_embeddings(model):
    target, query = torch.rand(1, 256, 8, 12), torch.rand(2, 256, 7, 7)
    centre = model.roi_head.centre.uniform_(0, 0.05)
    res5 = timm.create_model("resnet18.a1_in1k", pretrained=True).eval().layer4
    p, q = (res5(each).mean((2, 3)) for each in (roi_align(target, [ROIS[0]], 7, 1 / 16, aligned=True), query))
    p, q = (each / each.norm(dim=1, keepdim=True) - centre for each in (p, q))
    expected = q @ p.T / q.norm(dim=1)[:, None] / p.norm(dim=1)
    assert_close(model.roi_head.cosines(target, query, ROIS), expected, atol=1e-4, rtol=0)


@torch.no_grad()
@pytest.mark.parametrize("name", ["ait_plus_voc07_tiny", "ait_plus_voc07_tiny_dino"])
def test_even_untrained_it_prefers_the_box_that_shows_its_query(name):
    model = untrained(name).eval()
    things = [read_image(photo)[:, 40:296, 120:376] for photo in (data.chelsea(), data.coffee())]
    [target] = model.encode_target([torch.cat(things, 2)])
    queries = torch.stack(model.encode_query([Patch(thing.flip(-1)) for thing in things]))
    halves = torch.tensor([[[0.0, 0, 1, 1], [1, 0, 2, 1]]] * 2) * target.shape[0]
    scores, _ = model.roi_head.score(*model.neck(target.features, queries), halves, (target.features, queries))
    assert scores.argmax(1).tolist() == [0, 1]


def test_only_the_second_factor_depends_on_the_class_that_is_asked_for(model):
    truth = InstanceData(bboxes=torch.tensor([[0.0, 0, 100, 128]]), labels=torch.tensor([3]))
    features = torch.rand(1, 256, 8, 12), torch.rand(1, 256, 7, 7)

    def losses(query_label, objects=truth):
        torch.manual_seed(0)
        sample = DetDataSample(gt_instances=objects, query_label=query_label)
        return model.roi_head.loss(*features, [ROIS[0]], [sample], features)

    present, absent, empty = losses(3), losses(4), losses(3, truth[:0])
    assert present["loss_bbox"] == absent["loss_bbox"] > 0
    assert present["loss_object"] == absent["loss_object"]
    assert present["loss_cls"] != absent["loss_cls"]
    assert empty["loss_cls"] == empty["loss_bbox"] == 0 < empty["loss_object"]


def test_training_moves_the_centre_towards_the_queries_and_inference_does_not():
    head, features = untrained().roi_head, (torch.rand(2, 256, 8, 12), torch.rand(1, 256, 7, 7).expand(2, -1, -1, -1))
    head.eval().cosines(*features, ROIS)
    assert not head.centre.any()
    head.train().cosines(*features, ROIS)
    assert torch.cosine_similarity(head.centre, head.shared_head(features[1]).mean((0, 2, 3)), dim=0) > 0.999
