import pytest
import torch
from mmdet.structures import DetDataSample
from mmdet.structures.mask import BitmapMasks
from mmengine.structures import InstanceData
from skimage import data
from torch.testing import assert_close
from transformers.loss.loss_for_object_detection import dice_loss, sigmoid_focal_loss

from ait_osd import InputError
from ait_osd.io.images.tensors import read_image
from ait_osd.models.propose_match.detr_siamese.detr_mask_head import dice_and_focal
from ait_osd.models.utils.preprocessing import fit, normalise
from ait_osd.registry import MODELS, load_config


def build(name="detr_coco21", **changes):
    model = MODELS.build(load_config(f"ait_osd::{name}.py").model | changes)
    model.init_weights()
    return model


def sample(boxes=(), shape=(96, 128), canvas=(96, 128)):
    boxes = torch.tensor(boxes).view(-1, 4)
    masks = torch.zeros(len(boxes), *shape, dtype=torch.uint8)
    for mask, (x0, y0, x1, y1) in zip(masks, boxes.tolist(), strict=True):
        mask[y0:y1, x0:x1] = 1
    truth = InstanceData(
        bboxes=boxes.float(), labels=torch.arange(len(boxes)), masks=BitmapMasks(masks.numpy(), *shape)
    )
    return DetDataSample(gt_instances=truth, metainfo=dict(img_shape=shape, ori_shape=shape, batch_input_shape=canvas))


@pytest.mark.parametrize("origin", ["hub", "saved", "saved in the new layout"])
@torch.no_grad()
def test_boxes_logits_and_masks_equal_transformers(origin, segmenter, segmenter_folder, tmp_path):
    source = {"hub": "facebook/detr-resnet-50", "saved": segmenter_folder}.get(origin, str(tmp_path))
    if origin == "saved in the new layout":
        segmenter.save_pretrained(tmp_path, save_original_format=False)
    model = build("detr_coco21_masks", pretrained=source).eval()

    inputs, valid = torch.zeros(2, 3, 200, 301), torch.zeros(2, 200, 301, dtype=torch.long)
    samples = []
    for index, photo in enumerate((data.chelsea(), data.astronaut())):  # the second is padded
        image = normalise(fit(read_image(photo), (1000, 200))[None], model.data_preprocessor)[0]
        inputs[index, :, :, : image.shape[2]], valid[index, :, : image.shape[2]] = image, 1
        samples.append(sample(shape=image.shape[1:], canvas=(200, 301)))
    logits, boxes, features = model.run(inputs, samples)
    expected = segmenter(inputs, valid)

    rows = {name: row for row, name in segmenter.config.id2label.items()}
    assert_close(logits[-1], expected.logits[..., [*(rows[name] for name in model.classes), -1]], atol=1e-3, rtol=0)
    assert_close(boxes[-1], expected.pred_boxes, atol=1e-3, rtol=0)
    assert bool(model.mask_head.trained) == (origin != "hub")
    if origin != "hub":
        images, queries = torch.tensor([0, 1, 1]), torch.tensor([61, 3, 98])
        assert expected.pred_masks.std() > 0.1
        assert_close(
            model.mask_head(features, images, queries), expected.pred_masks[images, queries], atol=1e-3, rtol=0
        )


def test_sizes_and_the_no_object_weight_are_detrs():
    model = build("detr_coco21_joint")
    assert sum(parameter.numel() for parameter in model.mask_head.parameters()) == 1_333_657
    assert (
        sum(parameter.numel() for parameter in model.parameters() if parameter.requires_grad) == 41_284_378 + 1_333_657
    )
    assert model.bbox_head.loss_cls.class_weight.tolist() == pytest.approx([1] * 21 + [0.1])


def test_the_mask_losses_equal_transformers():
    logits, masks = torch.randn(3, 4, 5), torch.rand(3, 16, 20) > 0.6
    losses = {name: loss.mean() for name, loss in dice_and_focal(logits, masks.float()).items()}
    enlarged = torch.nn.functional.interpolate(logits[:, None], (16, 20), mode="bilinear").flatten(1)
    arguments = enlarged, masks.flatten(1).float(), 3
    assert_close(losses, {"loss_dice": dice_loss(*arguments), "loss_focal": sigmoid_focal_loss(*arguments)})


def test_the_mask_head_trains_on_matched_objects_only_and_against_their_own_masks(monkeypatch):
    model, seen = build("detr_coco21_masks").train(), []
    boxes = [(70, 10, 120, 60), (5, 40, 40, 90)]
    run = model.run

    def run_with_known_boxes(*arguments):
        logits, predicted, features = run(*arguments)
        predicted[-1, 1, 8], predicted[-1, 1, 2] = torch.tensor([[95, 35, 50, 50], [22.5, 65, 35, 50]]) / torch.tensor(
            [128, 96] * 2
        )
        return torch.zeros_like(logits), predicted, features

    monkeypatch.setattr(model, "run", run_with_known_boxes)
    monkeypatch.setattr(model.mask_head, "loss", lambda _, *matched: seen.extend(matched) or {})
    model.loss(torch.randn(2, 3, 96, 128), [sample(), sample(boxes)])
    images, queries, masks = seen
    assert (images.tolist(), queries.tolist(), masks.sum((1, 2)).tolist()) == ([1, 1], [2, 8], [35 * 50, 50 * 50])
    assert not model.decoder.training
    assert all(name.startswith("mask_head") for name, p in model.named_parameters() if p.requires_grad)


@pytest.mark.parametrize("name", ["detr_coco21_masks_quick", "detr_coco21_joint"])
def test_a_batch_without_objects_gives_every_parameter_a_finite_gradient(name):
    model = build(name).train()
    sum(model.loss(torch.randn(1, 3, 96, 128), [sample()]).values()).backward()
    assert all(p.grad is not None and p.grad.isfinite().all() for p in model.parameters() if p.requires_grad)


def test_the_quick_recipe_tells_two_objects_apart_within_a_few_steps():
    model = build("detr_coco21_masks_quick").train()
    inputs = normalise(fit(read_image(data.coffee()), (192, 128))[None], model.data_preprocessor)
    truth = sample([(40, 0, 140, 90), (110, 95, 190, 128)], (128, 192), (128, 192))
    features = model.run(inputs, [truth])[2]
    matched = torch.tensor([0, 0]), torch.tensor([5, 40]), torch.from_numpy(truth.gt_instances.masks.masks)
    optimizer = torch.optim.Adam(model.mask_head.parameters(), 1e-3)
    for _ in range(40):
        optimizer.zero_grad()
        sum(model.mask_head.loss(features, *matched).values()).backward()
        optimizer.step()
    assert ((model.mask_head(features, *matched[:2]) > 0) == matched[2][:, ::4, ::4]).float().mean() > 0.9


def test_a_class_that_the_weights_lack_needs_training():
    with pytest.raises(InputError, match="no weights for screw"):
        build(classes=["cat", "screw"]).init_pretrained()
