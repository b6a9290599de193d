import pytest
import timm
import torch
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData
from torch.testing import assert_close
from torchvision.ops import box_iou

from ait_osd import InputError
from ait_osd.io.images.tensors import read_image
from ait_osd.models import Patch, Query
from ait_osd.models.ait.roi_head import SamplingResult
from ait_osd.models.checkpoint import load_model
from ait_osd.models.utils.fast_inference import with_fused_norms
from ait_osd.registry import MODELS, load_config
from tests.scenes import LAYOUTS, scene, thing
from tests.support import TOY


def build(config=TOY, **changes):
    return MODELS.build(load_config(config).model | changes)


def pair(boxes, labels, query_label):
    truth = InstanceData(bboxes=torch.tensor(boxes).view(-1, 4).float(), labels=torch.tensor(labels).long())
    shapes = dict(img_shape=(128, 192), pad_shape=(128, 192))
    return DetDataSample(gt_instances=truth, query=read_image(thing("cup")), query_label=query_label, metainfo=shapes)


def test_backbone_and_res5_equal_the_hub_model():
    model = build("ait_osd::ait_voc.py")
    model.init_weights()
    reference, image = timm.create_model("resnet50.tv_in1k", pretrained=True).eval(), torch.randn(1, 3, 96, 128)
    ours = model.train().roi_head.shared_head(model.backbone(image)[-1])  # BatchNorm stays frozen in training
    assert_close(ours, reference.forward_features(image), atol=1e-4, rtol=1e-4)


def test_a_local_file_in_the_papers_layout_loads(tmp_path):
    weights = timm.create_model("resnet18").state_dict()
    torch.save({"state_dict": {f"module.{key}": value for key, value in weights.items()}}, tmp_path / "725.pth.tar")
    model = build(pretrained=str(tmp_path / "725.pth.tar"))
    model.init_weights()
    assert_close(model.roi_head.shared_head.layer4[1].conv2.weight, weights["layer4.1.conv2.weight"])
    with pytest.raises(InputError, match="does not fit"):
        build("ait_osd::ait_voc.py", pretrained=str(tmp_path / "725.pth.tar")).init_weights()


@torch.no_grad()
def test_a_timm_backbone_is_the_hub_model_up_to_stride_16():
    backbone = MODELS.build(dict(type="TimmBackbone", source="timm/resnet18.a1_in1k"))
    backbone.init_weights()
    reference, image = timm.create_model("resnet18.a1_in1k", pretrained=True).eval(), torch.randn(2, 3, 64, 96)
    assert_close(backbone.train()(image), reference.forward_intermediates(image, indices=[3], intermediates_only=True))


@pytest.mark.parametrize(
    ("name", "options", "channels"),
    [
        ("test_convnext", {}, 48),
        ("test_vit", dict(dynamic_img_size=True), 64),
        ("swin_tiny_patch4_window7_224", {}, 384),
    ],
)
@torch.no_grad()
def test_other_kinds_of_timm_backbone_give_a_map_of_stride_16(name, options, channels):
    backbone = MODELS.build(dict(type="TimmBackbone", source=f"timm/{name}", **options))
    assert backbone(torch.zeros(1, 3, 224, 224))[-1].shape == (1, channels, 14, 14)


@pytest.mark.parametrize("options", [dict(source="hf-hub:a/resnet18"), dict(checkpoint_path="a.pth"), dict(stride=5)])
def test_a_timm_backbone_loads_nothing_else_than_a_model_of_timms(options):
    with pytest.raises(InputError):
        MODELS.build(dict(type="TimmBackbone", source="timm/test_convnext") | options)


def test_objects_of_other_classes_are_hard_negatives():
    sample = pair([[0, 0, 50, 50], [100, 0, 150, 50]], [3, 7], query_label=7)
    proposals = torch.tensor([[2.0, 0, 50, 50], [104, 0, 150, 50], [60, 60, 90, 90]])
    drawn = SamplingResult(*(each[0] for each in build().roi_head.sample([proposals], [sample])))
    overlaps = box_iou(drawn.rois, sample.gt_instances.bboxes)
    assert (len(drawn.rois), (overlaps >= 0.5).sum(0).tolist()) == (16, [2, 2])
    assert torch.equal(drawn.matches, overlaps[:, 1] >= 0.5)
    assert torch.equal(drawn.objects, overlaps.amax(1) >= 0.5)
    assert_close(drawn.overlaps, overlaps.amax(1))
    assert drawn.bbox_targets.any(1).tolist() == [left in (2, 104) for left in drawn.rois[:, 0]]


@pytest.mark.parametrize("sample", [pair([], [], 1), pair([[0, 0, 192, 128]], [0], 1)])
def test_a_batch_without_a_positive_gives_every_parameter_a_finite_gradient(sample):
    model = build()  # a parameter without a gradient would hang the other processes
    sum(model.parse_losses(model(torch.randn(1, 3, 128, 192), [sample]))[:1]).backward()
    assert all(p.grad is not None and p.grad.isfinite().all() for p in model.parameters() if p.requires_grad)


@torch.no_grad()
def test_an_overfitted_model_finds_the_class_that_is_asked_for(checkpoint):
    model = load_model(checkpoint)
    for index, names in enumerate(LAYOUTS[:2] * 2):
        picture, boxes = scene(names, 30 + index)
        other, other_boxes = scene(names, 30 + (index + 2) % 4)
        examples = model.encode_query([Patch(read_image(other), box) for box in other_boxes])
        [target] = model.encode_target([read_image(picture)])
        for found, box in zip(model.match(target, [Query("", (e,)) for e in examples]), boxes, strict=True):
            overlaps = box_iou(found.bboxes[found.accepted], torch.tensor([box]))
            assert overlaps[0] > 0.5
            assert overlaps.min() > 0.2  # so short a training may leave a second box on the object, but on no other


@torch.no_grad()
def test_queries_do_not_affect_each_other_and_examples_combine_by_their_best(checkpoint):
    model = load_model(checkpoint)
    examples = model.encode_query([Patch(read_image(thing(name))) for name in ("cup", "person", "cat") * 2])
    [target] = model.encode_target([read_image(scene(LAYOUTS[0], 30)[0])])
    *together, both = model.match(target, [*(Query("", (e,)) for e in examples), Query("", tuple(examples[:2]))])
    for example, found in zip(examples, together, strict=True):
        [alone] = model.match(target, [Query("", (example,))])
        assert_close((found.bboxes, found.scores), (alone.bboxes, alone.scores), atol=1e-3, rtol=0)
    assert_close(both.scores[:2], torch.cat([found.scores[:1] for found in together[:2]]).sort(descending=True).values)


@torch.no_grad()
@pytest.mark.parametrize("reduced", [True, False])
def test_16_bits_are_the_default_where_they_are_fast_and_find_the_same(checkpoint, monkeypatch, reduced):
    model, (picture, boxes) = load_model(checkpoint), scene(LAYOUTS[0], 30)

    def search(dtype):
        monkeypatch.setattr("ait_osd.models.utils.precision.fast_dtype", lambda _: dtype)
        [target] = model.encode_target([read_image(picture)])
        query = Query("", tuple(model.encode_query([Patch(read_image(picture), boxes[0])])))
        return target.features.dtype, model.match(target, [query])[0][:1]

    if not reduced:
        model.reduced_precision = False
    (_, exact), (used, found) = search(torch.float32), search(torch.bfloat16)
    assert used == (torch.bfloat16 if reduced else torch.float32)
    assert_close(found.scores, exact.scores, atol=0.02, rtol=0)
    assert box_iou(found.bboxes, exact.bboxes) > 0.5  # of an object's proposals, another may come first


def test_folded_norms_and_pieces_change_nothing(checkpoint):
    model, rois = load_model(checkpoint), torch.rand(2, 75, 4).sort(-1).values * 128  # three pieces of each pair
    for norm in (module for module in model.modules() if isinstance(module, torch.nn.BatchNorm2d)):
        norm.bias.data.normal_(std=0.1)
    target, query = torch.randn(2, 3, 128, 192), torch.randn(2, 3, 64, 64)

    def outputs(detector):
        features = detector.neck(detector.backbone(target)[-1], detector.backbone(query)[-1])
        return detector.roi_head(*features, rois)

    folded = with_fused_norms(model)
    with torch.no_grad():
        quick = outputs(folded)
    assert_close(quick, outputs(model), atol=1e-3, rtol=1e-3)
    norms = [sum(isinstance(module, torch.nn.BatchNorm2d) for module in each.modules()) for each in (model, folded)]
    assert norms == [20, 0]
